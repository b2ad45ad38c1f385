/* TLS and HTTP: what they cost a producer, and what being watched costs the deliveries. */

#include "bench/groups/groups.h"
#include "bench/harness/bystander.h"
#include "bench/harness/tunnel.h"
#include "bench/servers/doorway.h"
#include "bench/servers/http_dialect.h"

#include <inttypes.h>

enum { SMALL_JOBS = 1000, OTHER_QUEUES = 1000, WATCH_PER_TIMED_SECOND = 10 };

static struct doorway plain = {.name = "delayqd", "--listen", "", &load_delayq};
static struct doorway tls = {.name = "TLS", "--listen", "tls://", &load_delayq, .is_tls = true};
static struct doorway http = {.name = "HTTP", "--http", "", &http_dialect};
static struct doorway https = {
    .name = "HTTPS", "--http", "https://", &http_dialect, .is_tls = true};
static struct doorway small = {.name = "small", "--http", "", &http_dialect};
static struct doorway large = {.name = "large", "--http", "", &http_dialect};

static const struct shape {
    size_t connections, depth;
    const struct row *rows;
} shapes[] = {
    {1, 1, ROWS({"PUT by port, 1 x 1 in flight", .unit = "/s"})},
    {50, 1, ROWS({"PUT by port, 50 x 1", .unit = "/s"})},
    {8, 256, ROWS({"PUT by port, 8 x 256", .unit = "/s"})},
};

static bool measure_puts(struct server *server, const void *detail, double *figures)
{
    const struct shape *shape = detail;
    struct load_plan plan = work_timed_plan(server);
    plan.connections = shape->connections;
    plan.depth = shape->depth;
    struct load_target target = doorway_target(server);
    struct load_rate rate;
    if (!(((const struct doorway *)server->contender)->is_tls
              ? tunnel_put(&target, &plan, &rate)
              : load_send(&target, LOAD_PUT, &plan, &rate)))
        return load_fail(&server->target, "%s", target.error);
    server->jobs += rate.count;
    *figures = (double)rate.count * US_PER_S / (double)rate.elapsed_us;
    return true;
}

/* What the dashboard's overview and its view of a queue ask each second. */
static const char *const dashboard_commands[] = {
    "STATS",
    "QUEUES sort=trouble limit=20",
    "TRENDS span=5m",
    "TIMELINE span=1d buckets=48",
    "STATS pending",
    "QUEUE pending",
    "TRENDS pending span=5m",
    "ENDPOINTS pending",
    "LIST pending limit=20",
    "TIMELINE pending span=1d buckets=48",
};

static bool fetch(struct talk *talk, struct text command, struct text *body)
{
    http_add_request(&talk->link.output, command);
    for (talk->driver.progressed = true; !http_take_answer(&talk->link, body);)
        if (!load_driver_turn(&talk->driver))
            return false;
    return true;
}

static bool look(struct talk *talk, uint64_t pending_jobs, GArray *scrape_times)
{
    struct text body = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(dashboard_commands); i++)
        if (!fetch(talk, text_of(dashboard_commands[i]), &body))
            return false;
    int64_t began_us = load_steady_us();
    if (!fetch(talk, TEXT(""), &body))
        return false;
    double took_us = (double)(load_steady_us() - began_us);
    g_array_append_val(scrape_times, took_us);
    g_autofree char *count =
        g_strdup_printf("{queue=\"pending\",state=\"waiting\"} %" PRIu64 "\n", pending_jobs);
    return memmem(body.data, body.size, count, strlen(count)) ||
           load_unexpected(&talk->link, "the count of jobs", body);
}

static bool watch(struct server *server, int64_t duration_us, uint64_t pending_jobs,
                  double *scrape_us)
{
    struct load_target target = doorway_target(server);
    g_autoptr(talk_t) talk = talk_open(&target);
    g_autoptr(GArray) scrape_times = g_array_new(false, false, sizeof(double));
    int64_t end_us = load_steady_us() + duration_us;
    for (int64_t at_us = end_us - duration_us; at_us < end_us; at_us += US_PER_S) {
        if (!talk || !look(talk, pending_jobs, scrape_times))
            return load_fail(&server->target, "%s", target.error);
        if (!server_rest(server, MIN(end_us, at_us + US_PER_S) - load_steady_us()))
            return false;
    }
    *scrape_us = median_of(scrape_times);
    return true;
}

static const struct row *const watch_rows =
    ROWS({"p99 lateness under a dashboard and a scrape each second", "us",
          .goals = {{.bound = US_PER_MS, .column = "large"}}},
         {"p99 lateness with neither", .unit = "us"},
         {"a scrape of 100 queues", "us", .goals = {{"small", .times = 0.5, .column = "large"}}});

static bool measure_watching(struct server *server, G_GNUC_UNUSED const void *detail,
                             double *figures)
{
    struct load_plan plan = work_plan(server), others = plan;
    plan.count =
        server->contender == &small.contender ? SMALL_JOBS : (uint64_t)server->options->large;
    others.queue = "tenant-";
    others.count = others.queues = OTHER_QUEUES;
    if (!work_send(server, LOAD_PUT, &plan, NULL) || !work_send(server, LOAD_PUT, &others, NULL))
        return false;

    int64_t duration_us = (int64_t)(server->options->seconds * WATCH_PER_TIMED_SECOND * US_PER_S);
    struct bystander bystander;
    bystander_start(&bystander, server);
    server_rest(server, duration_us);
    if (!bystander_finish(&bystander, &figures[1]))
        return false;
    bystander_start(&bystander, server);
    bool good = watch(server, duration_us, plan.count, &figures[2]);
    return bystander_finish(&bystander, &figures[0]) && good;
}

void group_ports(struct bench *bench)
{
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
        trial_run(bench,
                  &(struct trial){"Through TLS and `POST /command`", shapes[i].rows,
                                  CONTENDERS(doorway_contender(&plain), doorway_contender(&tls),
                                             doorway_contender(&http), doorway_contender(&https)),
                                  .once = true, .measure = measure_puts, .detail = &shapes[i]});
    trial_run(bench,
              &(struct trial){"Being watched, with 1,000 jobs and with `--large`", watch_rows,
                              CONTENDERS(doorway_contender(&small), doorway_contender(&large)),
                              .once = true, .measure = measure_watching});
}
