#include "client/cli/worker/consumer.h"

#include "client/cli/context/signals.h"
#include "client/lib/system.h"

#include <stdlib.h>
#include <unistd.h>

struct pending_answer {
    struct consumer *consumer;
    char job[]; /* "<id> in <queue>" */
};

static bool has_room_for_notices(const struct consumer *consumer)
{
    return buffer_size(&consumer->notices.waiting) < NOTICES_BYTES_MAX;
}

void consumer_stop(struct consumer *consumer, enum exit_code code)
{
    delayq_unsubscribe(consumer->invocation->client, NULL);
    consumer->stopping = true;
    if (consumer->code == EXIT_DONE)
        consumer->code = code;
}

static void on_change(void *context, const struct delayq_reply *reply)
{
    struct consumer *consumer = context;
    const struct invocation *invocation = consumer->invocation;
    struct buffer *notices = &consumer->notices.waiting;
    bool standing = reply->status == DELAYQ_OK;
    if (!standing &&
        (reply->status == DELAYQ_REFUSED ||
         !(consumer->subscribed_once || consumer->cut_off || reply->status == DELAYQ_UNAVAILABLE)))
        consumer_stop(consumer, report(reply));
    else if (standing && !consumer->subscribed_once && isatty(STDERR_FILENO))
        add_notice(notices, "waiting for jobs in %s; Ctrl-C stops", invocation->words[0]);
    else if (standing && consumer->cut_off && has_room_for_notices(consumer))
        add_notice(notices, "connected to %s again", invocation->server);
    else if (!standing && !consumer->cut_off && has_room_for_notices(consumer))
        add_notice(notices, "%s; trying again", reply->message);
    consumer->subscribed_once |= standing;
    consumer->cut_off = !standing;
}

void consumer_start(struct consumer *consumer, struct invocation *invocation, int64_t prefetch,
                    int also_signal)
{
    *consumer = (struct consumer){.invocation = invocation,
                                  .notices.fd = STDERR_FILENO,
                                  .signals = signals_open(also_signal)};
    const char *most = invocation->options[OPTION_PREFETCH];
    const char *lease = invocation->options[OPTION_LEASE];
    const struct option_spec *bounds = &option_specs[OPTION_LEASE];
    int64_t lease_us = 0;
    if ((most && !read_number("prefetch", most, 1, PREFETCH_MAX, &prefetch)) ||
        (lease && !read_duration("lease", lease, bounds->min, bounds->max, &lease_us))) {
        consumer_stop(consumer, EXIT_USAGE);
        return;
    }
    struct delayq_subscription subscription = {.queue = invocation->words[0],
                                               .prefetch = (uint32_t)prefetch,
                                               .lease_ms = (lease_us + US_PER_MS - 1) / US_PER_MS,
                                               .on_change = on_change,
                                               .context = consumer};
    enum delayq_status status = delayq_subscribe(invocation->client, &subscription);
    if (status != DELAYQ_OK)
        consumer_stop(consumer, report_unsent(invocation, status));
}

void consumer_turn(struct consumer *consumer, struct pollfd *watched, size_t count,
                   int64_t timeout_us)
{
    struct delayq_wait wait = delayq_wait_for(consumer->invocation->client);
    watched[WATCH_SERVER] = pollfd_of(wait);
    watched[WATCH_SIGNALS] = (struct pollfd){.fd = consumer->signals, .events = POLLIN};
    watched[WATCH_NOTICES] = writer_watch(&consumer->notices);
    if (wait.timeout_ms >= 0 && (timeout_us < 0 || wait.timeout_ms * US_PER_MS < timeout_us))
        timeout_us = wait.timeout_ms * US_PER_MS;
    struct timespec timeout = {timeout_us / US_PER_S, timeout_us % US_PER_S * 1000};
    ppoll(watched, count, timeout_us < 0 ? NULL : &timeout, NULL);
    delayq_step(consumer->invocation->client);
    writer_write(&consumer->notices);
}

static void settle(struct pending_answer *pending, enum delayq_status status)
{
    if (status != DELAYQ_OK && has_room_for_notices(pending->consumer))
        add_notice(&pending->consumer->notices.waiting, "%s may be delivered again: %s",
                   pending->job,
                   status == DELAYQ_NOT_FOUND ? "its lease had ended" : delayq_status_text(status));
    free(pending);
}

static void on_answered(void *context, const struct delayq_reply *reply)
{
    settle(context, reply->status);
}

void consumer_answer(struct consumer *consumer, const struct delayq_job *job,
                     struct delayq_answer answer)
{
    size_t size = strlen(job->id) + strlen(job->queue) + sizeof " in ";
    struct pending_answer *pending = allocate(sizeof *pending + size);
    pending->consumer = consumer;
    snprintf(pending->job, size, "%s in %s", job->id, job->queue);
    enum delayq_status status =
        delayq_answer_job(consumer->invocation->client, job, &answer, on_answered, pending);
    if (status != DELAYQ_OK)
        settle(pending, status);
}

enum exit_code consumer_finish(struct consumer *consumer)
{
    consumer_stop(consumer, EXIT_DONE);
    while (delayq_pending(consumer->invocation->client))
        delayq_poll(consumer->invocation->client, -1);
    struct text notices = contents_of(&consumer->notices.waiting);
    fwrite(notices.data, 1, notices.size, stderr);
    buffer_deinit(&consumer->notices.waiting);
    close(consumer->signals);
    return consumer->code;
}
