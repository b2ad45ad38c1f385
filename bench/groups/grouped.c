#include "bench/groups/groups.h"
#include "bench/servers/delayqd.h"
#include "bench/servers/servers.h"

#define TABLE "Groups"
#define PLAIN "no groups"

enum { GROUPS = 100000, QUEUES = 100, JOBS_PER_GROUP = 5, LOOKUPS = 51 };

static struct contender plain;

static const struct row *const rate_rows =
    ROWS({"PUT, 8 x 256, in 100,000 groups", "/s", .goals = {{PLAIN, .times = 0.7}}},
         {"deliver and ack them", "/s", .goals = {{PLAIN, .times = 0.7}}},
         {"PUT for now with `group-concurrency=1`", "/s", .goals = {{PLAIN, .times = 0.5}}},
         {"deliver and ack with `group-concurrency=1`", "/s", .goals = {{PLAIN, .times = 0.5}}});

static bool measure_rates(struct server *server, G_GNUC_UNUSED const void *detail, double *figures)
{
    g_autoptr(talk_t) talk = talk_open(&server->target);
    struct load_plan plan = work_plan(server);
    plan.groups = server->contender == &plain ? 0 : GROUPS;
    if (!talk || !work_send(server, LOAD_PUT, &plan, &figures[0]))
        return false;
    plan.queue = "backlog";
    if (!work_deliver(server, plan, &figures[1]) ||
        (plan.groups && !talk_ask(talk, "OK *", "QUEUE backlog group-concurrency=1")))
        return false;
    plan.delay_us = plan.spread_us = 0;
    return work_send(server, LOAD_PUT, &plan, &figures[2]) && work_drain(server, plan, &figures[3]);
}

static const struct row *const cost_rows =
    ROWS({"more RAM for a job that has a group to itself", "B", .goals = {{.bound = 40}}},
         {"lateness p99 beside a group at its limit with a million ready", "us",
          .goals = {{.bound = 1000}}});

static bool put_and_weigh(struct server *server, struct talk *talk, struct load_plan plan,
                          double *bytes)
{
    if (!work_send(server, LOAD_PUT, &plan, NULL))
        return false;
    json_auto_t *stats = talk_ask(talk, "OK {*", "STATS") ? delayqd_json(talk) : NULL;
    *bytes = (double)json_integer_value(json_object_get(stats, "memory_bytes"));
    return stats;
}

static bool measure_costs(struct server *server, G_GNUC_UNUSED const void *detail, double *figures)
{
    g_autoptr(talk_t) talk = talk_open(&server->target);
    struct load_plan plan = work_plan(server);
    const char *const queues[] = {"warm-up", "plain", "grouped"};
    double bytes[G_N_ELEMENTS(queues)];
    for (size_t at = 0; at < G_N_ELEMENTS(queues); at++) {
        plan.queue = queues[at];
        plan.groups = at == 2 ? plan.count : 0;
        if (!talk || !put_and_weigh(server, talk, plan, &bytes[at]))
            return false;
    }
    figures[0] = (bytes[2] - 2 * bytes[1] + bytes[0]) / (double)plan.count;

    /* The large group's first job waits for a retry, and so holds up the rest. */
    plan.queue = "fair";
    plan.options = "group=large";
    plan.delay_us = plan.spread_us = 0;
    plan.groups = 0;
    if (!talk_ask(talk, "OK *", "QUEUE fair group-concurrency=1") ||
        !talk_ask(talk, "OK *",
                  "RESTORE fair id=first group=large tried=1 retry-at=2099-01-01T00:00Z now x") ||
        !work_send(server, LOAD_PUT, &plan, NULL))
        return false;
    server->jobs++;
    plan.first = plan.count;
    plan.options = NULL;
    plan.groups = GROUPS;
    struct load_lateness lateness = {0};
    bool good = work_lateness(server, plan, &lateness);
    figures[1] = (double)lateness.p99_us;
    return good;
}

static const struct row *const lookup_rows =
    ROWS({"LIST of a group in one queue", "us", .goals = {{.bound = 1000}}},
         {"LIST * of a group", "us", .goals = {{.bound = 1000}}},
         {"LIST * of a group with a job in each of 100 queues", "us", .goals = {{.bound = 1000}}},
         {"PURGE * of a group, beside its sync", "us", .goals = {{.bound = 1000}}},
         {"PURGE * of one with a job in each of 100 queues, likewise", "us",
          .goals = {{.bound = 1000}}});

/* The command ends in the number of a group. */
static bool time_median(struct talk *talk, const char *pattern, const char *command,
                        double *median_us)
{
    g_autoptr(GArray) times = g_array_new(false, false, sizeof(double));
    for (int number = 0; number < LOOKUPS; number++) {
        int64_t began_us = load_steady_us();
        if (!talk_ask(talk, pattern, "%s%d", command, number))
            return false;
        double us = (double)(load_steady_us() - began_us);
        g_array_append_val(times, us);
    }
    *median_us = median_of(times);
    return true;
}

static bool put_wide_groups(struct talk *talk)
{
    for (int job = 0; job < LOOKUPS * QUEUES; job++)
        buffer_printf(&talk->link.output, "PUT pending%d group=wide%d 1d x\r\n", job % QUEUES,
                      job / QUEUES);
    for (int job = 0; job < LOOKUPS * QUEUES; job++)
        if (!talk_expect(talk, "OK *"))
            return false;
    return true;
}

static bool measure_lookups(struct server *server, G_GNUC_UNUSED const void *detail,
                            double *figures)
{
    g_autoptr(talk_t) talk = talk_open(&server->target);
    struct load_plan plan = work_plan(server);
    plan.count = (uint64_t)server->options->large;
    plan.queues = QUEUES;
    /* One more, so that a group's jobs fall into different queues. */
    plan.groups = plan.count / JOBS_PER_GROUP + 1;
    double sync_us = 0;
    bool good = talk && work_send(server, LOAD_PUT, &plan, NULL) && put_wide_groups(talk) &&
                time_median(talk, "OK {\"jobs\":[{*", "LIST pending7 group=wide", &figures[0]) &&
                time_median(talk, "OK {\"jobs\":[{*", "LIST * payloads=yes group=g", &figures[1]) &&
                time_median(talk, "OK {\"jobs\":[{*", "LIST * group=wide", &figures[2]) &&
                time_median(talk, "OK *", "PUT sync 1d ", &sync_us) &&
                time_median(talk, "OK ?", "PURGE * group=g", &figures[3]) &&
                time_median(talk, "OK 100", "PURGE * group=wide", &figures[4]);
    /* The jobs that stood for a sync have come, and the first groups have gone. */
    server->jobs += LOOKUPS;
    for (uint64_t group = 0; group < LOOKUPS; group++)
        server->jobs -= (plan.count - group + plan.groups - 1) / plan.groups;
    figures[3] = MAX(1, figures[3] - sync_us);
    figures[4] = MAX(1, figures[4] - sync_us);
    return good;
}

void group_grouped(struct bench *bench)
{
    plain = delayqd_server;
    plain.name = PLAIN;
    const struct contender *const *alone = CONTENDERS(&delayqd_server);
    trial_run(bench, &(struct trial){TABLE, rate_rows, CONTENDERS(&delayqd_server, &plain),
                                     .measure = measure_rates});
    trial_run(bench,
              &(struct trial){TABLE, cost_rows, alone, .once = true, .measure = measure_costs});
    trial_run(bench,
              &(struct trial){TABLE, lookup_rows, alone, .once = true, .measure = measure_lookups});
}
