#include "client/cli/transfer/records.h"

/* A value that is cut inside a word or a character fails this close to the cut. */
enum { CUT_BYTES_MAX = 16 };

#define BYTE_ORDER_MARK TEXT("\xEF\xBB\xBF")

static struct text skip(struct text text, const char *bytes)
{
    while (text.size && *text.data && strchr(bytes, *text.data))
        text = text_after(text, 1);
    return text;
}

/* Values, if the file starts with a bracket or with a brace on a line of its own. */
static void choose_layout(struct records *records)
{
    struct text start = buffer_text(&records->lines.text);
    if (text_starts_with(start, BYTE_ORDER_MARK))
        start = text_after(start, BYTE_ORDER_MARK.size);
    start = skip(start, " \t\r\n");
    struct text after = start.size ? skip(text_after(start, 1), " \t") : start;
    if (after.size < BYTE_ORDER_MARK.size && !records->lines.ended &&
        buffer_size(&records->lines.text) < IMPORT_LINE_BYTES_MAX)
        return;
    bool has_values =
        after.size && (*start.data == '[' ||
                       (*start.data == '{' && (*after.data == '\r' || *after.data == '\n')));
    records->layout = has_values ? LAYOUT_VALUES : LAYOUT_LINES;
}

static void take(struct records *records, size_t size)
{
    struct text text = buffer_text(&records->lines.text);
    for (size_t i = 0; i < size; i++)
        records->line_ends += text.data[i] == '\n';
    buffer_take(&records->lines.text, size);
}

/* jansson reads a whole array only into memory, so it is given one element at a time. */
static struct text skip_to_value(struct records *records)
{
    for (;;) {
        struct text text = buffer_text(&records->lines.text);
        size_t size = text_starts_with(text, BYTE_ORDER_MARK) ? BYTE_ORDER_MARK.size
                      : text.size && *text.data && strchr(" \t\r\n,[]", *text.data) ? 1
                                                                                    : 0;
        if (!size)
            return text;
        records->open_arrays += (*text.data == '[') - (*text.data == ']');
        take(records, size);
    }
}

static void next_value(struct records *records, struct record *record)
{
    struct lines *lines = &records->lines;
    struct text text = skip_to_value(records);
    lines->number = records->line_ends + 1;
    if (!text.size) {
        record->kind = lines->ended ? RECORD_NO_MORE : RECORD_STARVED;
        return;
    }
    record->value =
        json_loadb(text.data, text.size,
                   RECORD_JSON_FLAGS | JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &record->error);
    size_t used = (size_t)record->error.position;
    if (record->value) {
        record->kind = RECORD_VALUE;
        take(records, used);
    } else if (!lines->ended && used + CUT_BYTES_MAX >= text.size &&
               text.size <= IMPORT_LINE_BYTES_MAX) {
        record->kind = RECORD_STARVED;
    } else {
        record->kind = RECORD_BROKEN;
        lines->number += record->error.line > 1 ? (uint64_t)record->error.line - 1 : 0;
    }
}

void records_next(struct records *records, struct record *record)
{
    if (records->layout == LAYOUT_UNKNOWN)
        choose_layout(records);
    if (records->layout == LAYOUT_VALUES) {
        next_value(records, record);
        return;
    }
    enum line_result result =
        records->layout == LAYOUT_LINES ? lines_next(&records->lines, &record->line) : LINE_STARVED;
    record->kind = result == LINE_READ       ? RECORD_LINE
                   : result == LINE_TOO_LONG ? RECORD_TOO_LONG
                   : result == LINE_STARVED  ? RECORD_STARVED
                                             : RECORD_NO_MORE;
}
