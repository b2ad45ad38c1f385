#include "tests/chaos/testbed.h"

enum { LOOK_AGAIN_US = 50 * 1000, SOON_US = 10 * 60 * 1000 * 1000 };

static void wire_up_node(struct testbed *testbed, int node)
{
    const struct postgres_server *servers = testbed->rig.postgres.servers;
    int link_port = free_port();
    g_autofree char *lines = g_strdup_printf(
        "--cluster-listen=127.0.0.1:%d\n--cluster-advertise=127.0.0.1:%d\n"
        "--postgres\nhost=127.0.0.1,127.0.0.1 port=%d,%d user=delayq dbname=postgres",
        link_port, relay_start(&testbed->to_node[node], link_port),
        relay_start(&testbed->to_database[node][0], servers[0].port),
        relay_start(&testbed->to_database[node][1], servers[1].port));
    testbed->rig.own_arguments[node] = (const char *const *)g_strsplit(lines, "\n", 0);
}

void testbed_start(struct testbed *testbed)
{
    g_autofree char *shards = g_strdup_printf("--shards=%d", CHAOS_SHARDS);
    g_autofree char *lease = g_strdup_printf("--cluster-lease=%dms", LEASE_MS);
    *testbed = (struct testbed){
        .rig = {.postgres.has_standby = true,
                .arguments = STRINGS(shards, lease, "--webhook-allow=127.0.0.1/32")},
        .clocks = {[PAUSABLE_NODE] = fake_clock_create(FAKE_ALL_CLOCKS),
                   [SKEWED_NODE] = fake_clock_create(FAKE_WALL_CLOCK)},
        .dice = dice_seeded(PRODUCERS)};
    postgres_start(&testbed->rig.postgres);
    for (int node = 0; node < CHAOS_NODES; node++) {
        wire_up_node(testbed, node);
        testbed->ports[node] = testbed->rig.nodes[node].port = free_port();
        if (node <= SKEWED_NODE)
            testbed->rig.nodes[node].variables = testbed->clocks[node].variables;
    }
    rig_start(&testbed->rig, CHAOS_NODES);
    history_init(&testbed->history);
    consumers_start(&testbed->consumers, &testbed->history, testbed->ports);
    producers_start(&testbed->producers, &testbed->history, testbed->ports);
}

static bool is_calm(struct wire *wire, bool wants_no_job)
{
    wire_await(wire, "OK {*", "STATS");
    json_auto_t *stats = json_loads(wire->reply + strlen("OK "), 0, NULL);
    const json_t *next_due_ms = json_object_get(stats, "next_due_ms");
    if (member_number(stats, "ready") || member_number(stats, "leased") ||
        member_number(stats, "dead"))
        return false;
    return !member_number(stats, "waiting") ||
           (!wants_no_job && json_integer_value(next_due_ms) * US_PER_MS > wall_now_us() + SOON_US);
}

bool testbed_await_calm(struct testbed *testbed)
{
    bool wants_no_job = testbed->producers.is_finishing;
    struct wire *wire = wire_open(testbed->ports[CHAOS_NODES - 1]);
    int64_t deadline_us = steady_now_us() + PATIENCE_US;
    bool has_calmed = false;
    while (!(has_calmed = is_calm(wire, wants_no_job)) && steady_now_us() < deadline_us)
        pass_time_until(steady_now_us() + LOOK_AGAIN_US);
    if (!has_calmed)
        g_print("Jobs stay: %s\n", wire->reply);
    wire_close(wire);
    return has_calmed;
}

void testbed_stop(struct testbed *testbed)
{
    rig_stop(&testbed->rig);
    consumers_stop(&testbed->consumers);
    for (int node = 0; node < CHAOS_NODES; node++) {
        acceptor_stop(&testbed->to_node[node].acceptor);
        for (int server = 0; server < DATABASE_SERVERS; server++)
            acceptor_stop(&testbed->to_database[node][server].acceptor);
        g_strfreev((char **)testbed->rig.own_arguments[node]);
    }
}
