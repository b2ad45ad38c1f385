#include "daemon/core/schedule.h"
#include "protocol/limits.h"
#include "tests/support/dice.h"
#include "tests/support/require.h"
#include "tests/support/suite.h"

enum { TIMERS = 300, STEPS = 20000 };
#define START_US (INT64_C(1800000000) * US_PER_S)

static struct memory memory;
static struct schedule schedule = {.memory = &memory};
static struct timer timers[TIMERS];
static int64_t times[TIMERS]; /* 0 while it is not set */
static int64_t now = START_US;
static int fired;

static int64_t earliest(void)
{
    int64_t first = INT64_MAX;
    for (int at = 0; at < TIMERS; at++)
        if (times[at] && times[at] < first)
            first = times[at];
    return first;
}

static void fire(void *context, struct timer *timer)
{
    (void)context;
    int64_t *time = &times[timer - timers];
    require(*time && *time <= now, "a timer fired early, or when it was not set");
    require(*time == earliest(), "a timer fired out of order");
    *time = 0;
    fired++;
}

static void set(long at, int64_t time)
{
    timers[at].fire = fire;
    schedule_set(&schedule, &timers[at], time);
    times[at] = time == INT64_MAX ? 0 : time;
}

START_TEST(timers_fire_in_order_and_on_time_whatever_the_clock_does)
{
    struct dice dice = dice_seeded(3);
    for (int step = 0; step < STEPS; step++) {
        int64_t span = dice_below(&dice, 1L << dice_below(&dice, 46));
        switch (dice_below(&dice, 8)) {
        case 0:
            set(dice_below(&dice, TIMERS), INT64_MAX);
            break;
        case 1:
            now += step % 5 ? span / 64 : -span / 64;
            break;
        case 2:
            while (schedule_next(&schedule) <= now)
                schedule_advance(&schedule, now, 3, NULL);
            require(earliest() > now, "a timer that is due has not fired");
            break;
        case 3:
            schedule_advance(&schedule, now, 2, NULL);
            break;
        default:
            set(dice_below(&dice, TIMERS), now + span - 1000);
        }
        require(schedule_next(&schedule) <= earliest(), "it would sleep past a timer");
    }
    ck_assert_int_gt(fired, STEPS / 10);
    schedule_deinit(&schedule);
}

START_TEST(a_timer_a_year_ahead_takes_a_handful_of_wake_ups)
{
    set(0, now + INT64_C(365) * 86400 * US_PER_S);
    int64_t due = times[0];
    for (int wake_ups = 0; !fired; wake_ups++) {
        ck_assert_int_le(wake_ups, WHEEL_LEVELS);
        now = schedule_next(&schedule);
        schedule_advance(&schedule, now, 10, NULL);
    }
    ck_assert_int_eq(now, due);
    ck_assert_int_eq(schedule_next(&schedule), INT64_MAX);
    schedule_deinit(&schedule);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, timers_fire_in_order_and_on_time_whatever_the_clock_does);
    tcase_add_test(tests, a_timer_a_year_ahead_takes_a_handful_of_wake_ups);
}
