#include "protocol/parser.h"

#include "protocol/headers.h"
#include "protocol/misplaced.h"
#include "protocol/names.h"
#include "protocol/rules.h"
#include "protocol/time_advice.h"
#include "protocol/times.h"

#include <assert.h>

struct parser {
    struct text line, rest;
    const struct command_spec *spec;
    struct request *request;
    struct pending_texts *later;
    struct error *err;
};

static bool add_usage(struct parser *parser)
{
    return error_add(parser->err, "; write %s, as in: %s", parser->spec->usage,
                     parser->spec->examples[0]);
}

static bool refuse_missing(struct parser *parser, const char *what)
{
    error_set(parser->err, ERROR_SYNTAX, "%s needs %s", parser->spec->name.data, what);
    return add_usage(parser);
}

static bool refuse_extra(struct parser *parser, struct text word)
{
    error_set(parser->err, ERROR_SYNTAX, "%s has no place for '%s'", parser->spec->name.data,
              EXCERPT(word));
    if (request_has(parser->request, OPTION_REASON))
        error_add(parser->err, " (a value with spaces goes in double quotes)");
    return add_usage(parser);
}

static bool refuse_option(struct parser *parser, struct text name)
{
    struct error *err = parser->err;
    struct nearest nearest = {.typed = name};
    uint64_t options = parser->spec->options;
    error_set(err, ERROR_UNKNOWN, "%s has no option '%s'; it takes", parser->spec->name.data,
              EXCERPT(name));
    for (; options; options &= options - 1) {
        const char *known = option_specs[__builtin_ctzll(options)].name.data;
        error_add(err, " %s=", known);
        nearest_offer(&nearest, known);
    }
    if (option_named(name, command_specs[VERB_QUEUE].options) < OPTION_COUNT)
        return error_add(err, "; %s= is a setting of QUEUE", EXCERPT(name));
    return nearest.word && error_add(err, "; did you mean %s=?", nearest.word);
}

/* Checks the value as it will be, but keeps a text as it is on the line. */
__attribute__((noinline)) static bool parse_escaped(struct parser *parser, enum option_name option,
                                                    struct text text)
{
    char plain[LINE_BYTES_MAX];
    assert(text.size <= sizeof plain);
    union value value;
    if (!option_parse(option, value_unescape(plain, text), &value, parser->err))
        return false;
    /* No number, time or keyword has a quote or a backslash in it, so this is a text. */
    parser->request->options[option].text = text;
    parser->later->escaped |= OPTION_BIT(option);
    return true;
}

/* Headers may stand anywhere among the options, so they are gathered apart from the line. */
__attribute__((noinline)) static bool parse_header(struct parser *parser, const struct term *term)
{
    struct pending_texts *later = parser->later;
    struct text *all = &parser->request->options[OPTION_HEADER].text;
    char plain[LINE_BYTES_MAX];
    union value one;
    if (!option_parse(OPTION_HEADER,
                      term->kind == TERM_ESCAPED ? value_unescape(plain, term->value) : term->value,
                      &one, parser->err))
        return false;
    size_t size = later->headers_size;
    if (one.text.size >= sizeof later->headers - size)
        return error_set(parser->err, ERROR_TOO_BIG,
                         "a job's headers are at most %d bytes together", HEADERS_BYTES_MAX);
    char *end = text_put(text_put(later->headers + size, size ? TEXT("\n") : TEXT("")), one.text);
    later->headers_size = (size_t)(end - later->headers);
    *all = (struct text){later->headers, later->headers_size};
    return headers_check(*all, parser->err);
}

static bool parse_option(struct parser *parser, const struct term *term)
{
    struct request *request = parser->request;
    enum option_name option = option_named(term->name, parser->spec->options);
    if (option == OPTION_COUNT)
        return refuse_option(parser, term->name);
    const char *name = option_specs[option].name.data;
    if (request_has(request, option) &&
        (option != OPTION_HEADER || !term->value.size || request->cleared >> option & 1))
        return error_set(parser->err, ERROR_SYNTAX, "%s= is given twice; give it once", name);
    if (term->kind == TERM_BAD_QUOTES)
        return error_set(
            parser->err, ERROR_SYNTAX,
            "the quotes of %s= are broken; end the value with \" and a space, and inside "
            "it write \\\" for a quote and \\\\ for a backslash",
            name);
    if (!request->given)
        parser->later->options = term->whole.data;
    request->given |= OPTION_BIT(option);
    if (parser->spec->clears >> option & 1 && !term->value.size) {
        request->cleared |= OPTION_BIT(option);
        return true;
    }
    if (option == OPTION_HEADER)
        return parse_header(parser, term);
    if (term->kind == TERM_ESCAPED)
        return parse_escaped(parser, option, term->value);
    return option_parse(option, term->value, &request->options[option], parser->err);
}

/* Read options up to the first other word, which is empty at the end of the line. */
static bool parse_options(struct parser *parser, struct text *word)
{
    for (;;) {
        struct term term;
        term_take(&parser->rest, &term);
        *word = term.whole;
        if (term.kind == TERM_WORD || !parser->spec->options)
            return true;
        if (!parse_option(parser, &term))
            return false;
    }
}

static bool parse_to_end(struct parser *parser)
{
    struct text word;
    return !parser->rest.size ||
           (parse_options(parser, &word) && (!word.size || refuse_extra(parser, word)));
}

static bool parse_queue(struct parser *parser)
{
    struct request *request = parser->request;
    struct text name = word_take(&parser->rest);
    if (!name.size)
        return refuse_missing(parser, "a queue");
    request->queue_is_prefix =
        (parser->spec->shape == SHAPE_PATTERN || parser->spec->spans_queues) &&
        name.data[name.size - 1] == '*';
    name.size -= request->queue_is_prefix;
    request->queue = name;
    return !name.size || queue_name_check(name, parser->err);
}

static bool parse_id(struct parser *parser)
{
    struct text id = parser->request->id = word_take(&parser->rest);
    return id.size ? job_id_check(id, parser->err) : refuse_missing(parser, "an id");
}

/* `word` is left as it stands on the line, with any quotes. */
static bool parse_when(struct parser *parser, struct text *word)
{
    if (!word->size)
        return refuse_missing(parser, "a time, such as now or 30m");
    return request_set_when(parser->request, when_word_finish(word, &parser->rest), parser->err) ||
           advise_on_unquoted_when(parser->err,
                                   (struct text){word->data, word->size + parser->rest.size});
}

/* Inlining all that it calls takes a sixth off the cost of a PUT. */
__attribute__((flatten)) static bool parse_job(struct parser *parser)
{
    struct request *request = parser->request;
    struct text when;
    if (!parse_queue(parser) || !parse_options(parser, &when))
        return false;
    bool counted = request_has(request, OPTION_BYTES);
    if (!counted && memchr(request->queue.data, '=', request->queue.size) &&
        payload_is_misplaced(request->queue, parser->spec->options)) {
        refuse_missing(parser, "its queue before the options");
        return error_add(parser->err, " (a queue really named '%s' needs bytes= after it)",
                         EXCERPT(request->queue));
    }
    if (!parse_when(parser, &when))
        return when.size && request_has(request, OPTION_CRON) &&
               error_add(parser->err, " (a cron expression goes in double quotes)");
    request->payload = payload_in(parser->rest);
    if (payload_is_misplaced(request->payload, parser->spec->options))
        return refuse_misplaced(parser->err, parser->line, when, parser->spec->options);
    if (request->when.kind != WHEN_DELAY && *when.data != '@' &&
        !date_end_check(when, request->when, word_peek(request->payload), parser->err))
        return false;
    if (counted && blanks_skip(parser->rest).size)
        return error_set(parser->err, ERROR_SYNTAX,
                         "with bytes= the line ends at the time, and the payload comes after it; "
                         "leave out either bytes= or '%s'",
                         EXCERPT(request->payload));
    return true;
}

static bool is_at_option(const struct parser *parser)
{
    struct text rest = parser->rest;
    struct term term;
    term_take(&rest, &term);
    return term.kind != TERM_WORD && option_named(term.name, parser->spec->options) != OPTION_COUNT;
}

/* No option may be given twice, so the first of two such words is the name of a queue. */
static bool is_at_repeated_option(const struct parser *parser)
{
    struct text rest = parser->rest;
    struct term first, term;
    term_take(&rest, &first);
    do
        term_take(&rest, &term);
    while (term.kind != TERM_WORD && !text_equal_nocase(term.name, first.name));
    return term.kind != TERM_WORD;
}

static bool parse_tags(struct parser *parser, bool many)
{
    struct text *words = &parser->request->words;
    struct text word = *words = word_take(&parser->rest);
    if (!word.size)
        return refuse_missing(parser, "a tag");
    size_t count = 0;
    do {
        if (++count > TAGS_MAX)
            return error_set(parser->err, ERROR_TOO_BIG, "a command takes at most %d tags",
                             TAGS_MAX);
        int64_t tag;
        if (!receipt_queue(word).size && (!number_read(word, &tag) || tag == INT64_MAX))
            return error_set(parser->err, tag ? ERROR_RANGE : ERROR_SYNTAX,
                             "'%s' is not a tag; give a whole receipt, or the number that follows "
                             "JOB, as in: %s",
                             EXCERPT(word), parser->spec->examples[0]);
        words->size = (size_t)(parser->rest.data - words->data);
    } while (many && !(parser->spec->options && is_at_option(parser)) &&
             (word = word_take(&parser->rest)).size);
    return true;
}

static bool parse_retry(struct parser *parser)
{
    struct text word;
    if (!parse_options(parser, &word))
        return false;
    if (text_equal_nocase(word, TEXT("dead")))
        parser->request->when.kind = WHEN_DEAD;
    else if (word.size && !parse_when(parser, &word))
        return request_has(parser->request, OPTION_REASON) ? refuse_extra(parser, word)
                                                           : add_usage(parser);
    return true;
}

static bool is_at_end(const struct parser *parser)
{
    return !blanks_skip(parser->rest).size;
}

static bool parse_arguments(struct parser *parser)
{
    struct text word;
    switch (parser->spec->shape) {
    case SHAPE_NOTHING:
        break;
    case SHAPE_TOPIC:
        parser->request->words = word_take(&parser->rest);
        break;
    case SHAPE_TOKEN:
        /* No error may quote any part of a token. */
        parser->request->words = word_take(&parser->rest);
        return (parser->request->words.size && is_at_end(parser)) ||
               error_set(parser->err, ERROR_SYNTAX, "AUTH takes one word: AUTH <token>");
    case SHAPE_WHEN:
        return parse_options(parser, &word) && parse_when(parser, &word);
    case SHAPE_QUEUE:
    case SHAPE_PATTERN:
        return parse_queue(parser);
    case SHAPE_MAYBE_QUEUE:
        return is_at_end(parser) || (is_at_option(parser) && !is_at_repeated_option(parser)) ||
               parse_queue(parser);
    case SHAPE_QUEUE_ID:
        return parse_queue(parser) && parse_id(parser);
    case SHAPE_QUEUE_MAYBE_ID:
        return parse_queue(parser) &&
               (is_at_end(parser) || is_at_option(parser) || parse_id(parser));
    case SHAPE_QUEUE_ID_WHEN:
        return parse_queue(parser) && parse_id(parser) && parse_options(parser, &word) &&
               parse_when(parser, &word);
    case SHAPE_JOB:
        return parse_job(parser);
    case SHAPE_TAGS:
        return parse_tags(parser, true);
    case SHAPE_TAG_WHEN:
        return parse_tags(parser, false) && parse_retry(parser);
    }
    return true;
}

bool request_parse(struct text line, size_t payload_bytes_max, struct request *request,
                   struct pending_texts *later, struct error *err)
{
    if (!line_size_check(line, payload_bytes_max, err))
        return false;
    struct parser parser = {
        .line = line, .rest = line, .request = request, .later = later, .err = err};
    later->escaped = later->headers_size = 0;
    struct text verb = word_take(&parser.rest);
    request_init(request, verb_find(verb));
    if (request->verb >= VERB_COUNT)
        return refuse_verb(err, verb);
    parser.spec = &command_specs[request->verb];
    bool parsed =
        parse_arguments(&parser) && (parser.spec->shape == SHAPE_JOB || parse_to_end(&parser));
    return parsed && request_check(request, payload_bytes_max, err);
}

/* Write the texts of all options one after another, over the options, which were longer. */
__attribute__((noinline)) static void pack_texts(char *to, struct request *request)
{
    char packed[LINE_BYTES_MAX], *end = packed;
    for (uint64_t set = request_options_set(request); set; set &= set - 1) {
        enum option_name option = (enum option_name)__builtin_ctzll(set);
        struct text *text = &request->options[option].text;
        if (!option_is_text(option))
            continue;
        const char *place = to + (end - packed);
        end = text_put(end, *text);
        text->data = place;
    }
    memcpy(to, packed, (size_t)(end - packed));
}

void request_finish(char *line, struct request *request, const struct pending_texts *later)
{
    for (uint64_t escaped = later->escaped; escaped; escaped &= escaped - 1) {
        struct text *text = &request->options[__builtin_ctzll(escaped)].text;
        *text = value_unescape(line + (text->data - line), *text);
    }
    if (later->headers_size)
        pack_texts(line + (later->options - line), request);
    if (request_has(request, OPTION_PAYLOAD))
        request->payload = request->options[OPTION_PAYLOAD].text;
    if (request_has(request, OPTION_ID))
        request->id = request->options[OPTION_ID].text;
    if (request_has(request, OPTION_REASON)) {
        struct text *reason = &request->options[OPTION_REASON].text;
        utf8_repair(line + (reason->data - line), reason->size);
        *reason = text_cut(*reason, REASON_BYTES_MAX);
    }
}

bool lease_name_take(struct text *words, struct lease_name *name)
{
    int64_t number = 0;
    struct text start = *words = blanks_skip(*words);
    name->is_receipt = words->size && !number_take(words, &number);
    if (name->is_receipt)
        word_take(words);
    name->word = (struct text){start.data, start.size - words->size};
    name->tag = (uint64_t)number;
    return start.size;
}
