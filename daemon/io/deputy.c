#include "daemon/io/deputy.h"

#include "daemon/machine/machine.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

struct deputy {
    void (*turn_loop)(void *context);
    void *context;
    pthread_mutex_t loop; /* held by the thread that is in the loop */
    atomic_bool is_needed, is_dismissed;
    int timer_fd, recall_fd;
    int64_t called_for_us, last_took_us;
    struct event *recall;
    pthread_t thread;
    bool has_thread;
};

static void *stand_by(void *argument)
{
    struct deputy *deputy = argument;
    while (!deputy->is_dismissed) {
        uint64_t expirations = 0;
        if (read(deputy->timer_fd, &expirations, sizeof expirations) < 0 ||
            pthread_mutex_trylock(&deputy->loop) != 0)
            continue;
        while (deputy->is_needed)
            deputy->turn_loop(deputy->context);
        pthread_mutex_unlock(&deputy->loop);
    }
    return NULL;
}

static void on_recall(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    (void)context;
    eventfd_t count = 0;
    eventfd_read(fd, &count);
}

static void call_in(const struct deputy *deputy, int64_t after_us)
{
    struct itimerspec when = {.it_value = {after_us / US_PER_S, after_us % US_PER_S * 1000}};
    timerfd_settime(deputy->timer_fd, 0, &when, NULL);
}

void deputy_cover(struct deputy *deputy, const struct loop_errand *errand)
{
    deputy->is_needed = true;
    pthread_mutex_unlock(&deputy->loop);
    /* Setting the timer can cost a tenth of a sync. So it is never called off, and is moved on only
     * when this errand might run into it. A deputy that comes for nothing finds the loop taken. */
    int64_t began = machine_read_clocks().uptime_us;
    if (deputy->called_for_us <= began + 2 * deputy->last_took_us) {
        deputy->called_for_us = began + ERRAND_US_MAX;
        call_in(deputy, ERRAND_US_MAX);
    }
    errand->run(errand->context);
    deputy->last_took_us = machine_read_clocks().uptime_us - began;
    deputy->is_needed = false;
    if (pthread_mutex_trylock(&deputy->loop) != 0) {
        eventfd_write(deputy->recall_fd, 1);
        pthread_mutex_lock(&deputy->loop);
    }
}

struct deputy *deputy_create(struct event_base *base, void (*turn_loop)(void *context),
                             void *context)
{
    struct deputy *deputy = malloc(sizeof *deputy);
    if (!deputy)
        return NULL;
    *deputy = (struct deputy){
        .turn_loop = turn_loop,
        .context = context,
        .loop = PTHREAD_MUTEX_INITIALIZER,
        .timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
        .recall_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
    };
    pthread_mutex_lock(&deputy->loop);
    if (deputy->timer_fd >= 0 && deputy->recall_fd >= 0)
        deputy->recall = event_new(base, deputy->recall_fd, EV_READ | EV_PERSIST, on_recall, NULL);
    int error = deputy->recall && event_add(deputy->recall, NULL) == 0
                    ? pthread_create(&deputy->thread, NULL, stand_by, deputy)
                    : EMFILE;
    deputy->has_thread = !error;
    if (!error)
        return deputy;
    deputy_destroy(deputy);
    errno = error;
    return NULL;
}

void deputy_destroy(struct deputy *deputy)
{
    if (!deputy)
        return;
    if (deputy->has_thread) {
        deputy->is_dismissed = true;
        call_in(deputy, 1);
        pthread_join(deputy->thread, NULL);
    }
    pthread_mutex_unlock(&deputy->loop);
    if (deputy->recall)
        event_free(deputy->recall);
    if (deputy->timer_fd >= 0)
        close(deputy->timer_fd);
    if (deputy->recall_fd >= 0)
        close(deputy->recall_fd);
    free(deputy);
}
