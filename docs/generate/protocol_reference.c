/* Copies a page from stdin to stdout, and rewrites each part between "<!-- generated: NAME -->"
 * and "<!-- end -->" from the tables in protocol/. `make docs` runs it on the pages that have one.
 */

#include "protocol/commands.h"
#include "protocol/times.h"
#include "protocol/words.h"

#include <stdio.h>
#include <stdlib.h>

static void print_prose(struct text text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (strchr("<*|", text.data[i]))
            putchar('\\');
        putchar(text.data[i]);
    }
}

/* The first cell of a row is code, where only a bar needs its backslash. */
static void print_row(struct text code, struct text prose)
{
    fputs("| `", stdout);
    for (size_t i = 0; i < code.size; i++)
        printf("%s%c", code.data[i] == '|' ? "\\" : "", code.data[i]);
    fputs("` | ", stdout);
    print_prose(prose);
    puts(" |");
}

static void print_option(enum option_name option)
{
    struct buffer form = {0}, help = {0};
    option_add_form(&form, option);
    option_add_help(&help, option);
    print_row(buffer_text(&form), buffer_text(&help));
    buffer_deinit(&form);
    buffer_deinit(&help);
}

static void print_command(const struct command_spec *spec)
{
    printf("\n## %s\n\n    %s\n\n", spec->name.data, spec->usage);
    print_prose(text_of(spec->summary));
    if (spec->details) {
        putchar(' ');
        print_prose(text_of(spec->details));
    }
    putchar('\n');
    if (spec->options)
        puts("\n| option | meaning |\n| --- | --- |");
    for (enum option_name option = 0; option < OPTION_COUNT; option++)
        if (spec->options & OPTION_BIT(option))
            print_option(option);
    puts("\n| reply | meaning |\n| --- | --- |");
    for (const struct command_reply *reply = spec->replies; reply->form; reply++)
        print_row(text_of(reply->form), text_of(reply->meaning));
    putchar('\n');
    for (const char *const *example = spec->examples; *example; example++)
        printf("    %s\n", *example);
}

static void print_commands(void)
{
    puts("| command | what it does |\n| --- | --- |");
    for (enum verb verb = 0; verb < VERB_COUNT; verb++)
        print_row(text_of(command_specs[verb].usage), text_of(command_specs[verb].summary));
    for (enum verb verb = 0; verb < VERB_COUNT; verb++)
        print_command(&command_specs[verb]);
}

static void print_times(void)
{
    puts("| form | examples |\n| --- | --- |");
    for (const struct time_form *form = time_forms; form->name; form++) {
        printf("| %s |", form->name);
        for (struct text rest = text_of(form->examples); rest.size;) {
            struct text example = word_take(&rest);
            when_word_finish(&example, &rest);
            printf(" `%.*s`", TEXT_ARGS(example));
        }
        puts(" |");
    }
}

static void print_limits(void)
{
    static const struct {
        const char *name;
        int bytes;
    } limits[] = {
        {"a queue's name", QUEUE_NAME_BYTES_MAX},
        {"an id", JOB_ID_BYTES_MAX},
        {"a payload, unless the daemon's `max-payload` is set", PAYLOAD_BYTES_DEFAULT},
        {"the highest `max-payload`", PAYLOAD_BYTES_MAX},
        {"a line, without its payload and line end", LINE_BYTES_MAX},
        {"an endpoint's name", ENDPOINT_NAME_BYTES_MAX},
        {"a media type", MEDIA_TYPE_BYTES_MAX},
    };
    puts("| what | most bytes |\n| --- | --- |");
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++)
        printf("| %s | %d |\n", limits[i].name, limits[i].bytes);
}

static const struct {
    const char *mark;
    void (*print)(void);
} parts[] = {
    {"<!-- generated: commands -->\n", print_commands},
    {"<!-- generated: times -->\n", print_times},
    {"<!-- generated: limits -->\n", print_limits},
};

int main(void)
{
    char *line = NULL;
    size_t capacity = 0, printed = 0, count = sizeof parts / sizeof *parts;
    bool replacing = false;
    while (getline(&line, &capacity, stdin) > 0) {
        if (replacing && strcmp(line, "<!-- end -->\n") != 0)
            continue;
        fputs(line, stdout);
        replacing = false;
        for (size_t i = 0; i < count; i++) {
            if (strcmp(line, parts[i].mark) != 0)
                continue;
            putchar('\n');
            parts[i].print();
            putchar('\n');
            replacing = true;
            printed++;
        }
    }
    free(line);
    if (replacing || !printed) {
        fputs("the page must have a generated part, and each must have its end\n", stderr);
        return EXIT_FAILURE;
    }
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
