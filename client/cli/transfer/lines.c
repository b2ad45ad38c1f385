#include "client/cli/transfer/lines.h"

#include "client/cli/output/output.h"

#include <errno.h>
#include <unistd.h>

enum { READ_BYTES = 128 * 1024, UTF16_MARK_BYTES = 2 };

void lines_deinit(struct lines *lines)
{
    if (lines->is_utf16)
        iconv_close(lines->from_utf16);
    buffer_deinit(&lines->raw);
    buffer_deinit(&lines->text);
}

static void fail(struct lines *lines, int error)
{
    lines->error = error;
    lines->ended = true;
}

static void choose_encoding(struct lines *lines)
{
    struct text start = buffer_text(&lines->raw);
    lines->started = true;
    if (text_starts_with(start, TEXT("\xFF\xFE")) || text_starts_with(start, TEXT("\xFE\xFF"))) {
        lines->from_utf16 = iconv_open("UTF-8", "UTF-16");
        lines->is_utf16 = (intptr_t)lines->from_utf16 != -1;
        if (!lines->is_utf16)
            fail(lines, errno);
    } else {
        lines->text = lines->raw;
        lines->raw = (struct buffer){0};
    }
}

static void convert(struct lines *lines)
{
    size_t held = buffer_size(&lines->raw), left = held, room = 2 * held;
    char *from = lines->raw.memory + lines->raw.start, *to = reserve(&lines->text, room);
    if (iconv(lines->from_utf16, &from, &left, &to, &room) == (size_t)-1 &&
        (errno != EINVAL || lines->ended))
        fail(lines, EILSEQ);
    lines->text.end += 2 * held - room;
    buffer_take(&lines->raw, held - left);
}

void lines_fill(struct lines *lines)
{
    struct buffer *into = lines->started && !lines->is_utf16 ? &lines->text : &lines->raw;
    ssize_t size = read(lines->fd, reserve(into, READ_BYTES), READ_BYTES);
    if (size <= 0) {
        fail(lines, size < 0 ? errno : 0);
    } else {
        into->end += (size_t)size;
        lines->bytes_read += size;
    }
    if (!lines->started && (lines->ended || buffer_size(into) >= UTF16_MARK_BYTES))
        choose_encoding(lines);
    if (lines->is_utf16)
        convert(lines);
}

/* Move `clear` on to the first `byte`, or to the end. */
static void find(struct text text, char byte, size_t *clear)
{
    const char *found = memchr(text.data + *clear, byte, text.size - *clear);
    *clear = found ? (size_t)(found - text.data) : text.size;
}

static void take(struct lines *lines, size_t size)
{
    buffer_take(&lines->text, size);
    lines->without_lf -= size < lines->without_lf ? size : lines->without_lf;
    lines->without_cr -= size < lines->without_cr ? size : lines->without_cr;
}

enum line_result lines_next(struct lines *lines, struct text *line)
{
    if (lines->after_cr && buffer_size(&lines->text)) {
        take(lines, text_starts_with(buffer_text(&lines->text), TEXT("\n")));
        lines->after_cr = false;
    }
    struct text text = buffer_text(&lines->text);
    find(text, '\n', &lines->without_lf);
    find(text, '\r', &lines->without_cr);
    size_t size = lines->without_lf < lines->without_cr ? lines->without_lf : lines->without_cr;
    lines->too_long |= size > IMPORT_LINE_BYTES_MAX;
    bool has_end = size < text.size;
    if (!has_end && !lines->ended) {
        take(lines, lines->too_long ? size : 0);
        return LINE_STARVED;
    }
    if (!has_end && (lines->error || (!size && !lines->too_long)))
        return LINE_NO_MORE;

    lines->number++;
    lines->after_cr = has_end && text.data[size] == '\r';
    take(lines, size + has_end);
    /* On any line, since files are joined with cat. */
    size_t mark = text_starts_with((struct text){text.data, size}, TEXT("\xEF\xBB\xBF")) ? 3 : 0;
    *line = (struct text){text.data + mark, size - mark};
    bool too_long = lines->too_long;
    lines->too_long = false;
    return too_long ? LINE_TOO_LONG : LINE_READ;
}
