#include "daemon/options/text_file.h"

#include "daemon/options/value.h"
#include "protocol/names.h"

#include <errno.h>
#include <stdio.h>

bool text_file_load(const char *path, const char *noun, struct buffer *content, struct error *err)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_set(err, ERROR_IO, "cannot read the %s: %s", noun, strerror(errno));
    char *room = buffer_reserve(content, TEXT_FILE_BYTES_MAX + 1);
    if (room)
        content->end += fread(room, 1, TEXT_FILE_BYTES_MAX + 1, file);
    int error = !room || ferror(file) ? errno : 0;
    fclose(file);
    if (error)
        return error_set(err, ERROR_IO, "cannot read the %s: %s", noun, strerror(error));

    struct text text = buffer_text(content);
    if (text.size > TEXT_FILE_BYTES_MAX)
        return error_set(err, ERROR_TOO_BIG, "a %s is at most %d bytes", noun, TEXT_FILE_BYTES_MAX);
    if (memchr(text.data, '\0', text.size))
        return error_set(err, ERROR_SYNTAX,
                         "the file has zero bytes, as UTF-16 does; save it as UTF-8 text");
    if (text_starts_with(text, TEXT("\ufeff")))
        buffer_take(content, strlen("\ufeff"));
    return true;
}

struct text text_file_take_line(struct text *rest)
{
    struct text line = {rest->data, 0};
    while (line.size < rest->size && line.data[line.size] != '\n' && line.data[line.size] != '\r')
        line.size++;
    *rest = text_after(*rest, line.size);
    if (rest->size)
        *rest = text_after(*rest, text_starts_with(*rest, TEXT("\r\n")) ? 2 : 1);
    return text_trim(line);
}

bool text_file_check_line(struct text line, struct error *err)
{
    if (!text_is_utf8(line))
        return error_set(err, ERROR_SYNTAX, "this line is not UTF-8; save the file as UTF-8");
    static const char *const unseen[] = {"\u00a0", "\u200b", "\u202f", "\u3000", "\ufeff"};
    for (size_t i = 0; i < sizeof unseen / sizeof *unseen; i++)
        if (memmem(line.data, line.size, unseen[i], strlen(unseen[i])))
            return error_set(err, ERROR_SYNTAX,
                             "this line has a no-break, wide or zero-width space; type it again");
    for (size_t i = 0; i < line.size; i++)
        if ((unsigned char)line.data[i] < ' ' && line.data[i] != '\t')
            return error_set(err, ERROR_SYNTAX,
                             "this line has the control character 0x%02x; remove it", line.data[i]);
    return true;
}
