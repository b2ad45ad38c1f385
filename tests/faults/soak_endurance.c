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
    /* Segments come and go whole, and so do kept-alive connections. */
    SLACK_RESIDENT_BYTES = 2 * MEBIBYTE,
    SLACK_DESCRIPTORS = 8,
    SLACK_DISK_BYTES = 8 * MEBIBYTE,
};

struct highs {
    long resident, descriptors, disk;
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

static struct highs run_quarter(void)
{
    static long visits;
    struct highs highs = {0};
    for (long second = 0; second < seconds / QUARTERS; second++) {
        int64_t end_us = steady_now_us() + US_PER_S;
        visit(visits++);
        while (steady_now_us() < end_us) {
            traffic_churn(CHURN_BYTES);
            traffic_step(4, STEP_US);
        }
        struct highs now = {daemon_resident_bytes(), daemon_descriptors(),
                            member_number(wire_json(producer, "STATS"), "journal_bytes")};
        highs = (struct highs){MAX(highs.resident, now.resident),
                               MAX(highs.descriptors, now.descriptors), MAX(highs.disk, now.disk)};
    }
    printf("at most %ld KiB resident, %ld descriptors, %ld MiB of journal\n", highs.resident / 1024,
           highs.descriptors, highs.disk / MEBIBYTE);
    fflush(stdout);
    return highs;
}

START_TEST(nothing_grows)
{
    launch_release_through("");
    /* By default, history's open chunk would take the whole run to reach its 8 MiB. */
    traffic_begin(STRINGS("--history-size", "1MiB"));
    struct highs highs[QUARTERS];
    for (int quarter = 0; quarter < QUARTERS; quarter++)
        highs[quarter] = run_quarter();
    struct traffic_totals totals = traffic_end();
    printf("%ld s: %ld jobs accepted, %ld deliveries (%ld webhooks)\n", seconds, totals.accepted,
           totals.deliveries, totals.webhooks);
    ck_assert_int_le(highs[QUARTERS - 1].resident, highs[1].resident + SLACK_RESIDENT_BYTES);
    ck_assert_int_le(highs[QUARTERS - 1].descriptors, highs[1].descriptors + SLACK_DESCRIPTORS);
    ck_assert_int_le(highs[QUARTERS - 1].disk, highs[1].disk + SLACK_DISK_BYTES);
}
END_TEST

void add_tests(TCase *tests)
{
    seconds = run_length("DELAYQ_TEST_SECONDS", SECONDS);
    tcase_set_timeout(tests, 2 * (double)seconds + 60);
    tcase_add_test(tests, nothing_grows);
}
