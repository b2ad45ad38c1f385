/* One queue goes through all the steps in order, and each leaves it as the next one needs it. */

#include "bench/groups/groups.h"
#include "bench/harness/bystander.h"
#include "bench/servers/delayqd.h"
#include "bench/servers/servers.h"

#include <inttypes.h>

enum {
    SMALL_JOBS = 1000,
    SPREAD_DAYS = 365,
    MARKERS = 2,
    SEARCH_US_MAX = 2 * US_PER_S,
    REPEAT_US = 200 * US_PER_MS,
    BURST_WATCH_AHEAD_US = 50 * US_PER_MS,
};

static struct contender small, large;

struct scene {
    struct server *server;
    struct talk *talk;
    struct load_plan plan, burst;
    double put_per_second;
    char after[sizeof "after=" +
               CURSOR_BYTES_MAX]; /* an option for LIST, at the middle of the queue */
    int64_t marker_due_ms;
    int64_t began_us, ended_us; /* Unix times; a step may set them to leave something out */
};

static bool wrong(struct scene *scene, const char *expected)
{
    return load_unexpected(&scene->talk->link, expected, text_of(scene->talk->line));
}

static json_t *ask_json(struct scene *scene, const char *verb, const char *options)
{
    bool good = talk_ask(scene->talk, "OK {*", "%s %s %s", verb, scene->plan.queue, options);
    scene->ended_us = load_wall_us();
    return good ? delayqd_json(scene->talk) : NULL;
}

static bool fill(struct scene *scene)
{
    scene->plan.spread_us = SPREAD_DAYS * 24 * US_PER_HOUR;
    for (int i = 0; i < MARKERS; i++, scene->server->jobs++)
        if (!talk_ask(scene->talk, "OK *", "PUT %s id=marker-%d %dd x", scene->plan.queue, i,
                      SPREAD_DAYS / 2))
            return false;
    return work_send(scene->server, LOAD_PUT, &scene->plan, &scene->put_per_second);
}

static int64_t due_ms_of(const json_t *jobs, size_t index)
{
    return json_integer_value(json_object_get(json_array_get(jobs, index), "due_ms"));
}

static bool list_page(struct scene *scene, const char *options, int64_t least_due_ms)
{
    g_autoptr(json_t) page = ask_json(scene, "LIST", options);
    if (!page)
        return false;
    const json_t *jobs = json_object_get(page, "jobs");
    for (size_t i = 0; i < PAGE_SIZE_DEFAULT; least_due_ms = due_ms_of(jobs, i++))
        if (due_ms_of(jobs, i) < least_due_ms)
            return wrong(scene, "a full page, in due order");
    return true;
}

static bool list_first(struct scene *scene)
{
    return list_page(scene, "", 1);
}

/* A scan may end a page early, so this follows the cursor until the marker shows. */
static bool list_filtered(struct scene *scene)
{
    for (uint64_t pages = 0; !scene->marker_due_ms; pages++) {
        g_autofree char *options = g_strconcat("prefix=marker- limit=1 ", scene->after, NULL);
        g_autoptr(json_t) page = ask_json(scene, "LIST", options);
        if (!page)
            return false;
        const char *next = json_string_value(json_object_get(page, "next"));
        if (!next || pages > scene->plan.count)
            return wrong(scene, "the first marker, and a cursor");
        g_snprintf(scene->after, sizeof scene->after, "after=%s", next);
        scene->marker_due_ms = due_ms_of(json_object_get(page, "jobs"), 0);
    }
    return strstr(scene->talk->line, "\"marker-0\"") || wrong(scene, "the first marker");
}

static bool list_unmatched(struct scene *scene)
{
    return talk_ask(scene->talk, "OK {\"jobs\":[],\"next\":null}", "LIST %s prefix=none-",
                    scene->plan.queue);
}

static bool purge_unmatched(struct scene *scene)
{
    return talk_ask(scene->talk, "OK 0", "PURGE %s prefix=nothing-", scene->plan.queue);
}

static bool list_deep(struct scene *scene)
{
    return list_page(scene, scene->after, scene->marker_due_ms);
}

static bool list_queues(struct scene *scene)
{
    g_autofree char *name = g_strdup_printf("OK {*\"%s\"*", scene->plan.queue);
    return talk_ask(scene->talk, name, "QUEUES");
}

static bool stats(struct scene *scene)
{
    g_autoptr(json_t) answer = ask_json(scene, "STATS", "");
    return answer && (json_integer_value(json_object_get(answer, "waiting")) ==
                          (int64_t)scene->server->jobs ||
                      wrong(scene, "every job waiting"));
}

static bool pause_and_resume(struct scene *scene)
{
    return talk_ask(scene->talk, "OK", "PAUSE %s", scene->plan.queue) &&
           talk_ask(scene->talk, "OK", "RESUME %s", scene->plan.queue);
}

static bool gather_burst(struct scene *scene)
{
    struct server *server = scene->server;
    struct load_plan *burst = &scene->burst;
    *burst = scene->plan;
    burst->first = scene->plan.count;
    burst->count = MIN(scene->plan.count, (uint64_t)server->options->jobs);
    return work_gather(server, burst, scene->put_per_second, BURST_WATCH_AHEAD_US) &&
           server_rest(server, burst->due_us - BURST_WATCH_AHEAD_US - load_wall_us());
}

static bool drain_burst(struct scene *scene)
{
    scene->began_us = scene->burst.due_us;
    return work_drain(scene->server, scene->burst, NULL);
}

static bool change_all(struct scene *scene, const char *verb)
{
    g_autofree char *answer = g_strdup_printf("OK %" PRIu64, scene->server->jobs);
    return talk_ask(scene->talk, answer, "%s %s", verb, scene->plan.queue);
}

static bool purge(struct scene *scene)
{
    bool good = change_all(scene, "PURGE");
    scene->server->jobs = 0;
    return good;
}

static bool bury(struct scene *scene)
{
    scene->plan.verb = "RESTORE";
    scene->plan.options = "state=dead tried=1";
    scene->plan.delay_us = scene->plan.spread_us = 0;
    return work_send(scene->server, LOAD_PUT, &scene->plan, NULL);
}

static bool revive(struct scene *scene)
{
    return change_all(scene, "REVIVE");
}

static bool expire(struct scene *scene)
{
    scene->server->jobs = 0;
    return talk_ask(scene->talk, "OK {*", "QUEUE %s expires=1ms", scene->plan.queue) &&
           delayqd_await_empty(scene->server, scene->talk, scene->plan.queue);
}

/* A step that is repeated should cost about the same at any size. A search by prefix has a bound.
 */
enum step_kind { ONCE, REPEATED, SEARCH };

#define EACH_STEP(STEP)                                                                            \
    STEP("LIST, first page, first look", fill, list_first, ONCE)                                   \
    STEP("LIST, first page", NULL, list_first, REPEATED)                                           \
    STEP("LIST prefix=, to a match halfway", NULL, list_filtered, SEARCH)                          \
    STEP("LIST prefix=, with no match", NULL, list_unmatched, SEARCH)                              \
    STEP("PURGE prefix=, with no match", NULL, purge_unmatched, SEARCH)                            \
    STEP("LIST, a page halfway", NULL, list_deep, REPEATED)                                        \
    STEP("QUEUES", NULL, list_queues, REPEATED)                                                    \
    STEP("STATS", NULL, stats, REPEATED)                                                           \
    STEP("PAUSE and RESUME", NULL, pause_and_resume, REPEATED)                                     \
    STEP("up to a million due at one instant, all acked", gather_burst, drain_burst, ONCE)         \
    STEP("PURGE of all", NULL, purge, ONCE)                                                        \
    STEP("REVIVE of all", bury, revive, ONCE)                                                      \
    STEP("expiry of all", NULL, expire, ONCE)

#define STEP_ENTRY(name, prepare, run, kind) {prepare, run, kind},
static const struct step {
    bool (*prepare)(struct scene *scene), (*run)(struct scene *scene);
    enum step_kind kind;
} steps[] = {EACH_STEP(STEP_ENTRY)};

#define STEP_ROWS(name, prepare, run, kind)                                                        \
    {name, "us",                                                                                   \
     .goals = {{(kind) == REPEATED ? "small" : NULL, .times = 0.5,                                 \
                .bound = (kind) == SEARCH ? SEARCH_US_MAX : 0, .column = "large"}}},               \
        {name ": another queue's p99 lateness", "us",                                              \
         .goals = {{.bound = US_PER_MS, .column = "small"},                                        \
                   {.bound = US_PER_MS, .column = "large"}}},
static const struct row rows[] = {EACH_STEP(STEP_ROWS){0}};

static bool time_step(struct scene *scene, const struct step *step, double *median_us)
{
    g_autoptr(GArray) times = g_array_new(false, false, sizeof(double));
    int64_t end_us = load_steady_us() + REPEAT_US;
    do {
        scene->began_us = load_wall_us();
        scene->ended_us = 0;
        if (!step->run(scene))
            return false;
        double took_us = (double)((scene->ended_us ?: load_wall_us()) - scene->began_us);
        g_array_append_val(times, took_us);
    } while (step->kind == REPEATED && load_steady_us() < end_us);
    *median_us = median_of(times);
    return true;
}

static bool measure(struct server *server, G_GNUC_UNUSED const void *detail, double *figures)
{
    g_autoptr(talk_t) talk = talk_open(&server->target);
    struct scene scene = {server, talk, .plan = work_plan(server)};
    scene.plan.count = server->contender == &small ? SMALL_JOBS : (uint64_t)server->options->large;
    for (size_t i = 0; talk && i < G_N_ELEMENTS(steps); i++) {
        if (steps[i].prepare && !steps[i].prepare(&scene))
            return false;
        struct bystander bystander;
        bystander_start(&bystander, server);
        bool good = time_step(&scene, &steps[i], &figures[2 * i]);
        if (!bystander_finish(&bystander, &figures[2 * i + 1]) || !good ||
            !server_check_count(server))
            return false;
    }
    return talk != NULL;
}

void group_commands(struct bench *bench)
{
    small = large = delayqd_server;
    small.name = "small";
    large.name = "large";
    trial_run(bench,
              &(struct trial){"Commands on a small queue (1,000 jobs) and a `--large` one", rows,
                              CONTENDERS(&small, &large), .once = true, .measure = measure});
}
