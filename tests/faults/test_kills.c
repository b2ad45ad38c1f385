/* kill -9 at random moments, under load with webhooks and compaction. */
#include "tests/faults/launch.h"
#include "tests/faults/traffic.h"
#include "tests/support/dice.h"

#include <stdio.h>

enum { KILLS = 10, STEPS_MAX = 60, CHURN_BYTES = 32 * 1024, KILL_S_MAX = 30 };

static long kills;

START_TEST(no_task_is_lost_early_overtaken_or_delivered_once_cancelled)
{
    struct dice dice = dice_seeded(1);
    traffic_begin(NULL);
    for (long round = 0; round < kills; round++) {
        for (long steps = 1 + dice_below(&dice, STEPS_MAX); steps; steps--) {
            traffic_churn(CHURN_BYTES);
            traffic_step(4, dice_below(&dice, 2 * US_PER_MS));
        }
        traffic_crash();
    }
    struct traffic_totals totals = traffic_end();
    printf("%ld kills: %ld jobs accepted, %ld deliveries (%ld webhooks, %ld checked for order), "
           "%ld cancelled in time, %ld commands cut off\n",
           kills, totals.accepted, totals.deliveries, totals.webhooks, totals.ordered,
           totals.cancelled_in_time, totals.cut_off);
    ck_assert(totals.webhooks && totals.ordered && totals.cancelled_in_time && totals.cut_off);
}
END_TEST

void add_tests(TCase *tests)
{
    kills = run_length("DELAYQ_TEST_KILLS", KILLS);
    tcase_set_timeout(tests, (double)kills * KILL_S_MAX);
    tcase_add_test(tests, no_task_is_lost_early_overtaken_or_delivered_once_cancelled);
}
