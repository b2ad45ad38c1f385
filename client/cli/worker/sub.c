#include "client/cli/context/signals.h"
#include "client/cli/output/base64.h"
#include "client/cli/output/human.h"
#include "client/cli/worker/consumer.h"
#include "client/cli/worker/sink.h"
#include "client/cli/worker/worker.h"
#include "client/lib/system.h"
#include "protocol/names.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

enum { PEEK_PREFETCH = 100, FILE_PREFETCH = 100, RECHECK_US_MAX = 100 * 1000 };

struct printer {
    struct consumer consumer;
    struct writer out;
    struct sink sink;
    struct buffer held; /* the jobs that were printed and not answered; prefetch bounds them */
    bool confirming;    /* the last of them are not known to have arrived */
    int64_t written_us; /* when the last write was made */
    int64_t left;       /* to print */
};

static void add_job_json(struct buffer *out, const struct delayq_job *job, struct text payload)
{
    struct buffer encoded = {0};
    bool is_text = text_is_utf8(payload);
    if (!is_text) {
        base64_encode(&encoded, payload);
        payload = contents_of(&encoded);
    }
    json_t *headers = json_object();
    for (size_t i = 0; i < job->header_count; i++)
        json_object_set_new(headers, job->headers[i].name, json_string(job->headers[i].value));
    add_json(out,
             json_pack("{ss ss ss sI sI ss% ss? so sI sI}", "id", job->id, "queue", job->queue,
                       "due", exact_instant(job->due_ms * US_PER_MS).string, "due_ms",
                       (json_int_t)job->due_ms, "attempt", (json_int_t)job->attempt,
                       is_text ? "payload" : "payload_base64", payload.data, payload.size, "group",
                       job->group, "headers", headers, "firing", (json_int_t)job->firing,
                       "max_attempts", (json_int_t)job->max_attempts));
    buffer_deinit(&encoded);
}

static void add_job(struct buffer *out, enum format format, const struct delayq_job *job)
{
    struct text payload = {job->payload, job->payload_size};
    if (format == FORMAT_JSON) {
        add_job_json(out, job, payload);
        return;
    }
    if (format == FORMAT_PLAIN) {
        buffer_add(out, payload);
    } else {
        buffer_printf(out, "%s  ", EXCERPT(text_of(job->queue)));
        add_styled(out, STYLE_BOLD, text_of(job->id));
        buffer_printf(out, "  due %s", human_distance(job->due_ms * US_PER_MS).string);
        if (job->group)
            buffer_printf(out, ", group %s", EXCERPT(text_of(job->group)));
        if (job->firing > 1)
            buffer_printf(out, ", firing %u", job->firing);
        if (job->attempt > 1)
            buffer_printf(out, ", attempt %u", job->attempt);
        buffer_add(out, payload.size ? TEXT("  ") : TEXT(""));
        buffer_add_printable(out, payload);
    }
    buffer_add(out, TEXT("\n"));
}

static void answer_held(struct printer *printer, enum delayq_verdict verdict)
{
    struct text held = contents_of(&printer->held);
    for (size_t i = 0; i < held.size / sizeof(void *); i++)
        consumer_answer(&printer->consumer, ((const struct delayq_job *const *)held.data)[i],
                        (struct delayq_answer){.verdict = verdict});
    buffer_take(&printer->held, held.size);
}

/* A reader takes all that a pipe holds, even if it wants one line, so it gets one job at a time.
 * A file gets all that have come, for one sync. */
static bool print_next(struct printer *printer)
{
    const struct invocation *invocation = printer->consumer.invocation;
    const struct delayq_job *job;
    while (printer->left && (!printer->confirming || printer->sink.kind == SINK_FILE) &&
           (job = delayq_take(invocation->client))) {
        add_job(&printer->out.waiting, invocation->format, job);
        buffer_add(&printer->held, (struct text){(const char *)&job, sizeof(void *)});
        printer->confirming = true;
        printer->left--;
    }
    return printer->confirming;
}

/* Acknowledge the printed jobs if they have arrived. False until then. */
static bool finish_printing(struct printer *printer)
{
    struct consumer *consumer = &printer->consumer;
    bool peeking = consumer->invocation->flags[FLAG_PEEK];
    if (buffer_size(&printer->out.waiting)) {
        writer_write(&printer->out);
        printer->written_us = monotonic_us();
    }
    int error = printer->out.error                   ? printer->out.error
                : buffer_size(&printer->out.waiting) ? EAGAIN
                : peeking                            ? 0
                                                     : sink_confirm(printer->sink);
    if (error == EPIPE || error == ECONNRESET)
        consumer_stop(consumer, EXIT_DONE);
    else if (error && error != EAGAIN)
        consumer_stop(consumer, complain(EXIT_FAILED, "cannot write: %s", strerror(error)));
    if (error)
        return false;

    /* Before the answer, which would make room for one job too many. */
    if (!printer->left)
        consumer_stop(consumer, EXIT_DONE);
    if (!peeking)
        answer_held(printer, DELAYQ_ACK);
    printer->confirming = false;
    return true;
}

/* No event tells that a reader has caught up, so it is checked again at growing intervals. */
static int64_t recheck_after_us(const struct printer *printer)
{
    if (!printer->confirming || buffer_size(&printer->out.waiting))
        return -1;
    return MIN((monotonic_us() - printer->written_us) / 4, RECHECK_US_MAX);
}

static void turn(struct printer *printer)
{
    struct consumer *consumer = &printer->consumer;
    struct pollfd watched[] = {[WATCH_OTHERS] = writer_watch(&printer->out)};
    /* Even with nothing to write, to learn that the reader has gone. */
    if (watched[WATCH_OTHERS].fd < 0)
        watched[WATCH_OTHERS] = (struct pollfd){.fd = STDOUT_FILENO};
    consumer_turn(consumer, watched, WATCH_OTHERS + 1, recheck_after_us(printer));
    if ((watched[WATCH_SIGNALS].revents && signals_next(consumer->signals)) ||
        watched[WATCH_OTHERS].revents & (POLLERR | POLLHUP))
        consumer_stop(consumer, EXIT_DONE);
    while (print_next(printer) && finish_printing(printer))
        continue;
}

enum exit_code run_sub(struct invocation *invocation)
{
    struct printer printer = {.out.fd = STDOUT_FILENO,
                              .sink = sink_of(STDOUT_FILENO),
                              .left = invocation->numbers[FLAG_TIMES]};
    /* With --count, a prefetch would deliver jobs that are not wanted. */
    bool shares_syncs = printer.sink.kind == SINK_FILE && !invocation->flags[FLAG_TIMES];
    int64_t prefetch = shares_syncs ? FILE_PREFETCH : 1;
    if (invocation->flags[FLAG_PEEK])
        prefetch = printer.left =
            MIN(invocation->flags[FLAG_TIMES] ? printer.left : PEEK_PREFETCH, PREFETCH_MAX);
    consumer_start(&printer.consumer, invocation, prefetch, 0);
    while (!printer.consumer.stopping)
        turn(&printer);

    answer_held(&printer, DELAYQ_RELEASE);
    buffer_deinit(&printer.held);
    buffer_deinit(&printer.out.waiting);
    return consumer_finish(&printer.consumer);
}
