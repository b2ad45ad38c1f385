/* What an operator looks at: QUEUES with its orders and statuses, and TRENDS. Time is a test clock.
 */

#include "tests/daemon/scene.h"
#include "tests/support/scratch.h"

#include <signal.h>

static struct child tested;

static void start_with(const char *max_memory)
{
    g_autofree char *variable = g_strconcat("TMPDIR=", scratch_folder(), NULL);
    tested = child_start(STRINGS(built_program("delayqd"), "--test-clock", "--listen",
                                 "127.0.0.1:0", "--stop-grace", "0s", "--max-memory", max_memory),
                         STRINGS(variable));
    g_autofree char *log = child_await(&tested, tested.err_path, "*listening on 127.0.0.1:*\n");
    producer = wire_open(atoi(strrchr(log, ':') + 1));
    worker = wire_open(atoi(strrchr(log, ':') + 1));
    ask("OK *", "ADVANCE 2090-01-01T00:00Z");
}

static void stop(void)
{
    wire_close(producer);
    wire_close(worker);
    struct outcome outcome = child_finish(&tested, SIGTERM);
    require(outcome.status == 0, "%s", outcome.err);
    outcome_deinit(&outcome);
}

/* First it lets the daemon take note of all that has happened. */
static void advance(const char *by)
{
    ask("OK *", "ADVANCE 0");
    ask("OK *", "ADVANCE %s", by);
}

static void expect_status(const char *queue, const char *status)
{
    g_autofree char *pattern = g_strdup_printf("*\"status\":\"%s\"*", status);
    advance("0");
    ask(pattern, "QUEUES prefix=%s", queue);
}

START_TEST(queues_are_sorted_filtered_and_searched)
{
    start_with("1GiB");
    ask_many(300, "OK *", "PUT Tenant-#-mail id=own-# 1d x");
    ask_many(2, "OK *", "PUT Tenant-250-mail now x");
    ask_many(3, "OK *", "RESTORE Tenant-270-mail id=# state=dead @5 x");
    ask("OK *", "RESTORE Straße-É id=own-7 state=dead @5 x");
    advance("3m");
    ask_many(5, "OK *", "PUT Tenant-99-mail now x");
    advance("1s");

    expect_page("QUEUES sort=dead limit=3", "Tenant-270-mail Straße-É Tenant-0-mail");
    expect_page("QUEUES having=dead", "Straße-É Tenant-270-mail");
    expect_page("QUEUES sort=ready having=ready", "Tenant-99-mail Tenant-250-mail");
    expect_page("QUEUES sort=oldest having=oldest", "Tenant-250-mail Tenant-99-mail");
    expect_page("QUEUES sort=trouble having=trouble", "Tenant-250-mail Tenant-270-mail Straße-É");
    expect_page("QUEUES having=growth", "Tenant-99-mail");
    ask("*\"oldest_ready_age_ms\":1000,\"growth\":5}*", "QUEUES sort=growth limit=1");
    expect_page("QUEUES contains=NT-299-M", "Tenant-299-mail");
    expect_page("QUEUES contains=SSE-é", "Straße-É");
    expect_page("QUEUES id=own-7", "Straße-É Tenant-7-mail");
    expect_page("QUEUES id=own-7 prefix=T", "Tenant-7-mail");
    ask("ERR syntax *UTF-8*", "QUEUES contains=\xff");
    ask("ERR syntax *cursor*", "QUEUES sort=dead after=AAAA");
    advance("2m");
    expect_page("QUEUES having=growth", "");

    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    long least = LONG_MAX;
    for (const char *next = ""; next; next = next_cursor()) {
        const json_t *page =
            wire_json(producer, "QUEUES sort=ready limit=7 %s%s", *next ? "after=" : "", next);
        size_t at;
        json_t *queue;
        json_array_foreach (json_object_get(page, "queues"), at, queue) {
            ck_assert(
                g_hash_table_add(seen, (void *)g_intern_string(member_string(queue, "name"))));
            ck_assert_int_le(member_number(queue, "ready"), least);
            least = member_number(queue, "ready");
        }
    }
    ck_assert_uint_eq(g_hash_table_size(seen), 301);
    stop();
}
END_TEST

START_TEST(the_status_follows_the_health)
{
    start_with("1GiB");
    ask_many(9, "OK *", "PUT q 1s x");
    expect_status("q", "idle");
    advance("1s");
    expect_status("q", "active");
    advance("5s");
    expect_status("q", "unserved");
    work("OK", "SUB q lease=1d");
    long tag = wire_job(worker)->tag;
    expect_status("q", "behind");
    advance("1m");
    expect_status("q", "stalled");
    work("OK", "ACK %ld", tag);
    tag = wire_job(worker)->tag;
    expect_status("q", "behind");
    ask("OK *", "QUEUE q rate=1/h");
    work("OK", "ACK %ld", tag);
    tag = wire_job(worker)->tag;
    expect_status("q", "limited");
    work("OK", "NACK %ld dead", tag);
    expect_status("q", "dead");
    ask("OK", "PAUSE q");
    expect_status("q", "paused");

    ask("OK *", "PUT r now x");
    work("OK", "SUB r");
    work("OK", "NACK %ld 1h", wire_job(worker)->tag);
    expect_status("r", "retrying");
    advance("2m");
    expect_status("r", "idle");
    stop();
}
END_TEST

/* The end of one figure's array, as "1,0,null". */
static void expect_last(const char *command, const char *figure, const char *values)
{
    g_autofree char *all =
        json_dumps(json_object_get(wire_json(producer, "%s", command), figure), JSON_COMPACT);
    g_autofree char *pattern = g_strdup_printf("*%s]", values);
    require_match(all, pattern);
}

START_TEST(each_step_of_a_trend_is_its_own)
{
    start_with("1GiB");
    /* Steps end on whole seconds of the clock, give or take its reading at the start. */
    advance("1s");
    ask_many(4, "OK *", "PUT q now x");
    advance("24s");
    work("OK", "SUB q ack=auto");
    for (int job = 0; job < 4; job++)
        wire_job(worker);
    advance("2s");
    ask("OK *", "PUT q now x");
    wire_job(worker);
    advance("4s");
    for (const char *const *command = STRINGS("TRENDS span=5m", "TRENDS q span=5m"); *command;
         command++) {
        expect_last(*command, "delivered", ",0,4,1,0");
        expect_last(*command, "put", ",4,0,0,0,0,0,0,0,0,0,0,0,0,1,0");
        expect_last(*command, "ready", ",4,4,4,0,0,0");
        expect_last(*command, "lateness_p99_us", ",null,25165823,0,null");
    }
    expect_last("TRENDS q span=5m", "put", ",null,4,*");

    ask("OK *", "PUT q 2d x");
    advance("23h");
    expect_last("TRENDS q span=1h", "waiting", ",1,1,1");
    expect_last("TRENDS q span=1h", "put", "[0,0,*,0");
    expect_last("TRENDS q span=1d", "put", ",null,6,0,*,0");
    expect_last("TRENDS q span=1d", "ready", ",null,4,0,*,0");
    expect_last("TRENDS q span=1d", "lateness_p50_us", ",null,25165823,null,*");
    ask("OK {\"from_ms\":*,\"step_ms\":600000,*", "TRENDS q span=30d");
    expect_last("TRENDS never span=4s", "put", "[null,null");
    stop();
}
END_TEST

static bool has_past(const char *queue)
{
    const json_t *trends = wire_json(producer, "TRENDS %s span=2s", queue);
    return json_is_integer(json_array_get(json_object_get(trends, "put"), 0));
}

START_TEST(only_so_many_queues_have_trends)
{
    start_with("32MiB");
    ask_many(200, "OK *", "PUT quiet# 1d x");
    for (int round = 0; round < 3; round++) {
        ask_many(50, "OK *", "PUT busy 1d x");
        advance("3s");
    }
    ck_assert(has_past("busy"));
    ck_assert(!has_past("quiet199"));
    advance("3s");
    ck_assert_msg(has_past("quiet199"), "one that is asked about has a trend from then on");
    /* Looking at every queue costs the busy ones nothing. */
    ask_many(200, "OK *", "TRENDS quiet# span=2s");
    ck_assert(has_past("busy"));
    ask_many(200, "OK 1", "PURGE quiet#");
    stop();
}
END_TEST

START_TEST(a_queue_may_be_named_like_an_option)
{
    start_with("1GiB");
    ask("OK *", "PUT other 1m x");
    ask("OK *", "PUT span=1h 1m x");
    ask("*\"counts\":[1]}", "TIMELINE span=1h buckets=1 span=1d");
    ask("*\"counts\":[2]}", "TIMELINE span=1h buckets=1");
    stop();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, queues_are_sorted_filtered_and_searched);
    tcase_add_test(tests, the_status_follows_the_health);
    tcase_add_test(tests, each_step_of_a_trend_is_its_own);
    tcase_add_test(tests, only_so_many_queues_have_trends);
    tcase_add_test(tests, a_queue_may_be_named_like_an_option);
}
