#include "daemon/webhook/worker.h"

#include "daemon/webhook/multi.h"

#include <errno.h>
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
    atomic_size_t idle_max;

    /* For the worker's thread. */
    struct poller poller;
    struct multi *multi;
    struct transfer_list finished;
};

static void handle_ready(void *context, void *owner, int fd, uint32_t events)
{
    struct worker *worker = context;
    if (fd != worker->inbox.fd) {
        multi_socket_ready(owner, fd, events);
        return;
    }
    multi_limit_idle(worker->multi, atomic_load(&worker->idle_max));
    struct transfer_list transfers = mailbox_take(&worker->inbox);
    for (struct transfer *transfer; (transfer = transfer_list_pop(&transfers));)
        multi_add(worker->multi, transfer);
}

static void *run(void *context)
{
    struct worker *worker = context;
    for (int timeout_ms = -1; !atomic_load(&worker->must_stop);) {
        poller_wait(&worker->poller, timeout_ms, handle_ready, worker);
        mailbox_post(worker->outbox, &worker->finished);
        timeout_ms = multi_advance(worker->multi);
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

struct worker *worker_create(struct mailbox *outbox)
{
    struct worker *worker = calloc(1, sizeof *worker);
    if (!worker)
        return NULL;
    worker->outbox = outbox;
    bool has_inbox = mailbox_init(&worker->inbox);
    if (poller_init(&worker->poller) && has_inbox &&
        (worker->multi = multi_create(&worker->poller, &worker->finished)) &&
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
        mailbox_notify(&worker->inbox);
        pthread_join(worker->thread, NULL);
    }
    multi_destroy(worker->multi);
    poller_deinit(&worker->poller);
    mailbox_deinit(&worker->inbox);
    transfer_list_deinit(&worker->unflushed);
    free(worker);
}

void worker_limit_idle(struct worker *worker, size_t count_max)
{
    atomic_store(&worker->idle_max, count_max);
}

void worker_add(struct worker *worker, struct transfer *transfer)
{
    transfer_list_push(&worker->unflushed, transfer);
}

void worker_flush(struct worker *worker)
{
    mailbox_post(&worker->inbox, &worker->unflushed);
}
