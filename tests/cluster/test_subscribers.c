/* What a node does for a connection as a whole, whose jobs come from several shards. */
#include "tests/cluster/rig.h"
#include "tests/support/suite.h"

#include <signal.h>
#include <sys/socket.h>

static struct rig rig;

static struct wire *subscribe(int node, const char *words)
{
    struct wire *wire = wire_open(rig.nodes[node].port);
    wire_ask(wire, "OK", "SUB %s", words);
    return wire;
}

/* Each shard sees only one or two of the jobs that the connection holds. */
START_TEST(a_job_that_crashes_its_worker_dies_alone)
{
    enum { QUEUES = 12, QUIET_US = 150 * 1000 };
    rig_start(&rig, 2);
    struct wire *producer = wire_open(rig.nodes[0].port);
    for (int queue = 0; queue < QUEUES; queue++)
        wire_ask(producer, "OK *", "PUT q%d id=%s attempts=1 now x", queue,
                 queue == 5 ? "culprit" : "a");
    wire_ask(producer, "OK *", "STATS");

    struct wire *worker = subscribe(1, "q* prefetch=100");
    int64_t deadline_us = steady_now_us() + PATIENCE_US;
    while (!g_pattern_match_simple("*\"waiting\":0,\"ready\":0,\"leased\":0,*",
                                   wire_ask(producer, "OK *", "STATS"))) {
        require(steady_now_us() < deadline_us, "%s", producer->reply);
        g_autoptr(GString) tags = g_string_new("");
        bool crashes = false;
        for (const struct wire_job *job; (job = wire_job_by(worker, steady_now_us() + QUIET_US));) {
            g_string_append_printf(tags, " %ld", job->tag);
            crashes = crashes || g_str_equal(job->id, "culprit");
        }
        if (crashes) {
            wire_close(worker);
            worker = subscribe(1, "q* prefetch=100");
        } else if (tags->len) {
            wire_ask(worker, "OK", "ACK%s", tags->str);
        }
    }
    wire_ask(producer, "*\"dead\":1,*\"acked\":11,*", "STATS");
    wire_ask(producer, "*\"state\":\"dead\"*", "GET q5 culprit");
    wire_close(worker);
    wire_close(producer);
    rig_stop(&rig);
}
END_TEST

/* The worker is at the node that stops, or at the other. */
START_TEST(a_node_that_stops_waits_for_answers_and_gives_out_no_more)
{
    rig_start(&rig, 2);
    const char *queue = rig_queue_on(&rig, 0, "q");
    struct wire *producer = wire_open(rig.nodes[1].port);
    wire_ask(producer, "OK *", "PUT %s id=a now x", queue);
    g_autofree char *words = g_strconcat(queue, " prefetch=9", NULL);
    struct wire *worker = subscribe(_i, words);
    long tag = wire_job(worker)->tag;

    kill(rig.nodes[0].child.pid, SIGTERM);
    pass_time_until(steady_now_us() + 2 * US_PER_S);
    wire_ask(producer, "OK *", "PUT %s id=b now x", queue);
    ck_assert_ptr_null(wire_job_by(worker, steady_now_us() + 100 * US_PER_MS));
    wire_ask(worker, "OK", "ACK %ld", tag);
    delayqd_finish(&rig.nodes[0], 0, 0);
    wire_await(producer, "NOT_FOUND", "GET %s a", queue);
    wire_close(worker);
    wire_close(producer);
    rig_stop(&rig);
}
END_TEST

START_TEST(renewing_a_lease_of_a_lost_shard_costs_no_other_lease)
{
    rig_start(&rig, 2);
    const char *lost = rig_queue_on(&rig, 0, "q"), *kept = rig_queue_on(&rig, 1, "q");
    struct wire *worker = subscribe(1, kept);
    wire_ask(worker, "OK *", "PUT %s now x", kept);
    long tag = wire_job(worker)->tag;
    wire_ask(worker, "OK *", "PUT %s now x", lost);
    const json_t *jobs = json_object_get(wire_json(worker, "TAKE %s wait=20s", lost), "jobs");
    g_autofree char *receipt = g_strdup(member_string(json_array_get(jobs, 0), "receipt"));
    delayqd_kill(&rig.nodes[0]);
    /* On a slow machine, the shard may have been taken over by then. */
    const char *reply = wire_ask(worker, "*", "TOUCH %ld %s", tag, receipt);
    require_match(reply, *reply == 'E' ? "ERR unavailable *" : "NOT_FOUND r*");
    wire_ask(worker, "OK", "ACK %ld", tag);
    wire_close(worker);
    rig_stop(&rig);
}
END_TEST

START_TEST(stalled_uploads_are_held_to_the_nodes_memory_and_closed)
{
    enum { CLIENTS = 5, SENT_BYTES = 900 * 1000 };
    rig.arguments = STRINGS("--max-memory", "64MiB");
    rig_start(&rig, 1);
    g_autofree char *start = g_strnfill(SENT_BYTES, 'x');
    struct wire *clients[CLIENTS];
    for (int at = 0; at < CLIENTS; at++) {
        clients[at] = wire_open(rig.nodes[0].port);
        wire_send(clients[at], "PUT q bytes=1000000 1h");
    }
    /* Four fit. They stall, and are closed when a fifth passes the limit. */
    for (int at = 0; at < 4; at++)
        wire_write(clients[at], text_of(start));
    pass_time_until(steady_now_us() + 2100 * US_PER_MS);
    send(clients[4]->socket, start, SENT_BYTES, MSG_NOSIGNAL);
    wire_expect_end(clients[0]);
    for (int at = 0; at < CLIENTS; at++)
        wire_close(clients[at]);
    rig_stop(&rig);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_job_that_crashes_its_worker_dies_alone);
    tcase_add_loop_test(tests, a_node_that_stops_waits_for_answers_and_gives_out_no_more, 0, 2);
    tcase_add_test(tests, renewing_a_lease_of_a_lost_shard_costs_no_other_lease);
    tcase_add_test(tests, stalled_uploads_are_held_to_the_nodes_memory_and_closed);
}
