#include "daemon/engine/audience.h"
#include "daemon/engine/commands.h"
#include "daemon/engine/describe.h"
#include "daemon/engine/upkeep.h"
#include "protocol/names.h"

/* Queues bring their figures up to date in their own time; STATS lets this much of that go first.
 */
enum { CATCH_UP_STEPS = 4 * SLICE_STEPS };

struct subject {
    const struct tally *tally;
    uint32_t subscribers;
    int64_t next_due[CLOCK_COUNT];
    int64_t oldest_ready; /* steady */
};

static int64_t time_of(const struct heap_node *node)
{
    return node->place ? node->time : NEVER;
}

static struct subject subject_of(const struct engine *engine, const struct queue *queue)
{
    struct subject subject = {
        &queue->tally,
        audiences_count(engine, queue),
        {time_of(&queue->soonest[STEADY_CLOCK]), time_of(&queue->soonest[WALL_CLOCK])},
        time_of(&queue->oldest),
    };
    return subject;
}

static void set_number(json_t *object, const char *key, int64_t number)
{
    json_object_set_new_nocheck(object, key, number == NEVER ? json_null() : json_integer(number));
}

static json_t *describe_subject(const struct engine *engine, const struct subject *subject)
{
#define COUNTER_NAME(constant, name, help) name,
    static const char *const counter_names[] = {COUNTERS(COUNTER_NAME)};
    const struct tally *tally = subject->tally;
    json_t *object = json_object();
    int64_t retained = 0;
    for (enum job_state state = 0; state < STATE_COUNT; state++) {
        if (state_has_ended(state))
            retained += tally->jobs[state];
        else
            set_number(object, state_name(state), tally->jobs[state]);
    }
    set_number(object, "retained", retained);
    set_number(object, "subscribers", subject->subscribers);
    for (int counter = 0; counter < COUNTER_COUNT; counter++)
        set_number(object, counter_names[counter], (int64_t)tally->counters[counter]);

    int64_t next_due_ms = NEVER;
    for (enum clock_kind clock = 0; clock < CLOCK_COUNT; clock++)
        if (subject->next_due[clock] != NEVER)
            next_due_ms = earlier(
                next_due_ms, as_wall_ms(engine, (struct instant){subject->next_due[clock], clock}));
    set_number(object, "next_due_ms", next_due_ms);
    set_number(object, "oldest_ready_age_ms",
               subject->oldest_ready == NEVER
                   ? NEVER
                   : later(0, steady_now(engine) - subject->oldest_ready) / US_PER_MS);
    set_number(object, "lateness_p50_us", histogram_quantile(tally->lateness, 500));
    set_number(object, "lateness_p99_us", histogram_quantile(tally->lateness, 990));
    set_number(object, "lateness_p999_us", histogram_quantile(tally->lateness, 999));
    set_number(object, "lateness_max_us", histogram_quantile(tally->lateness, 1000));
    return object;
}

static json_t *describe_daemon(const struct engine *engine)
{
    json_t *object =
        describe_subject(engine, &(struct subject){&engine->store.tally,
                                                   engine->subscriber_count,
                                                   {heap_first_time(&engine->soonest[STEADY_CLOCK]),
                                                    heap_first_time(&engine->soonest[WALL_CLOCK])},
                                                   heap_first_time(&engine->oldest)});
    struct journal_figures journal = journal_figures(engine->journal);
    set_number(object, "queues", (int64_t)(engine->store.queues.count - engine->drained_count));
    set_number(object, "connections", (int64_t)engine->session_count);
    set_number(object, "journal_bytes", (int64_t)journal.disk_bytes);
    set_number(object, "live_bytes", (int64_t)journal.live_bytes);
    json_object_set_new_nocheck(object, "disk_full", json_boolean(journal.full));
    set_number(object, "memory_bytes", (int64_t)engine->setup.resident_bytes());
    set_number(object, "failed_reads", (int64_t)journal.failed_reads);
    set_number(object, "syncs", (int64_t)journal.syncs);
    set_number(object, "sync_p50_us", histogram_quantile(journal.sync_times, 500));
    set_number(object, "sync_p99_us", histogram_quantile(journal.sync_times, 990));
    set_number(object, "uptime_s", (steady_now(engine) - engine->started_at) / US_PER_S);
    return object;
}

static json_t *describe_one_queue(struct engine *engine, struct text name)
{
    const struct queue *queue = store_find_queue(&engine->store, name);
    struct queue no_queue = {.name.text = name};
    struct subject subject = subject_of(engine, queue ? queue : &no_queue);
    json_t *object = describe_subject(engine, &subject);
    json_object_set_new_nocheck(object, "paused", json_boolean(queue && queue->settings.paused));
    return object;
}

enum step run_stats(struct session *session, const struct request *request)
{
    struct engine *engine = session->engine;
    engine->steps_left = CATCH_UP_STEPS;
    upkeep_run(engine);
    engine->steps_left = 0;
    return answer_json(session, request->queue.size ? describe_one_queue(engine, request->queue)
                                                    : describe_daemon(engine));
}
