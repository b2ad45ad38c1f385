#include "tests/cluster/rig.h"

#include "daemon/cluster/router/upstream.h"
#include "tests/support/scratch.h"

#include <signal.h>

enum { LOOK_AGAIN_US = 10 * 1000, QUEUE_TRIES_MAX = 10000 };

static bool is_running(const struct rig *rig, int node)
{
    return rig->nodes[node].child.pid != 0;
}

static struct wire *dial(const struct rig *rig, int node)
{
    struct wire *wire = wire_open(rig->nodes[node].port);
    if (rig->token)
        wire_ask(wire, "OK", "AUTH %s", rig->token);
    return wire;
}

void rig_start_node(struct rig *rig, int node)
{
    if (!rig->nodes[node].arguments) {
        g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
        const char *const *own = rig->own_arguments[node];
        if (!own || !g_strv_contains(own, "--postgres"))
            g_strv_builder_add_many(builder, "--postgres", rig->postgres.conninfo, NULL);
        if (rig->arguments)
            g_strv_builder_addv(builder, (const char **)rig->arguments);
        if (own)
            g_strv_builder_addv(builder, (const char **)own);
        rig->nodes[node].arguments = (const char *const *)g_strv_builder_end(builder);
    }
    if (!rig->nodes[node].port)
        rig->nodes[node].port = free_port();
    delayqd_start(&rig->nodes[node]);
}

void rig_start(struct rig *rig, int count)
{
    if (!rig->postgres.conninfo)
        postgres_start(&rig->postgres);
    for (int node = 0; node < count; node++)
        rig_start_node(rig, node);
    rig_settle(rig);
}

void rig_stop(struct rig *rig)
{
    for (int node = 0; node < RIG_NODES_MAX; node++)
        if (is_running(rig, node))
            kill(rig->nodes[node].child.pid, SIGTERM);
    for (int node = 0; node < RIG_NODES_MAX; node++) {
        if (is_running(rig, node))
            delayqd_finish(&rig->nodes[node], 0, 0);
        g_strfreev((char **)rig->nodes[node].arguments);
        rig->nodes[node].arguments = NULL;
    }
    postgres_stop(&rig->postgres);
}

static bool looks_settled(const json_t *cluster, size_t running)
{
    size_t at = 0;
    const json_t *item = NULL;
    json_array_foreach (json_object_get(cluster, "shards"), at, item)
        if (json_is_null(json_object_get(item, "owner")) ||
            !json_is_null(json_object_get(item, "moving_to")))
            return false;
    json_array_foreach (json_object_get(cluster, "nodes"), at, item)
        if (json_is_true(json_object_get(item, "silent")))
            return false;
    return json_array_size(json_object_get(cluster, "nodes")) == running &&
           g_str_equal(member_string(cluster, "database"), "up");
}

void rig_settle(struct rig *rig)
{
    size_t running = 0;
    for (int node = 0; node < RIG_NODES_MAX; node++)
        running += is_running(rig, node);
    int64_t deadline_us = steady_now_us() + PATIENCE_US;
    for (int node = 0; node < RIG_NODES_MAX; node++) {
        if (!is_running(rig, node))
            continue;
        struct wire *wire = dial(rig, node);
        while (!looks_settled(wire_json(wire, "CLUSTER"), running)) {
            require(steady_now_us() < deadline_us, "it does not settle: %.3000s", wire->reply);
            pass_time_until(steady_now_us() + LOOK_AGAIN_US);
        }
        wire_await(wire, "OK *", "STATS");
        wire_close(wire);
    }
}

static bool owns(const json_t *cluster, const char *queue)
{
    const json_t *shards = json_object_get(cluster, "shards");
    const json_t *owner = json_object_get(
        json_array_get(shards, shard_of(text_of(queue), json_array_size(shards))), "owner");
    size_t at = 0;
    const json_t *node = NULL;
    json_array_foreach (json_object_get(cluster, "nodes"), at, node)
        if (json_is_true(json_object_get(node, "self")))
            return json_equal(json_object_get(node, "id"), owner);
    return false;
}

int rig_owner_of(struct rig *rig, const char *queue)
{
    int owner = -1;
    for (int node = 0; owner < 0 && node < RIG_NODES_MAX; node++) {
        if (!is_running(rig, node))
            continue;
        struct wire *wire = dial(rig, node);
        owner = owns(wire_json(wire, "CLUSTER"), queue) ? node : -1;
        wire_close(wire);
    }
    require(owner >= 0, "no running node owns %s", queue);
    return owner;
}

int rig_other_than(const struct rig *rig, int node)
{
    int other = 0;
    while (other < RIG_NODES_MAX && (other == node || !is_running(rig, other)))
        other++;
    require(other < RIG_NODES_MAX, "no other node runs");
    return other;
}

const char *rig_queue_on(struct rig *rig, int node, const char *prefix)
{
    struct wire *wire = dial(rig, node);
    const json_t *cluster = wire_json(wire, "CLUSTER");
    const char *found = NULL;
    for (int number = 0; !found && number < QUEUE_TRIES_MAX; number++) {
        g_autofree char *queue = g_strdup_printf("%s%d", prefix, number);
        found = owns(cluster, queue) ? g_intern_string(queue) : NULL;
    }
    require(found, "node %d owns no shard: %.3000s", node, wire->reply);
    wire_close(wire);
    return found;
}

void rig_expect_refusal(const char *conninfo, const char *data, const char *pattern)
{
    struct outcome outcome = child_run(STRINGS(built_program("delayqd"), "--listen", "127.0.0.1:0",
                                               "--data", data, "--postgres", conninfo),
                                       NULL, TEXT(""));
    ck_assert_int_eq(outcome.status, 1);
    require_match(outcome.err, pattern);
    require(!strstr(outcome.err, "hunter"), "the password is shown: %s", outcome.err);
    outcome_deinit(&outcome);
}

void rig_await_log(const struct delayqd *node, const char *pattern)
{
    g_free(child_await(&node->child, node->child.err_path, pattern));
}

struct child rig_spawn(const char *conninfo, int port)
{
    g_autofree char *address = g_strdup_printf("127.0.0.1:%d", port);
    return child_start(STRINGS(built_program("delayqd"), "--listen", address, "--data",
                               scratch_folder(), "--shards", "1", "--postgres", conninfo),
                       NULL);
}
