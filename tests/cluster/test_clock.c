#include "daemon/cluster/members/clock.h"
#include "tests/support/require.h"
#include "tests/support/suite.h"

enum { SEED = 9, SAMPLES = 20000, LEASE_US = 3000000, MINUTE_US = 60000000 };

/* True time is the cluster's steady time. Our uptime drifts from it, and the database's clock is
 * `stepped_us` ahead of it. */
static struct {
    int64_t true_us, drift_ppm, jumped_us, stepped_us, recorded_us, server;
} world = {.true_us = INT64_C(1800000000000000), .server = 1};
static struct cluster_clock cluster_clock;

static int64_t uptime_us(void)
{
    int64_t elapsed = world.true_us - INT64_C(1799999000000000);
    return elapsed + elapsed * world.drift_ppm / 1000000 + world.jumped_us;
}

/* As the heartbeat does. Returns the step that it found. */
static int64_t take_sample(int64_t there_us, int64_t back_us)
{
    struct clock_sample sample = {
        .asked_us = uptime_us(), .steps_us = world.recorded_us, .server = world.server};
    world.true_us += there_us;
    sample.wall_us = world.true_us + world.stepped_us;
    world.true_us += back_us;
    sample.answered_us = uptime_us();
    int64_t step_us = clock_find_step(&cluster_clock, &sample, LEASE_US);
    sample.steps_us = world.recorded_us += step_us;
    clock_adopt(&cluster_clock, &sample);
    return step_us;
}

static struct reading read_now(void)
{
    return clock_read(&cluster_clock, uptime_us(), (struct reading){0});
}

START_TEST(true_time_stays_within_tight_bounds_that_never_go_back)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    world.drift_ppm = _i ? 400 : -400;
    struct reading reading = {0};
    for (int sample = 0; sample < SAMPLES; sample++) {
        int32_t slowest_us = sample % 5 ? 200000 : 200;
        ck_assert_int_eq(take_sample(g_rand_int_range(random, 1, slowest_us),
                                     g_rand_int_range(random, 1, slowest_us)),
                         0);
        for (int look = 0; look < 3; look++) {
            struct reading before = reading;
            reading = clock_read(&cluster_clock, uptime_us(), before);
            int64_t latest_us = reading.uptime_us + reading.doubt_us;
            require(reading.uptime_us <= world.true_us && world.true_us <= latest_us,
                    "true time is outside the bounds at sample %d", sample);
            require(reading.uptime_us >= before.uptime_us &&
                        latest_us >= before.uptime_us + before.doubt_us,
                    "a bound went back at sample %d", sample);
            require(reading.doubt_us < 5000, "a slow answer has widened the bounds");
            int64_t due_us = reading.uptime_us + g_rand_int_range(random, 1, 1000000);
            require(clock_read(&cluster_clock, clock_uptime_at(&cluster_clock, due_us), reading)
                            .uptime_us >= due_us,
                    "a wake-up comes before its time");
            world.true_us += g_rand_int_range(random, 0, 80000);
        }
    }
}
END_TEST

START_TEST(a_step_of_the_database_moves_only_the_wall_clock)
{
    take_sample(100, 100);
    bool is_failover = _i & 2;
    world.true_us += is_failover ? 10 * LEASE_US : 1000;
    world.server += is_failover;
    world.stepped_us = _i & 1 ? MINUTE_US : -MINUTE_US;
    ck_assert_int_ne(take_sample(100, 100), 0);
    struct reading reading = read_now();
    ck_assert_int_le(reading.uptime_us, world.true_us);
    ck_assert_int_gt(reading.uptime_us, world.true_us - 20000);
    ck_assert_int_le(reading.wall_us, world.true_us + world.stepped_us);
    ck_assert_int_gt(reading.wall_us, world.true_us + world.stepped_us - 1000);
    ck_assert_uint_eq(cluster_clock.era, 0);
}
END_TEST

START_TEST(a_jump_of_our_own_clock_is_not_blamed_on_the_database)
{
    take_sample(100, 100);
    world.jumped_us = MINUTE_US;
    ck_assert_int_eq(take_sample(100, 100), 0);
    ck_assert_int_le(read_now().uptime_us, world.true_us);
    ck_assert_uint_eq(cluster_clock.era, 1);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, true_time_stays_within_tight_bounds_that_never_go_back, 0, 2);
    tcase_add_loop_test(tests, a_step_of_the_database_moves_only_the_wall_clock, 0, 4);
    tcase_add_test(tests, a_jump_of_our_own_clock_is_not_blamed_on_the_database);
}
