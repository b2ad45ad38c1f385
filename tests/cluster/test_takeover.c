/* One cluster goes through each kind of fault in turn, as starting it is most of the cost. */

#include "tests/cluster/rig.h"
#include "tests/history/events.h"
#include "tests/support/fake_clock.h"
#include "tests/support/suite.h"
#include "tests/webhook/receiver.h"

#include <signal.h>

static struct rig rig;
static struct receiver receiver;

static struct wire *dial(int node)
{
    return wire_open(rig.nodes[node].port);
}

static const struct wire_job *expect_job(struct wire *wire, const char *id)
{
    const struct wire_job *job = wire_job(wire);
    require(g_str_equal(job->id, id) && job->attempt == 1,
            "expected a first attempt at %s, got attempt %ld at %s", id, job->attempt, job->id);
    require(job->due_ms * US_PER_MS <= wall_now_us(), "%s came early", id);
    return job;
}

/* More events than a chunk holds, so that some are in the table and some in the log alone. */
enum { MANY_JOBS = 600 };
#define MANY_ID                                                                                    \
    "a-long-id-so-that-few-events-fill-a-chunk-of-the-smallest-history-that-there-can-be-"

static void expect_history_of_many(struct wire *wire, const char *queue)
{
    g_autofree char *command = g_strdup_printf("HISTORY %s limit=150", queue);
    ck_assert_int_eq(walk_events(wire, command, MANY_ID, MANY_JOBS - 1, 1), MANY_JOBS);
}

static void cancel_many(struct wire *wire, const char *queue)
{
    for (int at = 0; at < MANY_JOBS; at++)
        wire_send(wire, "PUT %s id=" MANY_ID "%d group=g 1h x\r\nCANCEL %s " MANY_ID "%d", queue,
                  at, queue, at);
    for (int at = 0; at < 2 * MANY_JOBS; at++)
        wire_expect(wire, "OK*");
    expect_history_of_many(wire, queue);
}

static void notices_and_a_groups_history_cross_shards(void)
{
    g_autofree char *from = g_strdup(rig_queue_on(&rig, 0, "from"));
    g_autofree char *to = g_strdup(rig_queue_on(&rig, 1, "to"));
    struct wire *wire = dial(2);
    for (int at = 0; at < 6; at++) {
        wire_ask(wire, "OK *", "PUT %s id=j%d group=spread 1h x", at % 2 ? from : to, at);
        wire_ask(wire, "OK", "CANCEL %s j%d", at % 2 ? from : to, at);
    }
    ck_assert_int_eq(walk_events(wire, "HISTORY * group=spread limit=4", "j", 5, 1), 6);
    wire_ask(wire, "OK *", "QUEUE %s on-dead=%s", from, to);
    wire_ask(wire, "OK *", "PUT %s id=lost expires=1ms now x", from);
    wire_ask(wire, "OK", "SUB %s ack=auto", to);
    require_match(wire_job(wire)->payload, "*\"id\":\"lost\"*\"expired\"*");
    wire_await(wire, "*\"notices_owed\":0,*", "STATS");
    wire_close(wire);
}

static void a_subscription_follows_its_shard_after_a_kill(void)
{
    const char *queue = rig_queue_on(&rig, 0, "killed");
    struct wire *wire = dial(1);
    wire_ask(wire, "OK", "SUB %s prefetch=5", queue);
    wire_ask(wire, "OK held *", "PUT %s id=held now x", queue);
    long old_tag = expect_job(wire, "held")->tag;
    wire_ask(wire, "OK far *", "PUT %s id=far 1h the payload", queue);
    wire_ask(wire, "OK gone *", "PUT %s id=gone 1s x", queue);
    wire_ask(wire, "OK", "CANCEL %s gone serial=shop:2", queue);
    g_autofree char *far = g_strdup(wire_ask(wire, "OK {*", "GET %s far", queue));
    wire_ask(wire, "OK soon *", "PUT %s id=soon 2s x", queue);
    wire_ask(wire, "OK later *", "PUT %s id=later 30s x", queue);
    wire_ask(wire, "OK *", "PUT %s url=http://127.0.0.1:%d/hold,204 every=1h now x", queue,
             receiver.http);
    g_autofree char *webhook_id = g_strdup(member_string(receiver_next(&receiver), "webhook-id"));

    g_autofree char *many = g_strdup(rig_queue_on(&rig, 0, "many"));
    cancel_many(wire, many);

    delayqd_kill(&rig.nodes[0]);
    wire_ask(wire, "ERR unavailable shard *", "GET %s far", queue);
    require(expect_job(wire, "held")->tag != old_tag, "a tag was used twice");
    expect_job(wire, "soon");
    ck_assert_str_eq(member_string(receiver_next(&receiver), "webhook-id"), webhook_id);
    wire_ask(wire, "OK", "CANCEL %s later", queue);
    wire_ask(wire, "ERR repeat *", "PUT %s id=gone serial=shop:1 1s x", queue);
    expect_history_of_many(wire, many);
    wire_ask(wire, "NOT_FOUND *", "ACK %ld", old_tag);
    wire_ask(wire, "OK late", "CANCEL %s held", queue);
    wire_ask(wire, far, "GET %s far", queue);
    wire_ask(wire, "OK", "CANCEL %s far", queue);
    wire_close(wire);
    rig_start_node(&rig, 0);
    rig_settle(&rig);
}

static void a_thawed_owner_delivers_and_answers_nothing_stale(void)
{
    const char *queue = rig_queue_on(&rig, 1, "frozen");
    struct wire *inside = dial(1);
    struct wire *outside = dial(2);
    wire_ask(inside, "OK", "SUB %s", queue);
    wire_ask(outside, "OK a *", "PUT %s id=a 1s x", queue);
    kill(rig.nodes[1].child.pid, SIGSTOP);
    wire_send(outside, "PUT %s id=doubt 1h x", queue);
    wire_expect_end(outside);
    wire_close(outside);

    outside = dial(2);
    wire_await(outside, "OK late", "CANCEL %s a", queue);
    wire_ask(outside, "OK b *", "PUT %s id=b 1h x", queue);
    wire_send(inside, "GET %s a", queue);
    kill(rig.nodes[1].child.pid, SIGCONT);
    const char *reply = wire_expect(inside, "*");
    require(!g_str_has_prefix(reply, "OK"), "a cancelled job was shown: %s", reply);
    rig_settle(&rig);
    wire_ask(outside, "OK b *", "MOVE %s b now", queue);
    expect_job(inside, "b");
    wire_close(inside);
    wire_close(outside);
}

static void a_planned_stop_refuses_nothing_and_keeps_cancel_plain(void)
{
    const char *queue = rig_queue_on(&rig, 2, "stopped");
    struct wire *wire = dial(0);
    wire_ask(wire, "OK due *", "PUT %s id=due now x", queue);
    kill(rig.nodes[2].child.pid, SIGTERM);
    long count = 0;
    do {
        for (int at = 0; at < 20; at++)
            wire_send(wire, "PUT %s id=%ld 1h x", queue, count++);
        for (int at = 0; at < 20; at++)
            wire_expect(wire, "OK *");
    } while (json_array_size(json_object_get(wire_json(wire, "CLUSTER"), "nodes")) == 3);
    delayqd_finish(&rig.nodes[2], 0, 0);
    ck_assert_int_eq(member_number(wire_json(wire, "STATS %s", queue), "waiting"), count);
    wire_ask(wire, "OK", "CANCEL %s due", queue);
    wire_close(wire);
}

static void the_standby_database_takes_over(void)
{
    const char *queue = rig_queue_on(&rig, 0, "promoted");
    struct wire *wire = dial(1);
    wire_ask(wire, "OK", "SUB %s", queue);
    wire_ask(wire, "OK kept *", "PUT %s id=kept 1h x", queue);
    postgres_crash(&rig.postgres);
    wire_await(wire, "OK {*\"database\":\"away\"}", "CLUSTER");
    wire_ask(wire, "ERR unavailable *database*", "PUT %s id=refused now x", queue);
    postgres_promote(&rig.postgres);
    rig_settle(&rig);
    wire_ask(wire, "NOT_FOUND", "GET %s refused", queue);
    wire_ask(wire, "OK kept *", "MOVE %s kept now", queue);
    expect_job(wire, "kept");
    wire_close(wire);
}

START_TEST(the_promises_hold_through_each_fault)
{
    rig = (struct rig){.postgres.has_standby = true,
                       .arguments = STRINGS("--shards", "6", "--webhook-allow", "127.0.0.1",
                                            "--history-size", "1MiB")};
    /* Whichever node takes over from the first believes that it is a minute later. */
    struct fake_clock ahead = fake_clock_create(FAKE_WALL_CLOCK);
    fake_clock_step(&ahead, 60);
    rig.nodes[1].variables = rig.nodes[2].variables = ahead.variables;
    receiver_start(&receiver, STRINGS(SECRET_A));
    rig_start(&rig, 3);
    notices_and_a_groups_history_cross_shards();
    a_subscription_follows_its_shard_after_a_kill();
    a_thawed_owner_delivers_and_answers_nothing_stale();
    a_planned_stop_refuses_nothing_and_keeps_cancel_plain();
    the_standby_database_takes_over();
    rig_stop(&rig);
    receiver_stop(&receiver);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_promises_hold_through_each_fault);
}
