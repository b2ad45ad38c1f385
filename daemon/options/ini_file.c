#include "daemon/options/ini_file.h"

#include "daemon/options/text_file.h"
#include "daemon/options/value.h"

static bool is_blank_or_comment(struct text text)
{
    return text.size == 0 || text.data[0] == '#' || text.data[0] == ';';
}

static bool parse_section(struct text line, struct ini_entry *entry, struct error *err)
{
    const char *end = memchr(line.data, ']', line.size);
    size_t size = end ? (size_t)(end - line.data) : 0;
    if (!end || !is_blank_or_comment(text_trim(text_after(line, size + 1))))
        return error_set(err, ERROR_SYNTAX,
                         "a section starts with [endpoint NAME], on a line of its own");
    entry->name = text_trim((struct text){line.data + 1, size - 1});
    return true;
}

static bool parse_key(struct text line, struct ini_entry *entry, struct error *err)
{
    size_t size = 0;
    while (size < line.size && line.data[size] != '=' && line.data[size] != ':')
        size++;
    if (size == line.size)
        return error_set(err, ERROR_SYNTAX,
                         "expected key = value on one line, [endpoint NAME], or a # comment");
    struct text value = text_trim(text_after(line, size + 1));
    entry->name = text_trim((struct text){line.data, size});
    entry->is_quoted = value.size >= 2 && (value.data[0] == '"' || value.data[0] == '\'') &&
                       value.data[value.size - 1] == value.data[0];
    entry->value = entry->is_quoted ? (struct text){value.data + 1, value.size - 2} : value;
    return true;
}

bool ini_file_read(const char *path, ini_visitor *visit, void *context, int *line_number,
                   struct error *err)
{
    struct buffer content = {0};
    bool is_valid = text_file_load(path, "config file", &content, err);
    *line_number = 0;
    for (struct text rest = buffer_text(&content); is_valid && rest.size;) {
        struct text line = text_file_take_line(&rest);
        ++*line_number;
        if (is_blank_or_comment(line))
            continue;
        struct ini_entry entry = {.line = *line_number, .is_section = line.data[0] == '['};
        is_valid = text_file_check_line(line, err) &&
                   (entry.is_section ? parse_section : parse_key)(line, &entry, err) &&
                   visit(context, &entry, err);
    }
    buffer_deinit(&content);
    return is_valid;
}
