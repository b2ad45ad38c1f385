#include "daemon/api/json_check.h"

#include "protocol/json.h"
#include "protocol/names.h"
#include "protocol/words.h"

#include <ctype.h>

/* How far a piece of the body has got. After SCAN_CUT, it is scanned again with more behind it. */
enum scan { SCAN_DONE, SCAN_CUT, SCAN_BAD };

struct lexer {
    struct json_check *check;
    struct text rest;
    bool is_whole;
    const char *wanted; /* after SCAN_BAD; NULL if `err` is set */
    struct error *err;
};

static enum scan want(struct lexer *lexer, const char *what)
{
    lexer->wanted = what;
    return SCAN_BAD;
}

static enum scan scan_escape(struct lexer *lexer)
{
    struct text rest = lexer->rest;
    size_t size = rest.size > 1 && rest.data[1] == 'u' ? strlen("\\u0000") : 2;
    if (rest.size < size)
        return SCAN_CUT;
    bool is_valid = rest.data[1] && strchr("\"\\/bfnrtu", rest.data[1]);
    for (size_t at = 2; at < size; at++)
        is_valid = is_valid && isxdigit((unsigned char)rest.data[at]);
    if (!is_valid)
        return want(lexer, "an escape such as \\\\, \\n or \\u00e9");
    lexer->rest = text_after(rest, size);
    return SCAN_DONE;
}

static enum scan scan_non_ascii(struct lexer *lexer)
{
    struct text run = {lexer->rest.data, 0};
    while (run.size < lexer->rest.size && (signed char)run.data[run.size] < 0)
        run.size++;
    bool is_cut = run.size == lexer->rest.size;
    if (is_cut)
        run = text_cut(run, run.size - 1);
    if (!text_is_utf8(run))
        return want(lexer, "UTF-8 (send other bytes as payload_base64)");
    lexer->rest = text_after(lexer->rest, run.size);
    return is_cut ? SCAN_CUT : SCAN_DONE;
}

/* From anywhere inside it. */
static enum scan scan_string(struct lexer *lexer)
{
    enum scan scan = SCAN_DONE;
    lexer->check->is_in_string = true;
    while (scan == SCAN_DONE) {
        lexer->rest = text_after(lexer->rest, json_plain_span(lexer->rest));
        if (!lexer->rest.size)
            return SCAN_CUT;
        char next = lexer->rest.data[0];
        if (next == '"') {
            lexer->rest = text_after(lexer->rest, 1);
            lexer->check->is_in_string = false;
            break;
        }
        scan = next == '\\'            ? scan_escape(lexer)
               : (signed char)next < 0 ? scan_non_ascii(lexer)
                                       : want(lexer, "an escape for the control character");
    }
    return scan;
}

static bool is_number(struct text word)
{
    char_take(&word, '-');
    if (!char_take(&word, '0') && !digits_take(&word).size)
        return false;
    if (char_take(&word, '.') && !digits_take(&word).size)
        return false;
    if (!char_take(&word, 'e'))
        return !word.size;
    if (!char_take(&word, '+'))
        char_take(&word, '-');
    return digits_take(&word).size && !word.size;
}

/* A number, true, false or null. */
static enum scan scan_word(struct lexer *lexer)
{
    struct text word = {lexer->rest.data, 0};
    for (; word.size < lexer->rest.size && word.size <= JSON_NUMBER_BYTES_MAX; word.size++) {
        char c = word.data[word.size];
        if (c == ',' || c == '}' || c == ']' || is_json_space(c))
            break;
    }
    if (word.size > JSON_NUMBER_BYTES_MAX)
        return want(lexer, "a string, or a shorter number");
    if (word.size == lexer->rest.size && !lexer->is_whole)
        return SCAN_CUT;
    if (!is_number(word) && !text_equal(word, TEXT("true")) && !text_equal(word, TEXT("false")) &&
        !text_equal(word, TEXT("null")))
        return want(lexer, "a value, with double quotes if it is a string");
    lexer->rest = text_after(lexer->rest, word.size);
    return SCAN_DONE;
}

static enum scan pass(struct lexer *lexer, enum json_expected expected)
{
    lexer->rest = text_after(lexer->rest, 1);
    lexer->check->expected = expected;
    return SCAN_DONE;
}

static enum scan scan_value(struct lexer *lexer, char first)
{
    struct json_check *check = lexer->check;
    bool opens = first == '{' || first == '[';
    if (!opens && first != '"') {
        enum scan scan = scan_word(lexer);
        if (scan != SCAN_DONE)
            return scan;
    }
    if (check->depth == 1 && check->closers[0] == ']' && ++check->item_count > BATCH_ITEMS_MAX) {
        error_set(lexer->err, ERROR_TOO_BIG,
                  "a batch has at most %d jobs, so none was stored; send it in parts",
                  BATCH_ITEMS_MAX);
        return SCAN_BAD;
    }
    if (opens && check->depth == JSON_DEPTH_MAX) {
        error_set(lexer->err, ERROR_TOO_BIG,
                  "a body is nested at most %d deep; send a deeper payload as a string",
                  JSON_DEPTH_MAX);
        return SCAN_BAD;
    }
    if (opens) {
        check->closers[check->depth++] = first == '{' ? '}' : ']';
        return pass(lexer, first == '{' ? EXPECT_FIRST_NAME : EXPECT_FIRST_ITEM);
    }
    check->expected = EXPECT_SEPARATOR;
    if (first != '"')
        return SCAN_DONE;
    pass(lexer, EXPECT_SEPARATOR);
    return scan_string(lexer);
}

static enum scan scan_token(struct lexer *lexer, char first)
{
    struct json_check *check = lexer->check;
    enum json_expected expected = check->expected;
    if (expected == EXPECT_COLON)
        return first == ':' ? pass(lexer, EXPECT_VALUE) : want(lexer, "a colon");
    if (expected == EXPECT_VALUE)
        return scan_value(lexer, first);
    if (!check->depth)
        return want(lexer, "the end (several jobs go in one array)");
    char closer = check->closers[check->depth - 1];
    if (first == closer && expected != EXPECT_NAME) {
        check->depth--;
        return pass(lexer, EXPECT_SEPARATOR);
    }
    if (expected == EXPECT_FIRST_ITEM)
        return scan_value(lexer, first);
    if (expected == EXPECT_SEPARATOR)
        return first == ',' ? pass(lexer, closer == '}' ? EXPECT_NAME : EXPECT_VALUE)
                            : want(lexer, closer == '}' ? "a comma or }" : "a comma or ]");
    if (first != '"')
        return want(lexer, "a member's name in double quotes");
    pass(lexer, EXPECT_COLON);
    return scan_string(lexer);
}

static bool refuse(const struct lexer *lexer)
{
    struct text rest = lexer->rest;
    if (!lexer->wanted)
        return false;
    if (lexer->check->at < 2 && rest.size > 1 &&
        (!rest.data[0] || !rest.data[1] || text_starts_with(rest, TEXT("\xff\xfe")) ||
         text_starts_with(rest, TEXT("\xfe\xff"))))
        return error_set(lexer->err, ERROR_SYNTAX, "the body seems to be UTF-16; send UTF-8");
    if (lexer->check->at == 0 && text_starts_with(rest, TEXT("\x1f\x8b")))
        return error_set(lexer->err, ERROR_SYNTAX, "the body is gzip; send it uncompressed");
    return error_set(lexer->err, ERROR_SYNTAX,
                     "the body is not JSON: after %zu bytes it needs %s, and has '%s'",
                     lexer->check->at, lexer->wanted, EXCERPT(text_cut(rest, 24)));
}

bool json_check_more(struct json_check *check, struct text body, bool is_whole, struct error *err)
{
    if (!check->at && text_starts_with(body, BYTE_ORDER_MARK))
        check->at = BYTE_ORDER_MARK.size;
    struct lexer lexer = {check, text_after(body, check->at), is_whole, .err = err};
    enum scan scan = check->is_in_string ? scan_string(&lexer) : SCAN_DONE;
    while (scan == SCAN_DONE && lexer.rest.size) {
        if (is_json_space(lexer.rest.data[0]))
            lexer.rest = text_after(lexer.rest, 1);
        else
            scan = scan_token(&lexer, lexer.rest.data[0]);
    }
    check->at = body.size - lexer.rest.size;
    if (scan == SCAN_BAD)
        return refuse(&lexer);
    return !is_whole || (!check->depth && !check->is_in_string) ||
           error_set(err, ERROR_SYNTAX, "the body is not JSON: it ends with no closing %c",
                     check->is_in_string ? '"' : check->closers[check->depth - 1]);
}
