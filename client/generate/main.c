#include "client/generate/tables.h"
#include "protocol/words.h"

#include <ctype.h>
#include <stdlib.h>

enum { HELP_COLUMNS = 96 };

enum value_type type_of(enum option_name option)
{
    const struct option_spec *spec = &option_specs[option];
    switch (spec->kind) {
    case KIND_NUMBER:
        return TYPE_NUMBER;
    case KIND_DURATION:
        return TYPE_DURATION;
    case KIND_DURATIONS:
        return TYPE_DURATIONS;
    case KIND_INSTANT:
    case KIND_WHEN:
        return TYPE_TIME;
    case KIND_KEYWORD:
        return strcmp(spec->keywords[0], "no") == 0 ? TYPE_FLAG : TYPE_KEYWORD;
    default:
        return option == OPTION_HEADER ? TYPE_HEADERS : TYPE_TEXT;
    }
}

uint64_t options_of(enum verb verb)
{
    if (verb == VERB_SUB || verb == VERB_NACK || verb == VERB_RELEASE)
        return 0;
    return command_specs[verb].options & ~(OPTION_BIT(OPTION_BYTES) | OPTION_BIT(OPTION_PAYLOAD) |
                                           OPTION_BIT(OPTION_AFTER) | OPTION_BIT(OPTION_SERIAL));
}

uint64_t options_of_all(void)
{
    uint64_t all = 0;
    for (enum verb verb = 0; verb < VERB_COUNT; verb++)
        all |= options_of(verb);
    return all;
}

const char *name_of(enum option_name option)
{
    return option == OPTION_HEADER ? "headers" : option_specs[option].name.data;
}

void print_name(const char *name, enum letter_case letter_case)
{
    for (bool is_capital = letter_case == PASCAL_CASE; *name; name++) {
        bool is_gap = *name == '-' || *name == '_';
        if (!is_gap)
            putchar(is_capital ? toupper(*name) : tolower(*name));
        else if (letter_case == SNAKE_CASE)
            putchar('_');
        is_capital = is_gap && letter_case != SNAKE_CASE;
    }
}

void print_keywords(enum option_name option, const char *between)
{
    const char *const *keywords = option_specs[option].keywords;
    for (size_t i = 0; keywords[i]; i++)
        printf("%s\"%s\"", i ? between : "", keywords[i]);
}

void print_reading_verbs(const char *before, const char *after)
{
    for (enum verb verb = 0; verb < VERB_COUNT; verb++)
        if (command_specs[verb].access == ACCESS_READS && !command_specs[verb].is_long_poll)
            printf("%s\"%s\"%s\n", before, command_specs[verb].name.data, after);
}

void print_help(enum option_name option, const char *margin, bool is_html)
{
    struct buffer help = {0};
    option_add_help(&help, option);
    size_t column = (size_t)printf("%s", margin);
    for (struct text rest = buffer_text(&help); rest.size;) {
        struct text word = word_take(&rest);
        if (column + word.size >= HELP_COLUMNS)
            column = (size_t)printf("\n%s", margin);
        bool is_code = is_html && memchr(word.data, '<', word.size);
        column += (size_t)printf(is_code ? " {@literal %.*s}" : " %.*s", TEXT_ARGS(word));
    }
    putchar('\n');
    buffer_deinit(&help);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *ending;
        void (*print)(void);
    } languages[] = {
        {".py", print_python}, {".ts", print_typescript}, {".go", print_go}, {".java", print_java}};
    const char *ending = count == 2 ? strrchr(arguments[1], '.') : NULL;
    for (size_t i = 0; ending && i < sizeof languages / sizeof *languages; i++) {
        if (strcmp(ending, languages[i].ending) == 0) {
            languages[i].print();
            return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
        }
    }
    fputs("give the name of the file to print: it ends in .py, .ts, .go or .java\n", stderr);
    return EXIT_FAILURE;
}
