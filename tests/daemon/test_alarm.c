#include "daemon/io/alarm.h"
#include "daemon/machine/machine.h"
#include "tests/support/suite.h"

START_TEST(it_keeps_the_loop_awake_only_for_the_time_that_it_went_off_for)
{
    struct event_base *base = event_base_new();
    struct alarm alarm;
    ck_assert(alarm_init(&alarm, base));
    int64_t most_lead_us = 0;
    for (int round = 0; round < 100; round++) {
        int64_t due = machine_read_clocks().uptime_us + 300;
        ck_assert(alarm_set(&alarm, due));
        while (alarm.set_for_us != INT64_MAX)
            event_base_loop(base, EVLOOP_ONCE);
        ck_assert_int_le(due - machine_read_clocks().uptime_us, 50);
        ck_assert(!alarm_set(&alarm, due));
        ck_assert(alarm_set(&alarm, INT64_MAX));
        if (most_lead_us < alarm.lead_us)
            most_lead_us = alarm.lead_us;
    }
    ck_assert(most_lead_us > 0 && most_lead_us <= 50);
    alarm_deinit(&alarm);
    event_base_free(base);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, it_keeps_the_loop_awake_only_for_the_time_that_it_went_off_for);
}
