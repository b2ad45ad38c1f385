#include "client/lib/client.h"
#include "client/lib/decode.h"
#include "client/lib/system.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Only the I/O thread steps the client. Others queue commands under the lock, and wake it. */
struct delayq_subscriber {
    pthread_mutex_t lock;
    pthread_cond_t job_came, reply_came;
    pthread_t io_thread;
    int wakeup;
    struct delayq *client;
    struct delayq_subscription asked; /* for its handler */
    struct delayq_reply standing; /* the last news of the subscription; DELAYQ_BUSY before any */
    bool stopped, closing;
};

struct waiter {
    struct delayq_subscriber *subscriber;
    struct delayq_reply *reply; /* DELAYQ_BUSY until it has come */
};

static void on_change(void *context, const struct delayq_reply *reply)
{
    struct delayq_subscriber *subscriber = context;
    bool opening = subscriber->standing.status == DELAYQ_BUSY;
    reply_copy(&subscriber->standing, reply);
    if (opening && reply->status != DELAYQ_OK)
        return;
    if (subscriber->asked.on_change)
        subscriber->asked.on_change(subscriber->asked.context, reply);
    pthread_cond_broadcast(&subscriber->job_came);
}

static void *keep(void *context)
{
    struct delayq_subscriber *subscriber = context;
    pthread_mutex_lock(&subscriber->lock);
    while (!subscriber->closing) {
        delayq_step(subscriber->client);
        if (!TAILQ_EMPTY(&subscriber->client->leases.arrived))
            pthread_cond_broadcast(&subscriber->job_came);
        struct delayq_wait wait = delayq_wait_for(subscriber->client);
        pthread_mutex_unlock(&subscriber->lock);

        struct pollfd watched[] = {{.fd = subscriber->wakeup, .events = POLLIN}, pollfd_of(wait)};
        if (poll(watched, 2, wait.timeout_ms) > 0 && watched[0].revents)
            eventfd_read(subscriber->wakeup, &(eventfd_t){0});
        pthread_mutex_lock(&subscriber->lock);
    }
    pthread_mutex_unlock(&subscriber->lock);
    return NULL;
}

static bool subscribe(struct delayq_subscriber *subscriber, struct delayq_reply *why)
{
    struct delayq_subscription subscription = subscriber->asked;
    subscription.on_change = on_change;
    subscription.context = subscriber;
    enum delayq_status status = delayq_subscribe(subscriber->client, &subscription);
    if (status != DELAYQ_OK) {
        client_explain(subscriber->client, status, why);
        return false;
    }
    while (subscriber->standing.status == DELAYQ_BUSY)
        delayq_poll(subscriber->client, -1);
    reply_copy(why, &subscriber->standing);
    return why->status == DELAYQ_OK;
}

static bool start_io_thread(struct delayq_subscriber *subscriber, struct delayq_reply *why)
{
    subscriber->wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (subscriber->wakeup >= 0 && thread_start(&subscriber->io_thread, keep, subscriber) == 0)
        return true;
    reply_set(why, DELAYQ_NO_MEMORY, "out of threads or file descriptors");
    return false;
}

static void destroy(struct delayq_subscriber *subscriber)
{
    delayq_close(subscriber->client);
    if (subscriber->wakeup >= 0)
        close(subscriber->wakeup);
    pthread_cond_destroy(&subscriber->job_came);
    pthread_cond_destroy(&subscriber->reply_came);
    pthread_mutex_destroy(&subscriber->lock);
    free(subscriber);
}

struct delayq_subscriber *
delayq_subscriber_open_sized(const struct delayq_options *options, size_t options_size,
                             const struct delayq_subscription *subscription,
                             struct delayq_reply *why)
{
    struct delayq_reply unwanted;
    why = why ? why : &unwanted;
    struct delayq_subscriber *subscriber = malloc(sizeof *subscriber);
    if (!subscriber) {
        reply_set(why, DELAYQ_NO_MEMORY, "out of memory");
        return NULL;
    }
    *subscriber = (struct delayq_subscriber){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .job_came = PTHREAD_COND_INITIALIZER,
        .reply_came = PTHREAD_COND_INITIALIZER,
        .wakeup = -1,
        .client = delayq_create_sized(options, options_size, why),
        .asked = *subscription,
        .standing.status = DELAYQ_BUSY,
    };
    if (subscriber->client && subscribe(subscriber, why) && start_io_thread(subscriber, why))
        return subscriber;
    destroy(subscriber);
    return NULL;
}

/* False once the deadline, in microseconds on the monotonic clock, has passed. */
static bool await_job(struct delayq_subscriber *subscriber, int64_t deadline_us)
{
    struct timespec deadline = {deadline_us / US_PER_S, deadline_us % US_PER_S * 1000};
    return pthread_cond_clockwait(&subscriber->job_came, &subscriber->lock, CLOCK_MONOTONIC,
                                  &deadline) != ETIMEDOUT;
}

enum delayq_status delayq_next(struct delayq_subscriber *subscriber, int timeout_ms,
                               const struct delayq_job **job)
{
    int64_t deadline_us =
        monotonic_us() + (timeout_ms < 0 ? DURATION_US_MAX : timeout_ms * US_PER_MS);
    enum delayq_status status;
    pthread_mutex_lock(&subscriber->lock);
    do {
        *job = delayq_take(subscriber->client);
        status = *job                                            ? DELAYQ_OK
                 : subscriber->stopped                           ? DELAYQ_STOPPED
                 : subscriber->standing.status == DELAYQ_REFUSED ? DELAYQ_REFUSED
                                                                 : DELAYQ_NO_JOB;
    } while (status == DELAYQ_NO_JOB && await_job(subscriber, deadline_us));
    pthread_mutex_unlock(&subscriber->lock);
    return status;
}

static void on_answered(void *context, const struct delayq_reply *reply)
{
    struct waiter *waiter = context;
    reply_copy(waiter->reply, reply);
    pthread_cond_broadcast(&waiter->subscriber->reply_came);
}

static enum delayq_status answer_and_wait(struct delayq_subscriber *subscriber,
                                          const struct delayq_job *job, struct delayq_answer answer,
                                          struct delayq_reply *reply)
{
    struct delayq_reply unwanted;
    struct waiter waiter = {subscriber, reply ? reply : &unwanted};
    pthread_mutex_lock(&subscriber->lock);
    enum delayq_status status =
        delayq_answer_job(subscriber->client, job, &answer, on_answered, &waiter);
    if (status == DELAYQ_OK) {
        waiter.reply->status = DELAYQ_BUSY;
        eventfd_write(subscriber->wakeup, 1);
        while (waiter.reply->status == DELAYQ_BUSY)
            pthread_cond_wait(&subscriber->reply_came, &subscriber->lock);
    } else {
        client_explain(subscriber->client, status, waiter.reply);
    }
    pthread_mutex_unlock(&subscriber->lock);
    return waiter.reply->status;
}

enum delayq_status delayq_ack(struct delayq_subscriber *subscriber, const struct delayq_job *job,
                              struct delayq_reply *reply)
{
    return answer_and_wait(subscriber, job, (struct delayq_answer){.verdict = DELAYQ_ACK}, reply);
}

enum delayq_status delayq_nack(struct delayq_subscriber *subscriber, const struct delayq_job *job,
                               const char *when, const char *reason, struct delayq_reply *reply)
{
    struct delayq_answer answer = {.verdict = DELAYQ_NACK, .when = when, .reason = reason};
    return answer_and_wait(subscriber, job, answer, reply);
}

enum delayq_status delayq_release(struct delayq_subscriber *subscriber,
                                  const struct delayq_job *job, struct delayq_reply *reply)
{
    return delayq_release_after(subscriber, job, NULL, reply);
}

enum delayq_status delayq_release_after(struct delayq_subscriber *subscriber,
                                        const struct delayq_job *job, const char *delay,
                                        struct delayq_reply *reply)
{
    struct delayq_answer answer = {.verdict = DELAYQ_RELEASE, .when = delay};
    return answer_and_wait(subscriber, job, answer, reply);
}

static void stop(struct delayq_subscriber *subscriber, bool closing)
{
    pthread_mutex_lock(&subscriber->lock);
    delayq_unsubscribe(subscriber->client, NULL);
    subscriber->stopped = true;
    subscriber->closing = closing;
    pthread_cond_broadcast(&subscriber->job_came);
    eventfd_write(subscriber->wakeup, 1);
    pthread_mutex_unlock(&subscriber->lock);
}

void delayq_subscriber_stop(struct delayq_subscriber *subscriber)
{
    stop(subscriber, false);
}

void delayq_subscriber_close(struct delayq_subscriber *subscriber)
{
    if (!subscriber)
        return;
    stop(subscriber, true);
    pthread_join(subscriber->io_thread, NULL);
    destroy(subscriber);
}
