#include "protocol/commands.h"
#include "protocol/names.h"
#include "protocol/times.h"
#include "protocol/words.h"

#include <inttypes.h>

enum { HELP_COLUMNS = 77, ITEM_INDENT = 2, ITEM_TEXT_INDENT = 6 };

static void add_keywords(struct buffer *out, const char *const *keywords, const char *between)
{
    for (const char *const *word = keywords; *word; word++)
        buffer_printf(out, "%s%s", word == keywords ? "" : between, *word);
}

void option_add_form(struct buffer *out, enum option_name option)
{
    const struct option_spec *spec = &option_specs[option];
    buffer_printf(out, "%s=", spec->name.data);
    if (spec->placeholder)
        buffer_add(out, text_of(spec->placeholder));
    else
        add_keywords(out, spec->keywords, "|");
}

static void add_quantity(struct buffer *out, const char *label, const struct option_spec *spec,
                         int64_t quantity)
{
    char text[DURATION_TEXT_MAX];
    duration_format(text, quantity);
    if (spec->kind == KIND_DURATION || spec->kind == KIND_DURATIONS)
        buffer_printf(out, " %s %s.", label, text);
    else
        buffer_printf(out, " %s %" PRId64 ".", label, quantity);
}

void option_add_help(struct buffer *out, enum option_name option)
{
    const struct option_spec *spec = &option_specs[option];
    buffer_add(out, text_of(spec->help));
    if (spec->kind == KIND_NUMBER && spec->max < INT64_MAX) {
        buffer_printf(out, " From %" PRId64 " to %" PRId64 ".", spec->min, spec->max);
    } else if ((spec->kind == KIND_DURATION || spec->kind == KIND_DURATIONS) && spec->min) {
        add_quantity(out, "At least", spec, spec->min);
    } else if (spec->kind == KIND_TEXT && spec->max) {
        buffer_printf(out, " Up to %" PRId64 " bytes.", spec->max);
    } else if (spec->kind == KIND_KEYWORD && spec->placeholder) {
        buffer_add(out, TEXT(" One of "));
        add_keywords(out, spec->keywords, ", ");
        buffer_add(out, TEXT("."));
    }
    if (spec->fallback)
        add_quantity(out, "Default:", spec, spec->fallback);
    if (spec->fallback_is)
        buffer_printf(out, " Default: %s.", spec->fallback_is);
}

static void add_paragraph(struct buffer *out, int indent, struct text rest)
{
    while ((rest = blanks_skip(rest)).size) {
        struct text line = word_take(&rest);
        while (rest.size) {
            struct text after = rest;
            word_take(&after);
            size_t size = (size_t)(after.data - line.data);
            if (size + (size_t)indent > HELP_COLUMNS)
                break;
            line.size = size;
            rest = after;
        }
        buffer_printf(out, "%*s%.*s\n", indent, "", TEXT_ARGS(line));
    }
}

static void add_item(struct buffer *out, const char *title, struct text text)
{
    add_paragraph(out, ITEM_INDENT, text_of(title));
    add_paragraph(out, ITEM_TEXT_INDENT, text);
}

static void add_option(struct buffer *out, enum option_name option)
{
    buffer_printf(out, "%*s", ITEM_INDENT, "");
    option_add_form(out, option);
    buffer_add(out, TEXT("\n"));
    struct buffer help = {0};
    option_add_help(&help, option);
    add_paragraph(out, ITEM_TEXT_INDENT, buffer_text(&help));
    out->failed |= help.failed;
    buffer_deinit(&help);
}

static void add_times(struct buffer *out)
{
    add_paragraph(out, 0, TEXT("<when> is one of:"));
    for (const struct time_form *form = time_forms; form->name; form++)
        add_item(out, form->name, text_of(form->examples));
}

static void add_command(struct buffer *out, const struct command_spec *spec)
{
    add_paragraph(out, 0, text_of(spec->usage));
    add_paragraph(out, ITEM_INDENT, text_of(spec->summary));
    if (spec->details)
        add_paragraph(out, ITEM_INDENT, text_of(spec->details));
    if (strstr(spec->usage, "<when>"))
        add_times(out);
    if (spec->options)
        add_paragraph(out, 0, TEXT("Options:"));
    for (enum option_name option = 0; option < OPTION_COUNT; option++)
        if (spec->options & OPTION_BIT(option))
            add_option(out, option);
    add_paragraph(out, 0, TEXT("Replies:"));
    for (const struct command_reply *reply = spec->replies; reply->form; reply++)
        add_item(out, reply->form, text_of(reply->meaning));
    add_paragraph(out, 0, TEXT("Examples:"));
    for (const char *const *example = spec->examples; *example; example++)
        add_paragraph(out, ITEM_INDENT, text_of(*example));
}

static void add_overview(struct buffer *out)
{
    add_paragraph(out, 0, TEXT("delayq keeps jobs, and delivers each at its time. Try:"));
    add_paragraph(out, ITEM_INDENT, text_of(command_specs[VERB_PUT].examples[0]));
    add_paragraph(out, ITEM_INDENT, text_of(command_specs[VERB_SUB].examples[0]));
    add_paragraph(out, ITEM_INDENT, text_of(command_specs[VERB_ACK].examples[0]));
    add_paragraph(out, 0, TEXT("Commands:"));
    for (enum verb verb = 0; verb < VERB_COUNT; verb++)
        buffer_printf(out, "  %-8s %s\n", command_specs[verb].name.data,
                      command_specs[verb].summary);
    add_paragraph(out, 0, TEXT("HELP PUT explains one, and HELP times how to write a time."));
}

bool help_add_topic(struct buffer *out, struct text topic, struct error *err)
{
    enum verb verb = verb_find(topic);
    if (!topic.size) {
        add_overview(out);
    } else if (verb < VERB_COUNT) {
        add_command(out, &command_specs[verb]);
    } else if (nearest_word(topic, (const char *const[]){"times", "when", NULL})) {
        add_times(out);
    } else {
        return refuse_verb(err, topic);
    }
    return true;
}
