#include "daemon/options/help.h"

#include "daemon/options/value.h"

enum { COLUMNS = 80 };

void help_describe(struct buffer *out, const struct option_row *row)
{
    buffer_add(out, text_of(row->help));
    struct option_limits limits = option_limits_of(row);
    if (limits.string[0])
        buffer_printf(out, " Takes %s.", limits.string);
    if (row->other_forms)
        buffer_printf(out, " Also takes %s.", row->other_forms);
    if (option_is_repeatable(row))
        buffer_printf(out, " Repeat it for several%s.",
                      row->kind == VALUE_LIST ? ", or part them with commas" : "");
    if (row->reloads)
        buffer_add(out, TEXT(" SIGHUP reloads it."));
    if (row->required)
        buffer_add(out, TEXT(" Required."));
}

void help_wrap(struct buffer *out, const char *margin, struct text text)
{
    size_t width = COLUMNS - strlen(margin);
    while (text.size) {
        const char *space = text.size > width ? memrchr(text.data, ' ', width + 1) : NULL;
        size_t size = space ? (size_t)(space - text.data) : text.size;
        buffer_printf(out, "%s%.*s\n", margin, (int)size, text.data);
        text = text_trim(text_after(text, size));
    }
}

static void write_rows(struct buffer *out, const struct option_row *rows, enum spelling spelling)
{
    for (const struct option_row *row = rows; row->name; row++) {
        buffer_printf(out, "  %s %s%s\n", option_spell(row->name, spelling).string,
                      spelling == AS_KEY ? "= " : "", row->placeholder);
        struct buffer text = {0};
        help_describe(&text, row);
        if (row->standard)
            buffer_printf(&text, " Default: %s", row->standard);
        help_wrap(out, "      ", buffer_text(&text));
        buffer_deinit(&text);
    }
}

void help_write(struct buffer *out)
{
    buffer_add(out, TEXT("Usage: delayqd [OPTION]...\n"
                         "Run the delayq daemon, a durable delay queue, in the foreground.\n\n"));
    write_rows(out, daemon_rows, AS_FLAG);
    buffer_add(
        out, TEXT("\nEach of these is only a flag, and all but --test-clock exit when done:\n\n"));
    for (const struct option_row *row = action_rows; row->name; row++) {
        buffer_printf(out, "  --%s%s%s\n", row->name, row->placeholder ? " " : "",
                      row->placeholder ? row->placeholder : "");
        help_wrap(out, "      ", text_of(row->help));
    }
    buffer_add(out, TEXT("\n"));
    help_wrap(out, "",
              TEXT("Each other option is also a variable (DELAYQD_MAX_PAYLOAD=2MiB) and a key "
                   "in the config file (max-payload = 2MiB). A flag beats a variable, which beats "
                   "the file. Each [endpoint NAME] section of the file takes these keys:"));
    buffer_add(out, TEXT("\n"));
    write_rows(out, endpoint_rows, AS_KEY);
}
