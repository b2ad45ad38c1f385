#include "daemon/webhook/worker.h"

#include "daemon/webhook/lane.h"
#include "protocol/limits.h"

#include <errno.h>
#include <glib.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/epoll.h>

struct worker {
    /* For the loop's thread. */
    struct transfer_list unflushed;
    pthread_t thread;
    bool has_thread;

    /* For both. */
    struct mailbox inbox, *outbox;
    atomic_bool must_stop;

    /* For the worker's thread. */
    const struct targets *targets;
    long wire_connections_max;
    struct poller poller;
    struct transfer_list finished;
    struct lane *lanes[]; /* one for each target, made at its first call */
};

static void start(struct worker *worker, struct transfer *transfer)
{
    const struct target *target = transfer->target;
    struct lane **lane = &worker->lanes[target - worker->targets->items];
    if (!*lane)
        *lane =
            lane_create(target, target->url ? target->concurrency : worker->wire_connections_max,
                        &worker->poller, &worker->finished);
    if (*lane) {
        lane_add(*lane, transfer);
    } else {
        transfer_fail(transfer, "Out of memory");
        transfer_list_push(&worker->finished, transfer);
    }
}

static void handle_ready(void *context, void *owner, int fd, uint32_t events)
{
    struct worker *worker = context;
    if (fd != worker->inbox.fd) {
        lane_socket_ready(owner, fd, events);
        return;
    }
    struct transfer_list transfers = mailbox_take(&worker->inbox);
    for (struct transfer *transfer; (transfer = transfer_list_pop(&transfers));)
        start(worker, transfer);
}

/* Gives the timeout for the next wait. */
static int advance_lanes(struct worker *worker)
{
    int64_t now_us = g_get_monotonic_time();
    int64_t next_us = INT64_MAX;
    for (size_t i = 0; i < worker->targets->count; i++) {
        int64_t deadline_us = worker->lanes[i] ? lane_advance(worker->lanes[i], now_us) : INT64_MAX;
        next_us = MIN(next_us, deadline_us);
    }
    if (next_us == INT64_MAX)
        return -1;
    return (int)CLAMP((next_us - now_us + US_PER_MS - 1) / US_PER_MS, 0, INT_MAX);
}

static void *run(void *context)
{
    struct worker *worker = context;
    for (int timeout_ms = -1; !atomic_load(&worker->must_stop);) {
        poller_wait(&worker->poller, timeout_ms, handle_ready, worker);
        mailbox_post(worker->outbox, &worker->finished);
        timeout_ms = advance_lanes(worker);
        mailbox_post(worker->outbox, &worker->finished);
    }
    return NULL;
}

/* Signals are for the loop's thread, and libcurl's resolver threads inherit this mask. */
static bool start_thread(struct worker *worker)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&worker->thread, NULL, run, worker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    worker->has_thread = failure == 0;
    if (worker->has_thread)
        pthread_setname_np(worker->thread, "webhook");
    errno = failure;
    return worker->has_thread;
}

struct worker *worker_create(const struct targets *targets, long wire_connections_max,
                             struct mailbox *outbox)
{
    struct worker *worker = calloc(1, sizeof *worker + targets->count * sizeof(struct lane *));
    if (!worker)
        return NULL;
    worker->outbox = outbox;
    worker->targets = targets;
    worker->wire_connections_max = wire_connections_max;
    bool has_inbox = mailbox_init(&worker->inbox);
    if (poller_init(&worker->poller) && has_inbox &&
        poller_watch(&worker->poller, worker->inbox.fd, EPOLLIN, worker) && start_thread(worker))
        return worker;
    int failure = errno;
    worker_destroy(worker);
    errno = failure;
    return NULL;
}

void worker_destroy(struct worker *worker)
{
    if (worker->has_thread) {
        atomic_store(&worker->must_stop, true);
        mailbox_ring(&worker->inbox);
        pthread_join(worker->thread, NULL);
    }
    for (size_t i = 0; i < worker->targets->count; i++)
        if (worker->lanes[i])
            lane_destroy(worker->lanes[i]);
    poller_deinit(&worker->poller);
    mailbox_deinit(&worker->inbox);
    transfer_list_deinit(&worker->unflushed);
    free(worker);
}

void worker_add(struct worker *worker, struct transfer *transfer)
{
    transfer_list_push(&worker->unflushed, transfer);
}

void worker_flush(struct worker *worker)
{
    mailbox_post(&worker->inbox, &worker->unflushed);
}
