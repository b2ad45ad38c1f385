/* inih splits a long line, cuts a value at " ;" and a section's name at 49 bytes, joins an indented
 * line to the one before, and hides an empty section. Only some builds of it can be told not to.
 * So it is fed the unindented start of each line, and values and names come from the whole line. */

#include "daemon/options/ini_file.h"

#include "daemon/options/text_file.h"
#include "daemon/options/value.h"
#include "protocol/names.h"

#include <ini.h>

struct reading {
    struct text rest, line;
    int line_number;
    bool failed;
    bool awaits_key; /* inih has been fed a line, and has not yet made a key of it */
    ini_visitor *visit;
    void *context;
    struct error *err;
};

static bool is_blank_or_comment(struct text text)
{
    return text.size == 0 || text.data[0] == '#' || text.data[0] == ';';
}

static bool visit_section(struct reading *reading)
{
    struct text line = reading->line;
    const char *end = memchr(line.data, ']', line.size);
    size_t size = end ? (size_t)(end - line.data) : 0;
    if (!end || !is_blank_or_comment(text_trim(text_after(line, size + 1))))
        return error_set(reading->err, ERROR_SYNTAX,
                         "a section starts with [endpoint NAME], on a line of its own");
    struct ini_entry entry = {.line = reading->line_number,
                              .name = text_trim((struct text){line.data + 1, size - 1}),
                              .is_section = true};
    return reading->visit(reading->context, &entry, reading->err);
}

static char *feed_line(char *to, int room, void *context)
{
    struct reading *reading = context;
    if (reading->failed || reading->awaits_key || reading->rest.size == 0)
        return NULL;
    reading->line_number++;
    struct text line = reading->line = text_file_take_line(&reading->rest);
    if (is_blank_or_comment(line)) {
        line.size = 0;
    } else if (!text_file_check_line(line, reading->err)) {
        reading->failed = true;
    } else if (line.data[0] == '[') {
        reading->failed = !visit_section(reading);
        line.size = 0;
    }
    reading->awaits_key = line.size > 0;
    memcpy(text_put(to, text_cut(line, (size_t)room - sizeof "\n")), "\n", sizeof "\n");
    return reading->failed ? NULL : to;
}

static int visit_key(void *context, const char *section, const char *name, const char *cut_value)
{
    (void)section;
    (void)cut_value;
    struct reading *reading = context;
    struct text from_separator = text_trim(text_after(reading->line, strlen(name)));
    struct text value = text_trim(text_after(from_separator, 1));
    bool is_quoted = value.size >= 2 && (value.data[0] == '"' || value.data[0] == '\'') &&
                     value.data[value.size - 1] == value.data[0];
    struct ini_entry entry = {
        .line = reading->line_number,
        .name = text_of(name),
        .value = is_quoted ? (struct text){value.data + 1, value.size - 2} : value,
        .is_quoted = is_quoted,
    };
    reading->awaits_key = false;
    reading->failed = !reading->visit(reading->context, &entry, reading->err);
    return true;
}

bool ini_file_read(const char *path, ini_visitor *visit, void *context, int *line,
                   struct error *err)
{
    struct buffer content = {0};
    struct reading reading = {.visit = visit, .context = context, .err = err};
    reading.failed = !text_file_load(path, "config file", &content, err);
    reading.rest = buffer_text(&content);
    int result = ini_parse_stream(feed_line, &reading, visit_key, &reading);
    buffer_deinit(&content);
    *line = reading.line_number;
    if (result != 0)
        return error_set(err, ERROR_SYNTAX,
                         "expected key = value on one line, [endpoint NAME], or a # comment");
    return !reading.failed;
}
