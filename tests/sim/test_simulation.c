/* Runs DELAYQ_SIM_SEEDS seeds from DELAYQ_SIM_SEED on; DELAYQ_SIM_TRACE tells all that happens. */

#include "tests/sim/simulation.h"
#include "tests/sim/world.h"
#include "tests/support/suite.h"

#include <sanitizer/asan_interface.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum { USUAL_SEEDS = 30, TIMEOUT_S = 300 };

static uint64_t setting(const char *name, uint64_t otherwise)
{
    const char *value = getenv(name);
    return value ? strtoull(value, NULL, 10) : otherwise;
}

void __asan_on_error(void)
{
    world_name_seed();
}

static void name_seed_at_abort(int number)
{
    world_name_seed(); // NOLINT(bugprone-signal-handler): the process is about to end
    signal(number, SIG_DFL);
}

START_TEST(the_promises_hold_whatever_happens)
{
    signal(SIGABRT, name_seed_at_abort);
    uint64_t first = setting("DELAYQ_SIM_SEED", 1 + setting("DELAYQ_TEST_SEED", 0));
    uint64_t count = setting("DELAYQ_SIM_SEEDS", USUAL_SEEDS);
    for (uint64_t seed = first; seed < first + count; seed++)
        simulation_run(seed, setting("DELAYQ_SIM_TRACE", 0));

    const struct totals *totals = &world_totals;
#define SHOW(count, words) printf("%llu " words, (unsigned long long)totals->count)
    SHOW(seeds, "seeds: ");
    SHOW(kills, "crashes (");
    SHOW(failed_writes, "by a failed write), ");
    SHOW(crashes_in_recovery, "more in recovery, ");
    SHOW(power_cuts, "power cuts, ");
    SHOW(stops, "stops, ");
    SHOW(commands, "commands, ");
    SHOW(deliveries, "deliveries, ");
    SHOW(audits, "listings compared, ");
    SHOW(events_compared, "events compared, ");
    SHOW(notices, "notices, ");
    SHOW(batches_abridged, "batches replayed from summaries, ");
    SHOW(segments_dropped, "segments compacted\n");
    fflush(stdout);
    if (count >= USUAL_SEEDS)
        ck_assert(totals->kills && totals->failed_writes && totals->crashes_in_recovery &&
                  totals->stops && totals->deliveries && totals->audits &&
                  totals->segments_dropped && totals->batches_abridged && totals->events_compared &&
                  totals->notices);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_set_timeout(tests, TIMEOUT_S);
    tcase_add_test(tests, the_promises_hold_whatever_happens);
}
