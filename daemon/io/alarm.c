#include "daemon/io/alarm.h"

#include "daemon/machine/machine.h"
#include "protocol/limits.h"

#include <sys/param.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* The timer is set early by the time that a wake-up takes, which makes the median job a fifth less
 * late. These steps settle where three wake-ups in four are in time. */
enum { LEAD_US_MAX = 50, LEAD_RISE_US = 3, LEAD_FALL_US = 1 };

static void went_off(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct alarm *alarm = context;
    int64_t now = machine_read_clocks().uptime_us;
    alarm->awake_for_us = MIN(alarm->set_for_us, now + LEAD_US_MAX);
    alarm->lead_us = now - alarm->goes_off_us > alarm->lead_us
                         ? MIN(alarm->lead_us + LEAD_RISE_US, LEAD_US_MAX)
                         : MAX(alarm->lead_us - LEAD_FALL_US, 0);
    alarm->set_for_us = INT64_MAX;
}

static void watch_for_step(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    (void)context;
    struct itimerspec never = {.it_value.tv_sec = INT64_MAX / US_PER_S / 1000};
    timerfd_settime(fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &never, NULL);
}

/* Edge-triggered, so that neither timer has to be read. */
static struct event *add_timer(struct alarm *alarm, struct event_base *base, clockid_t clock,
                               event_callback_fn callback)
{
    int fd = timerfd_create(clock, TFD_CLOEXEC | TFD_NONBLOCK);
    struct event *event =
        fd < 0 ? NULL : event_new(base, fd, EV_READ | EV_PERSIST | EV_ET, callback, alarm);
    if (event)
        event_add(event, NULL);
    else if (fd >= 0)
        close(fd);
    return event;
}

bool alarm_init(struct alarm *alarm, struct event_base *base)
{
    *alarm = (struct alarm){
        .due = add_timer(alarm, base, CLOCK_BOOTTIME, went_off),
        .step = add_timer(alarm, base, CLOCK_REALTIME, watch_for_step),
        .set_for_us = INT64_MAX,
    };
    if (!alarm->due || !alarm->step)
        return false;
    watch_for_step(event_get_fd(alarm->step), 0, alarm);
    return true;
}

static void remove_timer(struct event *event)
{
    if (!event)
        return;
    int fd = event_get_fd(event);
    event_free(event);
    close(fd);
}

void alarm_deinit(struct alarm *alarm)
{
    remove_timer(alarm->due);
    remove_timer(alarm->step);
}

bool alarm_set(struct alarm *alarm, int64_t uptime_us)
{
    if (uptime_us <= alarm->awake_for_us)
        return false;
    /* Going off once for nothing is cheaper than moving the timer back at every turn. */
    if (uptime_us >= alarm->set_for_us)
        return true;
    alarm->set_for_us = uptime_us;
    int64_t at = alarm->goes_off_us = MAX(uptime_us - alarm->lead_us, 1);
    struct itimerspec when = {.it_value = {at / US_PER_S, at % US_PER_S * 1000}};
    timerfd_settime(event_get_fd(alarm->due), TFD_TIMER_ABSTIME, &when, NULL);
    return true;
}
