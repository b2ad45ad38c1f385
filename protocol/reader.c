#include "protocol/reader.h"

#include "protocol/parser.h"
#include "protocol/rules.h"
#include "protocol/terminal.h"
#include "protocol/words.h"

#include <sys/param.h>

enum { LINE_END_BYTES_MAX = 2 };

/* What one call of reader_next works on. */
struct read_step {
    struct reader *reader;
    struct buffer *input, *replies;
    struct request *request;
};

struct line {
    enum { LINE_INCOMPLETE, LINE_WHOLE, LINE_INTERRUPTED } kind;
    struct text text;
    size_t size; /* with its line end */
};

static void report(struct read_step *step, const struct error *err)
{
    reply_error(step->replies, err);
    if (step->reader->err)
        *step->reader->err = *err;
}

static void consume(struct read_step *step, size_t size)
{
    buffer_take(step->input, size);
    step->reader->searched = step->reader->awaited = 0;
    step->reader->in_payload = false;
}

/* Telnet's Ctrl-C ends a line, except in a payload, which is kept byte for byte. */
static bool is_interrupted(struct reader *reader, struct text typed)
{
    if (reader->phase != PHASE_LINE || reader->in_payload || !text_ends_in_interrupt(typed))
        return false;
    struct text payload;
    reader->in_payload = line_has_payload(typed, &payload);
    return !reader->in_payload;
}

/* A line ends with LF, CR LF or CR NUL. Those and an interrupt all end in a byte up to LF, so one
 * search finds them, and it never has to look ahead. */
static struct line line_find(struct reader *reader, struct text input)
{
    size_t at = reader->searched;
    for (; (at += text_span(text_after(input, at), '\n' + 1, false)) < input.size; at++) {
        bool after_cr = at && input.data[at - 1] == '\r';
        if (input.data[at] == '\n' || (!input.data[at] && after_cr))
            return (struct line){LINE_WHOLE, {input.data, at - after_cr}, at + 1};
        if (is_interrupted(reader, (struct text){input.data, at + 1}))
            return (struct line){LINE_INTERRUPTED, {input.data, at + 1 - INTERRUPT_BYTES}, 0};
    }
    reader->searched = at;
    return (struct line){LINE_INCOMPLETE, input, 0};
}

/* Find the line end that must follow a counted payload. The result is READ_HANDLED if it is there.
 * If not, the count was wrong, and nothing tells where the next command starts. */
static enum read_result payload_end_find(struct read_step *step, struct text after, size_t *size)
{
    if (!after.size || text_equal(after, TEXT("\r")))
        return READ_MORE;
    *size = after.data[0] == '\r' ? 2 : 1;
    char last = after.data[*size - 1];
    if (last == '\n' || (*size == 2 && !last))
        return READ_HANDLED;
    struct error err;
    error_set(&err, ERROR_SYNTAX,
              "no line end follows the payload, so bytes= was wrong and the connection is closed; "
              "count the payload's bytes, not its characters, and send a line end after them");
    report(step, &err);
    return READ_CLOSE;
}

/* Go on after the end of a refused line. */
static enum read_result skip_announced(struct reader *reader)
{
    reader->phase = reader->announced.kind == ANNOUNCED_BYTES ? PHASE_SKIP : PHASE_LINE;
    return reader->announced.kind == ANNOUNCED_UNCLEAR ? READ_CLOSE : READ_HANDLED;
}

static enum read_result refuse_line(struct read_step *step, struct line line, struct error *err)
{
    if (line_is_http(line.text, false))
        return READ_CLOSE;
    struct announcement announced = step->reader->announced = announcement_of(line.text);
    if (announced.kind == ANNOUNCED_BYTES)
        error_add_skipped(err, announced.bytes);
    if (announced.kind == ANNOUNCED_UNCLEAR)
        error_add(err, " (the payload's size is unclear, so the connection is closed)");
    report(step, err);
    consume(step, line.size);
    return skip_announced(step->reader);
}

static enum read_result read_command(struct read_step *step, struct line line)
{
    struct request *request = step->request;
    struct error err;
    struct pending_texts later;
    if (!request_parse(line.text, step->reader->payload_bytes_max, request, &later, &err))
        return refuse_line(step, line, &err);
    if (request->verb == VERB_GET && line_is_http(line.text, false))
        return READ_CLOSE;

    struct text input = buffer_text(step->input);
    size_t size = line.size, end_size = 0;
    if (request_has(request, OPTION_BYTES)) {
        request->payload =
            (struct text){input.data + size, (size_t)request->options[OPTION_BYTES].number};
        size += request->payload.size;
        step->reader->awaited = size + 1;
        if (input.size <= size)
            return READ_MORE;
        enum read_result found = payload_end_find(step, text_after(input, size), &end_size);
        if (found != READ_HANDLED)
            return found;
    }
    request_finish(step->input->memory + step->input->start, request, &later);
    consume(step, size + end_size);
    return READ_REQUEST;
}

static enum read_result begin_long_line(struct read_step *step, struct text start)
{
    if (line_is_http(start, true))
        return READ_CLOSE;
    struct error err;
    if (!line_size_check(start, step->reader->payload_bytes_max, &err))
        report(step, &err);
    step->reader->announced = announcement_begin(start);
    step->reader->phase = PHASE_LONG_LINE;
    return READ_HANDLED;
}

static enum read_result drop_long_line(struct read_step *step)
{
    struct reader *reader = step->reader;
    struct line line = line_find(reader, buffer_text(step->input));
    if (line.kind == LINE_INCOMPLETE)
        line.size = --line.text.size; /* the last byte may be the CR of the line end */
    announcement_feed(&reader->announced, line.text);
    consume(step, line.size);
    if (line.kind == LINE_INCOMPLETE)
        return READ_MORE;
    announcement_feed(&reader->announced, TEXT(" "));
    return skip_announced(reader);
}

static enum read_result drop_payload(struct read_step *step)
{
    int64_t *left = &step->reader->announced.bytes;
    int64_t dropped = MIN(*left, (int64_t)buffer_size(step->input));
    consume(step, (size_t)dropped);
    *left -= dropped;
    size_t end_size;
    enum read_result found = payload_end_find(step, buffer_text(step->input), &end_size);
    if (found == READ_HANDLED) {
        consume(step, end_size);
        step->reader->phase = PHASE_LINE;
    }
    return found;
}

static enum read_result after_noise(enum noise noise)
{
    return noise == NOISE_INCOMPLETE ? READ_MORE : noise == NOISE_CLOSE ? READ_CLOSE : READ_HANDLED;
}

static enum read_result read_line(struct read_step *step)
{
    struct reader *reader = step->reader;
    struct text input = buffer_text(step->input);
    if (input.size < reader->awaited)
        return READ_MORE;
    if (noise_may_start(input.data[0])) {
        enum noise noise = noise_take(step->input, step->replies);
        if (noise != NOISE_NONE)
            return after_noise(noise);
    }
    /* Looking no further than this makes the outcome the same however the bytes arrive. */
    size_t held_max = LINE_BYTES_MAX + reader->payload_bytes_max + LINE_END_BYTES_MAX;
    struct line line = line_find(reader, (struct text){input.data, MIN(input.size, held_max)});
    if (line.kind == LINE_INCOMPLETE)
        return input.size < held_max ? READ_MORE : begin_long_line(step, line.text);
    if (line.kind == LINE_INTERRUPTED) {
        if (line_is_http(line.text, true) || announcement_of(line.text).kind != ANNOUNCED_NOTHING)
            return READ_CLOSE;
        consume(step, line.text.size);
        return READ_HANDLED;
    }
    if (blanks_skip(line.text).size)
        return read_command(step, line);
    consume(step, line.size);
    return READ_HANDLED;
}

static enum read_result read_first_bytes(struct read_step *step)
{
    enum noise noise = noise_check_encoding(buffer_text(step->input));
    if (noise == NOISE_UTF16) {
        report(step,
               &(struct error){ERROR_SYNTAX, "this is UTF-16; save or send the commands as UTF-8"});
        return READ_CLOSE;
    }
    if (noise == NOISE_NONE)
        step->reader->phase = PHASE_LINE;
    return after_noise(noise);
}

static enum read_result read_step(struct read_step *step)
{
    struct reader *reader = step->reader;
    if (reader->phase == PHASE_CLOSED)
        return READ_CLOSE;
    if (!buffer_size(step->input))
        return READ_MORE;
    if (reader->phase == PHASE_FIRST_BYTES) {
        enum read_result result = read_first_bytes(step);
        if (result != READ_HANDLED)
            return result;
    }
    if (reader->phase == PHASE_LINE)
        return read_line(step);
    return reader->phase == PHASE_SKIP ? drop_payload(step) : drop_long_line(step);
}

/* The input has ended, and what is left of it is not a whole command. */
static void refuse_remainder(struct read_step *step)
{
    struct reader *reader = step->reader;
    struct text rest = buffer_text(step->input);
    bool answered = reader->phase == PHASE_SKIP || reader->phase == PHASE_LONG_LINE;
    if (answered || !blanks_skip(rest).size || line_is_http(rest, false))
        return;
    struct error err;
    error_set(&err, ERROR_SYNTAX, "%s, so it may have been cut and was not run; %s",
              reader->awaited ? "the input ended before the payload and its line end did"
                              : "the last line has no line end",
              reader->awaited
                  ? "send all that bytes= counts, then a newline"
                  : "end every command with a newline (LF or CRLF; a lone CR is not one)");
    report(step, &err);
}

enum read_result reader_next(struct reader *reader, struct buffer *input, bool ended,
                             struct request *request, struct buffer *replies)
{
    struct read_step step = {reader, input, replies, request};
    enum read_result result = read_step(&step);
    if (result == READ_MORE && ended) {
        refuse_remainder(&step);
        result = READ_CLOSE;
    }
    if (result == READ_CLOSE)
        reader->phase = PHASE_CLOSED;
    return result;
}
