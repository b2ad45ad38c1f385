/* A long, paced, mixed load. Memory, descriptors and disk must be no higher in the last quarter of
 * the run than in the second. */
#include "tests/faults/launch.h"
#include "tests/faults/traffic.h"

#include <stdio.h>

enum {
    SECONDS = 20 * 60,
    QUARTERS = 4,
    STEP_US = 25000,
    CHURN_BYTES = 24 * 1024,
    SLACK_MEMORY_BYTES = 2 * MEBIBYTE,
    /* A look each second may miss the segment that compaction reads, and the batches at their
       largest. */
    SLACK_BRIEF_BYTES = 16 * MEBIBYTE,
    /* Segments come and go whole, and so do kept-alive connections. */
    SLACK_DESCRIPTORS = 8,
    SLACK_DISK_BYTES = 8 * MEBIBYTE,
};

struct usage {
    long least_memory, memory, descriptors, disk; /* all but the first are the most */
};

static long seconds;

/* A client that comes, uses a queue of its own, and goes with a job in hand. */
static void visit(long number)
{
    struct wire *visitor = wire_open(server.port);
    wire_ask(visitor, "OK *", "PUT visit%ld id=a cron=@daily tz=Asia/Tokyo now x", number);
    wire_ask(visitor, "OK *", "MOVE visit%ld a now", number);
    wire_ask(visitor, "OK", "SUB visit%ld*", number);
    wire_job(visitor);
    wire_ask(visitor, "OK *", "LIST keepers");
    wire_ask(visitor, "ERR *", "PUT visit%ld 30 x", number);
    wire_close(visitor);
    ask("OK 1", "PURGE visit%ld", number);
    ask("OK *", "PUT expiring expires=1s now x");
}

static struct usage run_quarter(void)
{
    static long visits;
    struct usage usage = {.least_memory = LONG_MAX};
    for (long second = 0; second < seconds / QUARTERS; second++) {
        int64_t end_us = steady_now_us() + US_PER_S;
        visit(visits++);
        while (steady_now_us() < end_us) {
            traffic_churn(CHURN_BYTES);
            traffic_step(4, STEP_US);
        }
        long memory = daemon_anonymous_bytes(), descriptors = daemon_descriptors();
        long disk = member_number(wire_json(producer, "STATS"), "journal_bytes");
        usage = (struct usage){MIN(usage.least_memory, memory), MAX(usage.memory, memory),
                               MAX(usage.descriptors, descriptors), MAX(usage.disk, disk)};
    }
    printf("%ld to %ld KiB of memory; at most %ld descriptors and %ld MiB of journal\n",
           usage.least_memory / 1024, usage.memory / 1024, usage.descriptors,
           usage.disk / MEBIBYTE);
    fflush(stdout);
    return usage;
}

START_TEST(nothing_grows)
{
    launch_release_through("");
    /* By default, history's open chunk would take the whole run to reach its 8 MiB. */
    traffic_begin(STRINGS("--history-size", "1MiB"));
    struct usage usage[QUARTERS];
    for (int quarter = 0; quarter < QUARTERS; quarter++)
        usage[quarter] = run_quarter();
    struct traffic_totals totals = traffic_end();
    printf("%ld s: %ld jobs accepted, %ld deliveries (%ld webhooks)\n", seconds, totals.accepted,
           totals.deliveries, totals.webhooks);
    struct usage second = usage[1], last = usage[QUARTERS - 1];
    ck_assert_int_le(last.least_memory, second.least_memory + SLACK_MEMORY_BYTES);
    ck_assert_int_le(last.memory, second.memory + SLACK_BRIEF_BYTES);
    ck_assert_int_le(last.descriptors, second.descriptors + SLACK_DESCRIPTORS);
    ck_assert_int_le(last.disk, second.disk + SLACK_DISK_BYTES);
}
END_TEST

void add_tests(TCase *tests)
{
    seconds = run_length("DELAYQ_TEST_SECONDS", SECONDS);
    tcase_set_timeout(tests, 2 * (double)seconds + 60);
    tcase_add_test(tests, nothing_grows);
}
