#include "tests/chaos/mishaps.h"

#include <signal.h>

enum { LEASE_US = LEASE_MS * 1000, LOOK_AGAIN_US = 20 * 1000, SKEW_S = 60 };

static int any_node(struct arena *arena)
{
    return (int)dice_below(&arena->dice, CHAOS_NODES);
}

/* Some faults end before the lease does, some just as it does, and some well after. */
static void linger(struct arena *arena)
{
    pass_time_until(steady_now_us() + LEASE_US / 4 + dice_below(&arena->dice, 2 * LEASE_US));
}

static void signal_node(const struct arena *arena, int node, int signal_number)
{
    kill(arena->rig.nodes[node].child.pid, signal_number);
}

/* Until the other nodes have put this one out, and serve every shard. */
static void await_takeover(const struct arena *arena, int node)
{
    struct wire *wire = wire_open(arena->ports[(node + 1) % CHAOS_NODES]);
    g_autofree char *address = g_strdup_printf(":%d\"", arena->to_node[node].acceptor.port);
    int64_t deadline_us = steady_now_us() + PATIENCE_US;
    while (strstr(wire_ask(wire, "OK {*", "CLUSTER"), address)) {
        require(steady_now_us() < deadline_us, "node %d is not put out: %s", node, wire->reply);
        pass_time_until(steady_now_us() + LOOK_AGAIN_US);
    }
    wire_await(wire, "OK {*", "STATS");
    wire_close(wire);
}

static void set_database_relays(struct arena *arena, int node, enum relay_state state)
{
    for (int server = 0; server < DATABASE_SERVERS; server++)
        arena->to_database[node][server].state = state;
}

static enum relay_state any_cut(struct arena *arena)
{
    return (enum relay_state)(RELAY_HOLDS_ALL + dice_below(&arena->dice, RELAY_HANGS_UP));
}

static void kill_for_a_while(struct arena *arena, int node)
{
    delayqd_kill(&arena->rig.nodes[node]);
    linger(arena);
    rig_start_node(&arena->rig, node);
}

static void kill_an_owner(struct arena *arena)
{
    kill_for_a_while(arena, any_node(arena));
}

static void kill_every_node(struct arena *arena)
{
    for (int node = 0; node < CHAOS_NODES; node++)
        delayqd_kill(&arena->rig.nodes[node]);
    for (int node = 0; node < CHAOS_NODES; node++)
        rig_start_node(&arena->rig, node);
}

static void freeze_past_the_lease(struct arena *arena)
{
    int node = any_node(arena);
    signal_node(arena, node, SIGSTOP);
    await_takeover(arena, node);
    pass_time_until(steady_now_us() + dice_below(&arena->dice, LEASE_US / 2));
    signal_node(arena, node, SIGCONT);
}

static void freeze_for_a_while(struct arena *arena)
{
    int node = any_node(arena);
    signal_node(arena, node, SIGSTOP);
    linger(arena);
    signal_node(arena, node, SIGCONT);
}

/* As a virtual machine may be paused: its clocks miss most of the time, so it wakes up sure of its
 * lease. Its shards have been idle, so its next batch has a fitting number too. Only the epoch
 * stands between that batch and the log. */
static void pause_with_the_clocks(struct arena *arena)
{
    enum { NOTICED_US = LEASE_US / 6 };
    producers_rest(&arena->producers);
    require(arena_await_calm(arena), "jobs that are due are not delivered");
    rig_settle(&arena->rig);
    const char *queue = NULL;
    for (int shard = 0; !queue && shard < CHAOS_SHARDS; shard++)
        if (rig_owner_of(&arena->rig, queue_in_shard(QUEUE_SHARED, shard)) == PAUSABLE_NODE)
            queue = queue_in_shard(QUEUE_SHARED, shard);
    require(queue, "node %d owns nothing", PAUSABLE_NODE);

    signal_node(arena, PAUSABLE_NODE, SIGSTOP);
    int64_t paused_us = steady_now_us();
    producers_aim(&arena->producers, PAUSABLE_NODE, queue);
    await_takeover(arena, PAUSABLE_NODE);
    long missed_s = (steady_now_us() - paused_us) / US_PER_S + 1;
    fake_clock_step(&arena->clocks[PAUSABLE_NODE], -missed_s);
    pass_time_until(paused_us + missed_s * US_PER_S + NOTICED_US);
    signal_node(arena, PAUSABLE_NODE, SIGCONT);
    producers_rest(&arena->producers);
}

static void cut_off_from_the_database(struct arena *arena)
{
    int node = any_node(arena);
    set_database_relays(arena, node, any_cut(arena));
    await_takeover(arena, node);
    pass_time_until(steady_now_us() + LEASE_US);
    set_database_relays(arena, node, RELAY_FLOWS);
}

static void disturb_the_way_to_the_database(struct arena *arena)
{
    int node = any_node(arena);
    for (int round = 0; round < 4; round++) {
        set_database_relays(arena, node, any_cut(arena));
        pass_time_until(steady_now_us() + dice_below(&arena->dice, LEASE_US / 2));
        set_database_relays(arena, node, RELAY_FLOWS);
        pass_time_until(steady_now_us() + dice_below(&arena->dice, LEASE_US / 4));
    }
}

static void cut_links(struct arena *arena, int first, int last)
{
    enum relay_state cut = any_cut(arena);
    for (int node = first; node <= last; node++)
        arena->to_node[node].state = cut;
    linger(arena);
    for (int node = first; node <= last; node++)
        arena->to_node[node].state = RELAY_FLOWS;
}

static void cut_off_from_each_other(struct arena *arena)
{
    cut_links(arena, 0, CHAOS_NODES - 1);
}

static void cut_off_one_way(struct arena *arena)
{
    int node = any_node(arena);
    cut_links(arena, node, node);
}

/* It stays ahead through the faults that follow. Meanwhile it inherits a killed node's jobs. */
static void set_a_clock_ahead_and_kill(struct arena *arena)
{
    struct fake_clock *clock = &arena->clocks[SKEWED_NODE];
    if (clock->offset_s) {
        fake_clock_step(clock, -SKEW_S);
        linger(arena);
    }
    fake_clock_step(clock, SKEW_S);
    delayqd_kill(&arena->rig.nodes[CHAOS_NODES - 1]);
    await_takeover(arena, CHAOS_NODES - 1);
    rig_start_node(&arena->rig, CHAOS_NODES - 1);
}

static void promote_the_standby(struct arena *arena)
{
    postgres_crash(&arena->rig.postgres);
    postgres_promote(&arena->rig.postgres);
}

static void promote_and_kill_an_owner(struct arena *arena)
{
    int node = any_node(arena);
    postgres_crash(&arena->rig.postgres);
    delayqd_kill(&arena->rig.nodes[node]);
    postgres_promote(&arena->rig.postgres);
    rig_start_node(&arena->rig, node);
}

static void restart_the_primary(struct arena *arena)
{
    postgres_crash(&arena->rig.postgres);
    postgres_recover(&arena->rig.postgres);
}

static void restart_each_node_in_turn(struct arena *arena)
{
    for (int node = 0; node < CHAOS_NODES; node++) {
        delayqd_stop(&arena->rig.nodes[node]);
        rig_start_node(&arena->rig, node);
    }
}

#define MISHAP(function)                                                                           \
    {                                                                                              \
#function, function                                                                        \
    }

const struct mishap mishaps[] = {
    MISHAP(set_a_clock_ahead_and_kill),
    MISHAP(freeze_past_the_lease),
    MISHAP(cut_off_from_the_database),
    MISHAP(cut_off_from_each_other),
    MISHAP(promote_the_standby),
    MISHAP(restart_each_node_in_turn),

    MISHAP(kill_an_owner),
    MISHAP(pause_with_the_clocks),
    MISHAP(freeze_for_a_while),
    MISHAP(disturb_the_way_to_the_database),
    MISHAP(cut_off_one_way),
    MISHAP(promote_and_kill_an_owner),
    MISHAP(restart_the_primary),
    MISHAP(kill_every_node),
};

const int mishap_count = G_N_ELEMENTS(mishaps);
