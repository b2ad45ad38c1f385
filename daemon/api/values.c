#include "daemon/api/values.h"

#include "daemon/api/json_check.h"
#include "daemon/api/path.h"
#include "protocol/headers.h"
#include "protocol/names.h"
#include "protocol/times.h"
#include "protocol/words.h"

#include <glib.h>

struct api_value value_of_json(struct json_span span)
{
    char first = span.data[0];
    enum value_type type = first == '"'                   ? VALUE_STRING
                           : first == '{'                 ? VALUE_OBJECT
                           : first == '['                 ? VALUE_ARRAY
                           : first == 'n'                 ? VALUE_NULL
                           : first == 't' || first == 'f' ? VALUE_BOOLEAN
                                                          : VALUE_NUMBER;
    return (struct api_value){type, .text = {span.data, span.size}};
}

static struct json_span span_of(struct api_value value)
{
    return (struct json_span){(char *)value.text.data, value.text.size};
}

static bool string_decode(struct json_span string, char *to, struct text *text, struct error *err)
{
    return json_decode(string, to, text) ||
           error_set(err, ERROR_SYNTAX,
                     "a string has half of a surrogate pair, which is no character; was it cut?");
}

bool value_decode(struct api_value *value, struct error *err)
{
    struct json_span span = span_of(*value);
    if (value->type == VALUE_STRING)
        return string_decode(span, span.data + 1, &value->text, err);
    if (value->type != VALUE_PARAMETER)
        return true;
    for (size_t at = 0; at < span.size; at++) {
        if (span.data[at] == '+') {
            span.data[at] = ' ';
            value->had_plus = true;
        }
    }
    return percent_decode(&value->text, err);
}

static bool refuse_type(struct api_value value, const char *wanted, struct error *err)
{
    static const char *const names[] = {
        [VALUE_STRING] = "a string",  [VALUE_NUMBER] = "a number",  [VALUE_BOOLEAN] = "a boolean",
        [VALUE_NULL] = "null",        [VALUE_OBJECT] = "an object", [VALUE_ARRAY] = "an array",
        [VALUE_PARAMETER] = "a text",
    };
    return error_set(err, ERROR_SYNTAX, "this is %s, and must be %s", names[value.type], wanted);
}

/* The parsers of protocol/ get no more from here than a line could give them. */
static bool size_check(struct text text, struct error *err)
{
    return text.size <= LINE_BYTES_MAX ||
           error_set(err, ERROR_TOO_BIG, "%zu bytes are far too many", text.size);
}

bool value_read_flag(struct api_value value, bool *flag, struct error *err)
{
    *flag =
        text_equal_nocase(value.text, TEXT("true")) || text_equal_nocase(value.text, TEXT("yes"));
    return *flag || text_equal_nocase(value.text, TEXT("false")) ||
           text_equal_nocase(value.text, TEXT("no")) ||
           error_set(err, ERROR_SYNTAX, "this is true or false (or yes or no), not '%s'",
                     EXCERPT(value.text));
}

static bool add_example(enum option_name option, struct error *err)
{
    const struct option_spec *spec = &option_specs[option];
    const char *quote = spec->kind == KIND_NUMBER || *spec->example == '"' ? "" : "\"";
    return error_add(err, ", such as %s%s%s", quote, spec->example, quote);
}

bool value_read_option(enum option_name option, struct api_value value, union value *result,
                       struct error *err)
{
    const struct option_spec *spec = &option_specs[option];
    if (option_is_flag(option)) {
        bool flag;
        bool is_valid = value_read_flag(value, &flag, err);
        result->number = flag;
        return is_valid;
    }
    bool is_number = spec->kind == KIND_NUMBER;
    if (value.type != VALUE_PARAMETER && value.type != (is_number ? VALUE_NUMBER : VALUE_STRING))
        return refuse_type(value, is_number ? "a number" : "a string", err) ||
               add_example(option, err);
    if (option == OPTION_REASON) {
        value.text = text_cut(value.text, REASON_BYTES_MAX);
        utf8_repair((char *)value.text.data, value.text.size);
    }
    /* No name has a space, so such a filter would quietly match nothing. */
    bool is_valid =
        value.had_plus && spec->kind == KIND_TEXT
            ? error_set(err, ERROR_SYNTAX, "'%s' has a space", EXCERPT(value.text))
            : size_check(value.text, err) && option_parse(option, value.text, result, err);
    if (!is_valid && !value.text.size)
        return error_set(err, ERROR_SYNTAX, "this is empty; leave it out, or give a value") ||
               add_example(option, err);
    return is_valid || (value.had_plus && error_add(err, " (in a query, write + as %%2B)"));
}

bool value_read_when(struct api_value value, struct when *when, struct error *err)
{
    if (value.type == VALUE_NUMBER)
        return error_set(err, ERROR_SYNTAX,
                         "a number could be a delay or a Unix time, in any unit; give delay_ms or "
                         "due_ms, or a string such as \"30s\"");
    if (value.type != VALUE_STRING)
        return refuse_type(value, "a string, such as \"30m\"", err);
    if (!value.text.size)
        return error_set(err, ERROR_SYNTAX, "this is empty; give a time such as \"30m\"");
    return size_check(value.text, err) &&
           when_parse_with_zone(value.text, when, &(struct text){0}, err);
}

/* By way of the protocol's own form, which rounds up and knows a number in the wrong unit. */
bool value_read_milliseconds(struct api_value value, bool is_unix_time, struct when *when,
                             struct error *err)
{
    if (value.type != VALUE_NUMBER)
        return refuse_type(value, "a number of milliseconds", err);
    if (memchr(value.text.data, 'e', value.text.size) ||
        memchr(value.text.data, 'E', value.text.size))
        return error_set(err, ERROR_SYNTAX, "write %s with no exponent", EXCERPT(value.text));
    char form[sizeof "@ms" + JSON_NUMBER_BYTES_MAX];
    char *end = text_put(form, (struct text){"@", is_unix_time});
    end = text_put(text_put(end, value.text), TEXT("ms"));
    return when_parse((struct text){form, (size_t)(end - form)}, when, err) ||
           error_add(err, " (such a text goes in when; this member counts milliseconds)");
}

bool value_read_base64(struct api_value value, struct text *bytes, struct error *err)
{
    if (value.type != VALUE_STRING)
        return refuse_type(value, "a string in base64", err);
    /* The closing quote leaves room for a terminator. GLib itself skips what it does not know. */
    char *text = (char *)value.text.data;
    text[value.text.size] = '\0';
    size_t size = strspn(text, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "+/");
    size_t padding = strspn(text + size, "=");
    if (size + padding != value.text.size || value.text.size % 4 || padding > 2)
        return error_set(err, ERROR_SYNTAX,
                         "this is not base64 with + and /, with its padding and with no line ends");
    *bytes = (struct text){text, 0};
    if (size)
        g_base64_decode_inplace(text, &bytes->size);
    return true;
}

/* `"Name":"value"` has room for `Name: value` and a line end, so the lines go over the object. */
bool value_read_headers(struct api_value value, struct text *headers, struct error *err)
{
    if (value.type != VALUE_OBJECT)
        return refuse_type(value, "an object, such as {\"X-Team\":\"shop\"}", err);
    if (!size_check(value.text, err))
        return false;
    char *start = (char *)value.text.data, *to = start;
    struct json_reader reader = {start + 1, start + value.text.size};
    for (struct json_span key, string; json_next(&reader, &key) && json_next(&reader, &string);) {
        struct text name, text;
        to = text_put(to, (struct text){"\n", to != start});
        if (!string_decode(key, to, &name, err))
            return false;
        if (memchr(name.data, ':', name.size))
            return error_set(err, ERROR_SYNTAX, "a header's name has no colon");
        if (string.data[0] != '"')
            return error_set(err, ERROR_SYNTAX, "the value of %s must be a string", EXCERPT(name));
        to = text_put(to + name.size, TEXT(": "));
        if (!string_decode(string, to, &text, err))
            return false;
        to += text.size;
        if (!header_check((struct text){name.data, (size_t)(to - name.data)}, err))
            return false;
    }
    *headers = (struct text){start, (size_t)(to - start)};
    return headers_check(*headers, err);
}

bool value_read_receipts(struct api_value value, struct text *words, struct error *err)
{
    if (value.type != VALUE_ARRAY)
        return refuse_type(value, "an array of strings", err);
    char *start = (char *)value.text.data, *to = start;
    struct json_reader reader = {start + 1, start + value.text.size};
    struct json_span item;
    for (int count = 1; json_next(&reader, &item); count++) {
        if (count > TAGS_MAX)
            return error_set(err, ERROR_TOO_BIG, "a request has at most %d of them", TAGS_MAX);
        struct text word = {item.data, item.size};
        bool is_string = item.data[0] == '"';
        to = text_put(to, (struct text){" ", to != start});
        if (is_string && !string_decode(item, to, &word, err))
            return false;
        if (!is_string || !receipt_queue(word).size || text_span(word, '!', false) < word.size)
            return error_set(err, ERROR_SYNTAX, "'%s' is not a whole receipt", EXCERPT(word));
        to += word.size;
    }
    *words = (struct text){start, (size_t)(to - start)};
    return true;
}
