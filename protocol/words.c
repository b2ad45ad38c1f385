#include "protocol/words.h"

/* `line` runs from the term's first byte to the end of the line. */
static enum term_kind read_quoted(struct text line, struct term *term)
{
    enum term_kind kind = TERM_OPTION;
    size_t first = term->name.size + sizeof "=\"" - 1;
    size_t at = first;
    for (; at < line.size && line.data[at] != '"'; at++) {
        if (line.data[at] != '\\')
            continue;
        at++;
        if (at == line.size || (line.data[at] != '"' && line.data[at] != '\\'))
            return TERM_BAD_QUOTES;
        kind = TERM_ESCAPED;
    }
    if (at == line.size || (at + 1 < line.size && !is_blank(line.data[at + 1])))
        return TERM_BAD_QUOTES;
    term->value = (struct text){line.data + first, at - first};
    term->whole.size = at + 1;
    return kind;
}

void term_take(struct text *rest, struct term *term)
{
    struct text line = blanks_skip(*rest);
    struct text word = word_peek(line);
    const char *equals = word.size ? memchr(word.data, '=', word.size) : NULL;
    *term = (struct term){.whole = word, .kind = TERM_WORD};
    if (equals) {
        term->name = (struct text){word.data, (size_t)(equals - word.data)};
        term->value = text_after(word, term->name.size + 1);
        bool quoted = term->value.size && term->value.data[0] == '"';
        term->kind = quoted ? read_quoted(line, term) : TERM_OPTION;
    }
    *rest = text_after(line, term->whole.size);
}

struct text quoted_word_finish(struct text *word, struct text *rest)
{
    struct text inside = {word->data + 1, word->size - 1 + rest->size};
    const char *end = memchr(inside.data, '"', inside.size);
    if (!end)
        return *word;
    struct text after = text_after(inside, (size_t)(end + 1 - inside.data));
    if (after.size && !is_blank(after.data[0]))
        return *word;
    *rest = after;
    word->size = (size_t)(after.data - word->data);
    return (struct text){inside.data, word->size - 2};
}

struct text value_unescape(char *to, struct text value)
{
    size_t size = 0;
    for (size_t at = 0; at < value.size; at++) {
        at += value.data[at] == '\\';
        to[size++] = value.data[at];
    }
    return (struct text){to, size};
}

bool number_read(struct text text, int64_t *number)
{
    bool is_whole = number_take(&text, number) && !text.size;
    if (!is_whole)
        *number = 0;
    return is_whole;
}

struct text digits_take(struct text *rest)
{
    struct text digits = {rest->data, 0};
    while (digits.size < rest->size && ascii_is_digit(rest->data[digits.size]))
        digits.size++;
    *rest = text_after(*rest, digits.size);
    return digits;
}
