#include "bench/groups/groups.h"
#include "bench/harness/bystander.h"
#include "bench/servers/delayqd.h"
#include "bench/servers/servers.h"

#define TABLE "History"
#define OFF "history off"

enum {
    /* With the default --large, this many events more than fill the default size. */
    EVENTS_PER_LARGE = 2,
    JOBS_PER_GROUP = 5,
    WARM_LOOKUPS = 21,
    DISK_BYTES_PER_EVENT = 128,
};

static struct contender off;

static void command_without_history(struct server *server, GStrvBuilder *words)
{
    delayqd_server.command(server, words);
    g_strv_builder_add_many(words, "--history", "0s", NULL);
}

static const struct row *const rate_rows =
    ROWS({"replace, 8 x 256", "/s", .goals = {{OFF, .times = 0.85}}},
         {"deliver and ack", "/s", .goals = {{OFF, .times = 0.85}}},
         {"lateness p99, 10,000 due a second", "us", .goals = {{OFF, .times = 0.8}}},
         {"CANCEL, 8 x 256", "/s", .goals = {{OFF, .times = 0.85}}});

static bool measure_rates(struct server *server, G_GNUC_UNUSED const void *detail, double *figures)
{
    struct load_plan plan = work_plan(server), shuffled = plan, backlog = plan, probe = plan;
    shuffled.shuffle = plan.count;
    shuffled.spread_us++;
    backlog.queue = "backlog";
    probe.first = plan.count;
    struct load_lateness lateness;
    if (!work_send(server, LOAD_PUT, &plan, NULL) ||
        !work_send(server, LOAD_REPLACE, &shuffled, &figures[0]) ||
        !work_deliver(server, backlog, &figures[1]) || !work_lateness(server, probe, &lateness))
        return false;
    figures[2] = (double)lateness.p99_us;
    /* In the order of the replacements, they would be neighbours in the journal. */
    return work_send(server, LOAD_CANCEL, &plan, &figures[3]);
}

static const struct row *const full_rows = ROWS(
    {"stored after twice `--large` events", .unit = "MB"},
    {"RAM that the restarted daemon has gained after look-ups", "MB", .goals = {{.bound = 32}}},
    {"restart, with no job", "ms", .goals = {{.bound = 100}}},
    {"look-up by id, warm", "us", .goals = {{.bound = 10000}}},
    {"look-up by group, warm", "us", .goals = {{.bound = 10000}}},
    {"look-up by id, cold", "us", .goals = {{.bound = 100000}}},
    {"look-up by group, cold", "us", .goals = {{.bound = 100000}}},
    {"lateness p99 during look-ups, 5,000 due a second", "us", .goals = {{.bound = 1000}}});

static bool fill(struct server *server)
{
    struct load_plan plan = work_plan(server);
    uint64_t events = EVENTS_PER_LARGE * (uint64_t)server->options->large;
    plan.groups = events / JOBS_PER_GROUP + 1;
    if (!server_has_room(server, events * DISK_BYTES_PER_EVENT))
        return false;
    for (; plan.first < events; plan.first += plan.count)
        if (!work_deliver(server, plan, NULL))
            return false;
    return true;
}

static bool time_lookup(struct talk *talk, const char *filter, int count, double *median_us)
{
    g_autoptr(GArray) times = g_array_new(false, false, sizeof(double));
    for (int at = 0; at < count; at++) {
        int64_t began_us = load_steady_us();
        if (!talk_ask(talk, "OK {\"events\":[{*", "HISTORY pending %s", filter))
            return false;
        g_array_append_val(times, (double){(double)(load_steady_us() - began_us)});
    }
    *median_us = median_of(times);
    return true;
}

static bool time_lookups(struct server *server, struct talk *talk, double *figures)
{
    json_auto_t *page =
        talk_ask(talk, "OK {*", "HISTORY pending limit=1") ? delayqd_json(talk) : NULL;
    const char *id, *group;
    if (!page || json_unpack(page, "{s[{ssss}]}", "events", "id", &id, "group", &group) != 0)
        return page && load_fail(&server->target, "history has no event with a group");
    g_autofree char *by_id = g_strconcat("id=", id, NULL),
                    *by_group = g_strconcat("group=", group, NULL);
    const char *filters[] = {by_id, by_group};
    for (size_t at = 0; at < G_N_ELEMENTS(filters); at++) {
        evict_folder(server->folder);
        if (!time_lookup(talk, filters[at], 1, &figures[2 + at]) ||
            !time_lookup(talk, filters[at], WARM_LOOKUPS, &figures[at]))
            return false;
    }
    struct bystander bystander;
    bystander_start(&bystander, server);
    bool is_done = true;
    for (int64_t end_us = load_steady_us() + work_duration_us(server, 2);
         is_done && load_steady_us() < end_us;)
        is_done = time_lookup(talk, by_id, 1, &(double){0});
    return bystander_finish(&bystander, &figures[4]) && is_done;
}

static bool measure_full(struct server *server, G_GNUC_UNUSED const void *detail, double *figures)
{
    int64_t fresh_bytes = process_resident_bytes(server->pid);
    if (!fill(server) || !server_restart(server, &figures[2]))
        return false;
    g_autoptr(talk_t) talk = talk_open(&server->target);
    json_auto_t *stats =
        talk && time_lookups(server, talk, &figures[3]) && talk_ask(talk, "OK {*", "STATS")
            ? delayqd_json(talk)
            : NULL;
    figures[0] = (double)json_integer_value(json_object_get(stats, "history_bytes")) / 1e6;
    figures[1] = (double)(process_resident_bytes(server->pid) - fresh_bytes) / 1e6;
    return stats;
}

void group_history(struct bench *bench)
{
    off = delayqd_server;
    off.name = OFF;
    off.command = command_without_history;
    trial_run(bench, &(struct trial){TABLE, rate_rows, CONTENDERS(&delayqd_server, &off),
                                     .measure = measure_rates});
    trial_run(bench, &(struct trial){"With a full history", full_rows, CONTENDERS(&delayqd_server),
                                     .once = true, .measure = measure_full});
}
