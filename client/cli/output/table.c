#include "client/cli/output/table.h"

#include "client/cli/output/human.h"
#include "protocol/names.h"

#include <inttypes.h>
#include <locale.h>
#include <wchar.h>

enum { GAP = 2 };

struct cell {
    enum style style;
    size_t size, width;
};

/* Shorten printable text to at most `limit` columns of a terminal, and return its width. */
static size_t fit(struct text *text, size_t limit)
{
    size_t width = 0, size = 0;
    while (size < text->size) {
        wchar_t character = L'?';
        size_t bytes = 1;
        if (text->data[size] & 0x80) {
            setlocale(LC_CTYPE, "C.UTF-8");
            bytes = mbrtowc(&character, text->data + size, text->size - size, &(mbstate_t){0});
            bytes = bytes > text->size ? 1 : bytes;
        }
        int columns = wcwidth(character);
        size_t wider = width + (columns < 0 ? 1 : (size_t)columns);
        if (wider > limit)
            break;
        width = wider;
        size += bytes;
    }
    text->size = size;
    return width;
}

void table_add(struct table *table, enum style style, struct text text)
{
    size_t start = buffer_size(&table->texts);
    buffer_add_printable(&table->texts, text);
    struct text all = contents_of(&table->texts), added = {all.data + start, all.size - start};
    struct cell cell = {.style = style, .size = added.size};
    if (table->format == FORMAT_HUMAN)
        cell.width = fit(&added, SIZE_MAX);
    buffer_add(&table->cells, (struct text){(const char *)&cell, sizeof cell});

    size_t *width = &table->widths[table->cell_count++ % strlen(table->alignment)];
    *width = cell.width > *width ? cell.width : *width;
}

void table_add_string(struct table *table, const char *string)
{
    table_add(table, STYLE_NONE, text_of(string));
}

void table_add_count(struct table *table, enum style style, int64_t count)
{
    struct phrase phrase = human_count(count);
    if (table->format != FORMAT_HUMAN)
        snprintf(phrase.string, sizeof phrase.string, "%" PRId64, count);
    table_add(table, count ? style : STYLE_DIM, text_of(phrase.string));
}

void table_add_headings(struct table *table, const char *const *headings)
{
    for (size_t i = 0; table->format == FORMAT_HUMAN && table->alignment[i]; i++)
        table_add(table, STYLE_BOLD, text_of(headings[i]));
}

static struct text take_cell(struct table *table, struct cell *cell)
{
    memcpy(cell, contents_of(&table->cells).data, sizeof *cell);
    buffer_take(&table->cells, sizeof *cell);
    struct text text = {contents_of(&table->texts).data, cell->size};
    buffer_take(&table->texts, cell->size);
    return text;
}

static void flush_row(struct table *table, struct buffer *out)
{
    size_t limit = table->width_max ? table->width_max : SIZE_MAX;
    size_t cursor = 0, column_start = 0;
    for (size_t i = 0; table->alignment[i]; i++) {
        struct cell cell;
        struct text text = take_cell(table, &cell);
        if (table->format != FORMAT_HUMAN) {
            buffer_add(out, i ? TEXT("\t") : TEXT(""));
            buffer_add(out, text);
            continue;
        }
        bool right = table->alignment[i] == 'r';
        size_t start = column_start + (right ? table->widths[i] - cell.width : 0);
        column_start += table->widths[i] + GAP;
        /* Half a number would be a wrong number. */
        if (!text.size || start >= limit || (right && column_start - GAP > limit))
            continue;
        buffer_printf(out, "%*s", (int)(start - cursor), "");
        cursor = start + fit(&text, limit - start);
        add_styled(out, cell.style, text);
    }
    buffer_add(out, TEXT("\n"));
}

void table_flush(struct table *table, struct buffer *out)
{
    while (buffer_size(&table->cells))
        flush_row(table, out);
    buffer_deinit(&table->cells);
    buffer_deinit(&table->texts);
}

void table_print(struct table *table)
{
    struct buffer out = {0};
    table_flush(table, &out);
    print_buffer(&out);
}
