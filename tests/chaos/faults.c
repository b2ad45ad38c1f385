#include "tests/chaos/faults.h"

#include <signal.h>

enum { LEASE_US = LEASE_MS * 1000, LOOK_AGAIN_US = 20 * 1000, SKEW_S = 60 };

static int any_node(struct testbed *testbed)
{
    return (int)dice_below(&testbed->dice, CHAOS_NODES);
}

/* Some faults end before the lease does, some just as it does, and some well after. */
static void linger(struct testbed *testbed)
{
    pass_time_until(steady_now_us() + LEASE_US / 4 + dice_below(&testbed->dice, 2 * LEASE_US));
}

static void signal_node(const struct testbed *testbed, int node, int signal_number)
{
    kill(testbed->rig.nodes[node].child.pid, signal_number);
}

/* Until the other nodes have put this one out, and serve every shard. */
static void await_takeover(const struct testbed *testbed, int node)
{
    struct wire *wire = wire_open(testbed->ports[(node + 1) % CHAOS_NODES]);
    g_autofree char *address = g_strdup_printf(":%d\"", testbed->to_node[node].acceptor.port);
    int64_t deadline_us = steady_now_us() + PATIENCE_US;
    while (strstr(wire_ask(wire, "OK {*", "CLUSTER"), address)) {
        require(steady_now_us() < deadline_us, "node %d is not put out: %s", node, wire->reply);
        pass_time_until(steady_now_us() + LOOK_AGAIN_US);
    }
    wire_await(wire, "OK {*", "STATS");
    wire_close(wire);
}

static void set_database_relays(struct testbed *testbed, int node, enum relay_state state)
{
    for (int server = 0; server < DATABASE_SERVERS; server++)
        testbed->to_database[node][server].state = state;
}

static enum relay_state any_cut(struct testbed *testbed)
{
    return (enum relay_state)(RELAY_HOLDS_ALL + dice_below(&testbed->dice, RELAY_HANGS_UP));
}

static void kill_for_a_while(struct testbed *testbed, int node)
{
    delayqd_kill(&testbed->rig.nodes[node]);
    linger(testbed);
    rig_start_node(&testbed->rig, node);
}

static void kill_an_owner(struct testbed *testbed)
{
    kill_for_a_while(testbed, any_node(testbed));
}

static void kill_every_node(struct testbed *testbed)
{
    for (int node = 0; node < CHAOS_NODES; node++)
        delayqd_kill(&testbed->rig.nodes[node]);
    for (int node = 0; node < CHAOS_NODES; node++)
        rig_start_node(&testbed->rig, node);
}

static void freeze_past_the_lease(struct testbed *testbed)
{
    int node = any_node(testbed);
    signal_node(testbed, node, SIGSTOP);
    await_takeover(testbed, node);
    pass_time_until(steady_now_us() + dice_below(&testbed->dice, LEASE_US / 2));
    signal_node(testbed, node, SIGCONT);
}

static void freeze_for_a_while(struct testbed *testbed)
{
    int node = any_node(testbed);
    signal_node(testbed, node, SIGSTOP);
    linger(testbed);
    signal_node(testbed, node, SIGCONT);
}

/* As a virtual machine may be paused: its clocks miss most of the time, so it wakes up sure of its
 * lease. Its shards have been idle, so its next batch has a fitting number too. Only the epoch
 * stands between that batch and the log. */
static void pause_with_the_clocks(struct testbed *testbed)
{
    enum { NOTICED_US = LEASE_US / 6 };
    producers_rest(&testbed->producers);
    require(testbed_await_calm(testbed), "jobs that are due are not delivered");
    rig_settle(&testbed->rig);
    const char *queue = NULL;
    for (int shard = 0; !queue && shard < CHAOS_SHARDS; shard++)
        if (rig_owner_of(&testbed->rig, queue_in_shard(QUEUE_SHARED, shard)) == PAUSABLE_NODE)
            queue = queue_in_shard(QUEUE_SHARED, shard);
    require(queue, "node %d owns nothing", PAUSABLE_NODE);

    signal_node(testbed, PAUSABLE_NODE, SIGSTOP);
    int64_t paused_us = steady_now_us();
    producers_aim(&testbed->producers, PAUSABLE_NODE, queue);
    await_takeover(testbed, PAUSABLE_NODE);
    long missed_s = (steady_now_us() - paused_us) / US_PER_S + 1;
    fake_clock_step(&testbed->clocks[PAUSABLE_NODE], -missed_s);
    pass_time_until(paused_us + missed_s * US_PER_S + NOTICED_US);
    signal_node(testbed, PAUSABLE_NODE, SIGCONT);
    producers_rest(&testbed->producers);
}

static void cut_off_from_the_database(struct testbed *testbed)
{
    int node = any_node(testbed);
    set_database_relays(testbed, node, any_cut(testbed));
    await_takeover(testbed, node);
    pass_time_until(steady_now_us() + LEASE_US);
    set_database_relays(testbed, node, RELAY_FLOWS);
}

static void disturb_the_way_to_the_database(struct testbed *testbed)
{
    int node = any_node(testbed);
    for (int round = 0; round < 4; round++) {
        set_database_relays(testbed, node, any_cut(testbed));
        pass_time_until(steady_now_us() + dice_below(&testbed->dice, LEASE_US / 2));
        set_database_relays(testbed, node, RELAY_FLOWS);
        pass_time_until(steady_now_us() + dice_below(&testbed->dice, LEASE_US / 4));
    }
}

static void cut_links(struct testbed *testbed, int first, int last)
{
    enum relay_state cut = any_cut(testbed);
    for (int node = first; node <= last; node++)
        testbed->to_node[node].state = cut;
    linger(testbed);
    for (int node = first; node <= last; node++)
        testbed->to_node[node].state = RELAY_FLOWS;
}

static void cut_off_from_each_other(struct testbed *testbed)
{
    cut_links(testbed, 0, CHAOS_NODES - 1);
}

static void cut_off_one_way(struct testbed *testbed)
{
    int node = any_node(testbed);
    cut_links(testbed, node, node);
}

/* It stays ahead through the faults that follow. Meanwhile it inherits a killed node's jobs. */
static void set_a_clock_ahead_and_kill(struct testbed *testbed)
{
    struct fake_clock *clock = &testbed->clocks[SKEWED_NODE];
    if (clock->offset_s) {
        fake_clock_step(clock, -SKEW_S);
        linger(testbed);
    }
    fake_clock_step(clock, SKEW_S);
    delayqd_kill(&testbed->rig.nodes[CHAOS_NODES - 1]);
    await_takeover(testbed, CHAOS_NODES - 1);
    rig_start_node(&testbed->rig, CHAOS_NODES - 1);
}

static void promote_the_standby(struct testbed *testbed)
{
    postgres_crash(&testbed->rig.postgres);
    postgres_promote(&testbed->rig.postgres);
}

static void promote_and_kill_an_owner(struct testbed *testbed)
{
    int node = any_node(testbed);
    postgres_crash(&testbed->rig.postgres);
    delayqd_kill(&testbed->rig.nodes[node]);
    postgres_promote(&testbed->rig.postgres);
    rig_start_node(&testbed->rig, node);
}

static void restart_the_primary(struct testbed *testbed)
{
    postgres_crash(&testbed->rig.postgres);
    postgres_recover(&testbed->rig.postgres);
}

static void restart_each_node_in_turn(struct testbed *testbed)
{
    for (int node = 0; node < CHAOS_NODES; node++) {
        delayqd_stop(&testbed->rig.nodes[node]);
        rig_start_node(&testbed->rig, node);
    }
}

#define FAULT(function)                                                                            \
    {                                                                                              \
#function, function                                                                        \
    }

const struct fault faults[] = {
    FAULT(set_a_clock_ahead_and_kill),
    FAULT(freeze_past_the_lease),
    FAULT(cut_off_from_the_database),
    FAULT(cut_off_from_each_other),
    FAULT(promote_the_standby),
    FAULT(restart_each_node_in_turn),

    FAULT(kill_an_owner),
    FAULT(pause_with_the_clocks),
    FAULT(freeze_for_a_while),
    FAULT(disturb_the_way_to_the_database),
    FAULT(cut_off_one_way),
    FAULT(promote_and_kill_an_owner),
    FAULT(restart_the_primary),
    FAULT(kill_every_node),
};

const int fault_kind_count = G_N_ELEMENTS(faults);
