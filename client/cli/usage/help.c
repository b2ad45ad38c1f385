#include "client/cli/usage/help.h"

#include "protocol/times.h"

#include <ctype.h>
#include <inttypes.h>

enum { PAGE_WIDTH = 80, OPTION_INDENT = 28, COMMAND_INDENT = 10 };

static struct text take_word(const char **rest)
{
    *rest += strspn(*rest, " \n");
    struct text word = {*rest, strcspn(*rest, " \n")};
    *rest += word.size;
    return word;
}

/* `label`, then `prose` wrapped between `indent` and the edge of the page. */
static void add_entry(struct buffer *out, const char *label, size_t indent, const char *prose)
{
    size_t column = strlen(label);
    buffer_add(out, text_of(label));
    for (struct text word; (word = take_word(&prose)).size;) {
        bool is_first = column == strlen(label) && *label;
        if (column + 1 + word.size > PAGE_WIDTH || (is_first && column + 2 > indent)) {
            buffer_add(out, TEXT("\n"));
            column = 0;
        }
        size_t gap = column <= indent ? indent - column : 1;
        buffer_printf(out, "%*s%.*s", (int)gap, "", TEXT_ARGS(word));
        column += gap + word.size;
        label = "";
    }
    buffer_add(out, TEXT("\n"));
}

static void add_heading(struct buffer *out, const char *heading)
{
    buffer_printf(out, "\n%s\n", heading);
}

static void add_option_entry(struct buffer *out, struct buffer *label, struct buffer *prose)
{
    add_entry(out, string_of(label), OPTION_INDENT, string_of(prose));
    buffer_deinit(label);
    buffer_deinit(prose);
}

static void add_flags(struct buffer *out, uint32_t flags)
{
    for (int i = 0; i < FLAG_COUNT; i++) {
        const struct flag_spec *flag = &flag_specs[i];
        if (!(flags & FLAG_BIT(i)))
            continue;
        struct buffer label = {0}, prose = {0};
        if (flag->letter)
            buffer_printf(&label, "  -%c, --%s", flag->letter, flag->name);
        else
            buffer_printf(&label, "      --%s", flag->name);
        if (flag->placeholder)
            buffer_printf(&label, " %s", flag->placeholder);
        buffer_add(&prose, text_of(flag->help));
        char duration[DURATION_TEXT_MAX];
        duration_format(duration, flag->fallback);
        if (flag->kind == FLAG_IS_DURATION && flag->fallback)
            buffer_printf(&prose, " Default: %s.", duration);
        else if (flag->fallback && flag->fallback != INT64_MAX)
            buffer_printf(&prose, " Default: %" PRId64 ".", flag->fallback);
        add_option_entry(out, &label, &prose);
    }
}

/* Where the command gives an option a meaning of its own. */
static const char *own_help(const struct subcommand *subcommand, enum option_name option)
{
    if (option == OPTION_LIMIT)
        return "Show at most this many. Default: 100 on a terminal, otherwise all.";
    if (option == OPTION_PREFETCH && subcommand->flags & FLAG_BIT(FLAG_PARALLEL))
        return "The most jobs held at a time, running or not. Default: as --parallel.";
    if (option == OPTION_PAYLOAD)
        return "The new payload.";
    return NULL;
}

static void add_option(struct buffer *out, const struct subcommand *subcommand,
                       enum option_name option)
{
    struct buffer label = {0}, prose = {0};
    buffer_add(&label, TEXT("      --"));
    option_add_form(&label, option);
    size_t equals = strcspn(string_of(&label), "=");
    label.memory[equals] = ' ';
    const char *own = own_help(subcommand, option);
    if (own)
        buffer_add(&prose, text_of(own));
    else
        option_add_help(&prose, option);
    if (option_is_switch(option)) {
        label.end = equals;
        buffer_deinit(&prose);
        const char *help = option_specs[option].help + strlen("With yes, ");
        buffer_printf(&prose, "%c%s", toupper((unsigned char)*help), help + 1);
    }
    add_option_entry(out, &label, &prose);
}

static void add_shell_word(struct buffer *out, struct text word)
{
    bool plain = word.size > 0;
    for (size_t i = 0; i < word.size; i++)
        plain &= !strchr(" \"'\\*?[]{}()<>|&;$`!#~", word.data[i]);
    buffer_add(out, plain ? TEXT(" ") : TEXT(" '"));
    for (size_t i = 0; i < word.size; i++)
        buffer_add(out, word.data[i] == '\'' ? TEXT("'\\''") : (struct text){word.data + i, 1});
    buffer_add(out, plain ? TEXT("") : TEXT("'"));
}

/* A line of the protocol as a shell command. False if it uses an option that the command lacks. */
static bool translate_example(struct buffer *out, const struct subcommand *subcommand,
                              const char *line)
{
    buffer_printf(out, "  delayq %s", subcommand->name);
    take_word(&line);
    size_t plain_words = 0;
    for (struct text word; (word = take_word(&line)).size;) {
        struct text name = {word.data, strcspn(word.data, "= ")};
        if (subcommand->verb == VERB_PUT && plain_words == 2) {
            add_shell_word(out, text_of(word.data));
            break;
        }
        if (name.size >= word.size) {
            add_shell_word(out, word);
            plain_words++;
            continue;
        }
        enum option_name option = option_named(name, subcommand_options(subcommand));
        if (option == OPTION_COUNT)
            return false;
        struct text value = {word.data + name.size + 1, word.size - name.size - 1};
        if (text_starts_with(value, TEXT("\""))) {
            value = (struct text){value.data + 1, strcspn(value.data + 1, "\"")};
            line = value.data + value.size + 1;
        }
        buffer_printf(out, " --%.*s", TEXT_ARGS(name));
        if (!option_is_switch(option))
            add_shell_word(out, value);
    }
    buffer_add(out, TEXT("\n"));
    return true;
}

static void add_examples(struct buffer *out, const struct subcommand *subcommand)
{
    add_heading(out, "Examples:");
    for (size_t i = 0; !subcommand->summary && command_specs[subcommand->verb].examples[i]; i++) {
        struct buffer line = {0};
        if (translate_example(&line, subcommand, command_specs[subcommand->verb].examples[i]))
            buffer_add(out, contents_of(&line));
        buffer_deinit(&line);
    }
    for (size_t i = 0; subcommand->examples[i]; i++)
        buffer_printf(out, "  %s\n", subcommand->examples[i]);
}

static const char *summary_of(const struct subcommand *subcommand)
{
    return subcommand->summary ? subcommand->summary : command_specs[subcommand->verb].summary;
}

static void add_overview(struct buffer *out)
{
    buffer_add(out, TEXT("Usage: delayq [OPTIONS] COMMAND [ARGUMENTS]\n"));
    add_heading(out, "Commands:");
    for (const struct subcommand *subcommand = subcommands; subcommand->name; subcommand++) {
        char label[COMMAND_INDENT + 1];
        snprintf(label, sizeof label, "  %s", subcommand->name);
        add_entry(out, label, COMMAND_INDENT, summary_of(subcommand));
    }
    add_heading(out, "Options:");
    add_flags(out, COMMON_FLAGS);
    add_heading(out, "To start:");
    buffer_add(out, TEXT("  delayq put greetings 5s hello\n  delayq sub greetings\n\n"));
    add_entry(out, "", 0,
              "Exit status: 0 done, 1 not found or exists, 2 bad usage, 3 unreachable, 4 outcome "
              "unknown, 5 another failure.");
}

void help_add(struct buffer *out, const struct subcommand *subcommand)
{
    if (!subcommand) {
        add_overview(out);
        return;
    }
    buffer_printf(out, "Usage: delayq %s [OPTIONS]%s%s\n\n", subcommand->name,
                  *subcommand->arguments ? " " : "", subcommand->arguments);
    add_entry(out, "", 0, summary_of(subcommand));
    if (subcommand->details)
        add_entry(out, "", 0, subcommand->details);
    add_heading(out, "Options:");
    for (enum option_name option = 0; option < OPTION_COUNT; option++)
        if (subcommand_options(subcommand) & OPTION_BIT(option))
            add_option(out, subcommand, option);
    add_flags(out, subcommand->flags);
    add_flags(out, FLAG_BIT(FLAG_SERVER) | FLAG_BIT(FLAG_JSON));
    add_examples(out, subcommand);
}
