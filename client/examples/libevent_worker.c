/* A worker inside a libevent loop: it prints each job of a queue and acknowledges it.
 *
 *     cc libevent_worker.c $(pkg-config --cflags --libs delayq libevent_core) -o worker
 *     ./worker QUEUE
 */
#include <delayq.h>

#include <event2/event.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct worker {
    struct event_base *base;
    struct event *wakeup;
    struct delayq *client;
};

static void on_wakeup(evutil_socket_t fd, short events, void *context);

/* The event is not persistent, so it is out of the loop whenever a step may change the socket. */
static void watch(struct worker *worker)
{
    struct delayq_wait wait = delayq_wait_for(worker->client);
    int events = (wait.readable ? EV_READ : 0) | (wait.writable ? EV_WRITE : 0);
    struct timeval timeout = {wait.timeout_ms / 1000, wait.timeout_ms % 1000 * 1000L};
    event_del(worker->wakeup);
    event_assign(worker->wakeup, worker->base, wait.fd, (short)events, on_wakeup, worker);
    event_add(worker->wakeup, wait.timeout_ms < 0 ? NULL : &timeout);
}

static void on_wakeup(evutil_socket_t fd, short events, void *context)
{
    (void)fd, (void)events;
    struct worker *worker = context;
    delayq_step(worker->client);
    for (const struct delayq_job *job; (job = delayq_take(worker->client));) {
        /* Slow work would be started here and answered later: the lease is renewed meanwhile. */
        fwrite(job->payload, 1, job->payload_size, stdout);
        putchar('\n');
        struct delayq_answer answer = {.verdict = fflush(stdout) == 0 ? DELAYQ_ACK : DELAYQ_NACK};
        delayq_answer_job(worker->client, job, &answer, NULL, NULL);
    }
    watch(worker);
}

static void on_change(void *context, const struct delayq_reply *reply)
{
    struct worker *worker = context;
    fprintf(stderr, "%s\n", reply->status == DELAYQ_OK ? "subscribed" : reply->message);
    if (reply->status == DELAYQ_REFUSED)
        event_base_loopbreak(worker->base);
}

static void on_signal(evutil_socket_t number, short events, void *base)
{
    (void)number, (void)events;
    event_base_loopbreak(base);
}

int main(int count, char **arguments)
{
    /* Remove this check along with the printing above. */
    struct stat output;
    if (fstat(STDOUT_FILENO, &output) == 0 && S_ISFIFO(output.st_mode)) {
        fputs("stdout is a pipe, which loses the jobs that are not read; use: delayq sub QUEUE\n",
              stderr);
        return EXIT_FAILURE;
    }

    struct delayq_reply why;
    struct delayq_options options = {.server = getenv("DELAYQ_SERVER")};
    struct worker worker = {.client = delayq_create(&options, &why)};
    struct delayq_subscription subscription = {.queue = count > 1 ? arguments[1] : NULL,
                                               .prefetch = 10,
                                               .on_change = on_change,
                                               .context = &worker};
    if (!worker.client || delayq_subscribe(worker.client, &subscription) != DELAYQ_OK) {
        fprintf(stderr, "%s\n", worker.client ? delayq_error(worker.client) : why.message);
        delayq_destroy(worker.client);
        return EXIT_FAILURE;
    }

    worker.base = event_base_new();
    worker.wakeup = event_new(worker.base, -1, 0, on_wakeup, &worker);
    struct event *stop = evsignal_new(worker.base, SIGTERM, on_signal, worker.base);
    event_add(stop, NULL);
    watch(&worker);
    event_base_dispatch(worker.base);

    event_free(stop);
    event_free(worker.wakeup);
    event_base_free(worker.base);
    delayq_close(worker.client);
    return EXIT_SUCCESS;
}
