#include "client/cli/output/base64.h"
#include "client/cli/output/human.h"
#include "client/cli/signals.h"
#include "client/cli/worker/consumer.h"
#include "client/cli/worker/worker.h"
#include "protocol/names.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { PEEK_PREFETCH = 100 };

struct watcher {
    struct consumer consumer;
    struct outlet out;
    const struct delayq_job *printing;
    struct buffer peeked; /* the jobs that are held until the end */
    int64_t left;
};

static void add_job_json(struct buffer *out, const struct delayq_job *job, struct text payload)
{
    struct buffer encoded = {0};
    bool is_text = text_is_utf8(payload);
    if (!is_text) {
        base64_encode(&encoded, payload);
        payload = contents_of(&encoded);
    }
    add_json(out, json_pack("{ss ss ss sI sI ss%}", "id", job->id, "queue", job->queue, "due",
                            exact_instant(job->due_ms * US_PER_MS).string, "due_ms",
                            (json_int_t)job->due_ms, "attempt", (json_int_t)job->attempt,
                            is_text ? "payload" : "payload_base64", payload.data, payload.size));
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
        if (job->attempt > 1)
            buffer_printf(out, ", attempt %u", job->attempt);
        buffer_add(out, payload.size ? TEXT("  ") : TEXT(""));
        buffer_add_printable(out, payload);
    }
    buffer_add(out, TEXT("\n"));
}

static void release(struct watcher *watcher, const struct delayq_job *job)
{
    consumer_answer(&watcher->consumer, job, (struct delayq_answer){.verdict = DELAYQ_RELEASE});
}

/* A job is acknowledged only once all of it has been written. False while that is not so. */
static bool finish_printing(struct watcher *watcher)
{
    struct consumer *consumer = &watcher->consumer;
    outlet_write(&watcher->out);
    if (watcher->out.error == EPIPE)
        consumer_stop(consumer, EXIT_DONE);
    else if (watcher->out.error)
        consumer_stop(consumer,
                      complain(EXIT_FAILED, "cannot write: %s", strerror(watcher->out.error)));
    if (watcher->out.error || buffer_size(&watcher->out.waiting))
        return false;

    /* Before the answer, which would make room for one job too many. */
    if (--watcher->left == 0)
        consumer_stop(consumer, EXIT_DONE);
    if (consumer->invocation->flags[FLAG_PEEK])
        buffer_add(&watcher->peeked,
                   (struct text){(const char *)&watcher->printing, sizeof(void *)});
    else
        consumer_answer(consumer, watcher->printing, (struct delayq_answer){.verdict = DELAYQ_ACK});
    watcher->printing = NULL;
    return true;
}

static void print_arrivals(struct watcher *watcher)
{
    const struct invocation *invocation = watcher->consumer.invocation;
    while (!watcher->printing || finish_printing(watcher)) {
        watcher->printing = delayq_take(invocation->client);
        if (!watcher->printing)
            return;
        add_job(&watcher->out.waiting, invocation->format, watcher->printing);
    }
}

enum exit_code run_sub(struct invocation *invocation)
{
    struct watcher watcher = {.out.fd = STDOUT_FILENO, .left = invocation->numbers[FLAG_TIMES]};
    struct consumer *consumer = &watcher.consumer;
    int64_t prefetch = 1;
    if (invocation->flags[FLAG_PEEK]) {
        watcher.left = invocation->flags[FLAG_TIMES] ? watcher.left : PEEK_PREFETCH;
        prefetch = watcher.left = watcher.left < PREFETCH_MAX ? watcher.left : PREFETCH_MAX;
    }
    consumer_start(consumer, invocation, prefetch, 0);
    while (!consumer->stopping) {
        struct pollfd watched[] = {[WATCH_OTHERS] = outlet_watch(&watcher.out)};
        consumer_turn(consumer, watched, WATCH_OTHERS + 1);
        if (watched[WATCH_SIGNALS].revents && signals_next(consumer->signals))
            consumer_stop(consumer, EXIT_DONE);
        print_arrivals(&watcher);
    }

    if (watcher.printing)
        release(&watcher, watcher.printing);
    struct text peeked = contents_of(&watcher.peeked);
    for (size_t i = 0; i < peeked.size / sizeof(void *); i++)
        release(&watcher, ((const struct delayq_job *const *)peeked.data)[i]);
    buffer_deinit(&watcher.peeked);
    buffer_deinit(&watcher.out.waiting);
    return consumer_finish(consumer);
}
