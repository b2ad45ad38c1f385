#include "daemon/io/standby.h"

#include "daemon/machine/machine.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

struct standby {
    void (*turn_loop)(void *context);
    void *context;
    pthread_mutex_t loop; /* held by the thread that is in the loop */
    atomic_bool is_needed, must_end;
    int timer_fd, hand_back_fd;
    int64_t timer_set_for_us, last_took_us;
    struct event *hand_back;
    pthread_t thread;
    bool has_thread;
};

static void *stand_by(void *argument)
{
    struct standby *standby = argument;
    while (!standby->must_end) {
        uint64_t expirations = 0;
        if (read(standby->timer_fd, &expirations, sizeof expirations) < 0 ||
            pthread_mutex_trylock(&standby->loop) != 0)
            continue;
        while (standby->is_needed)
            standby->turn_loop(standby->context);
        pthread_mutex_unlock(&standby->loop);
    }
    return NULL;
}

static void on_hand_back(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    (void)context;
    eventfd_t count = 0;
    eventfd_read(fd, &count);
}

static void wake_in(const struct standby *standby, int64_t after_us)
{
    struct itimerspec when = {.it_value = {after_us / US_PER_S, after_us % US_PER_S * 1000}};
    timerfd_settime(standby->timer_fd, 0, &when, NULL);
}

void standby_run_task(struct standby *standby, const struct blocking_task *task)
{
    standby->is_needed = true;
    pthread_mutex_unlock(&standby->loop);
    /* Setting the timer can cost a tenth of a sync. So it is never called off, and is moved on only
     * when this task might run into it. A standby that comes for nothing finds the loop taken. */
    int64_t began = machine_read_clocks().uptime_us;
    if (standby->timer_set_for_us <= began + 2 * standby->last_took_us) {
        standby->timer_set_for_us = began + BLOCKING_US_MAX;
        wake_in(standby, BLOCKING_US_MAX);
    }
    task->run(task->context);
    standby->last_took_us = machine_read_clocks().uptime_us - began;
    standby->is_needed = false;
    if (pthread_mutex_trylock(&standby->loop) != 0) {
        eventfd_write(standby->hand_back_fd, 1);
        pthread_mutex_lock(&standby->loop);
    }
}

struct standby *standby_create(struct event_base *base, void (*turn_loop)(void *context),
                               void *context)
{
    struct standby *standby = malloc(sizeof *standby);
    if (!standby)
        return NULL;
    *standby = (struct standby){
        .turn_loop = turn_loop,
        .context = context,
        .loop = PTHREAD_MUTEX_INITIALIZER,
        .timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
        .hand_back_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
    };
    pthread_mutex_lock(&standby->loop);
    if (standby->timer_fd >= 0 && standby->hand_back_fd >= 0)
        standby->hand_back =
            event_new(base, standby->hand_back_fd, EV_READ | EV_PERSIST, on_hand_back, NULL);
    int error = standby->hand_back && event_add(standby->hand_back, NULL) == 0
                    ? pthread_create(&standby->thread, NULL, stand_by, standby)
                    : EMFILE;
    standby->has_thread = !error;
    if (!error)
        return standby;
    standby_destroy(standby);
    errno = error;
    return NULL;
}

void standby_destroy(struct standby *standby)
{
    if (!standby)
        return;
    if (standby->has_thread) {
        standby->must_end = true;
        wake_in(standby, 1);
        pthread_join(standby->thread, NULL);
    }
    pthread_mutex_unlock(&standby->loop);
    if (standby->hand_back)
        event_free(standby->hand_back);
    if (standby->timer_fd >= 0)
        close(standby->timer_fd);
    if (standby->hand_back_fd >= 0)
        close(standby->hand_back_fd);
    free(standby);
}
