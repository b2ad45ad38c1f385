#include "daemon/engine/commands/handlers.h"

/* Queues bring their figures up to date in their own time; STATS lets this much of that go first.
 */
enum { CATCH_UP_STEPS = 4 * SLICE_STEPS };
static_assert(NEVER == STAT_NULL, "a time that never comes is shown as null");

static void set_tally(int64_t *values, const struct tally *tally)
{
    for (enum job_state job_state = 0; job_state < STATE_COUNT; job_state++)
        values[MIN(STAT_WAITING + job_state, STAT_RETAINED)] += tally->jobs[job_state];
    for (int counter = 0; counter < COUNTER_COUNT; counter++)
        values[STAT_COUNTERS + counter] = (int64_t)tally->counters[counter];
    values[STAT_LATENESS_P50_US] = histogram_quantile(tally->lateness, 500);
    values[STAT_LATENESS_P99_US] = histogram_quantile(tally->lateness, 990);
    values[STAT_LATENESS_P999_US] = histogram_quantile(tally->lateness, 999);
    values[STAT_LATENESS_MAX_US] = histogram_quantile(tally->lateness, 1000);
}

static void set_times(const struct state *state, int64_t *values, int64_t steady_due,
                      int64_t wall_due, int64_t oldest_ready)
{
    if (steady_due != NEVER)
        wall_due = earlier(wall_due, as_wall(state, (struct instant){steady_due, STEADY_CLOCK}));
    values[STAT_NEXT_DUE_MS] =
        wall_due == NEVER ? STAT_NULL : as_wall_ms(state, (struct instant){wall_due, WALL_CLOCK});
    values[STAT_OLDEST_READY_AGE_MS] =
        oldest_ready == NEVER ? STAT_NULL : later(0, steady_now(state) - oldest_ready) / US_PER_MS;
}

static void set_for_daemon(const struct client *client, int64_t *values)
{
    const struct scheduler *scheduler = client->scheduler;
    const struct state *state = scheduler->state;
    struct journal_figures journal = journal_figures(state->journal);
    set_tally(values, &state->store.tally);
    set_times(state, values, heap_first_time(&scheduler->soonest[STEADY_CLOCK]),
              heap_first_time(&scheduler->soonest[WALL_CLOCK]),
              heap_first_time(&scheduler->oldest));
    values[STAT_SUBSCRIBERS] = (int64_t)state->subscription_count;
    values[STAT_QUEUES] = (int64_t)(state->store.queues.count - state->drained_count);
    values[STAT_CONNECTIONS] =
        (int64_t)client->consumer.calls->count_connections(client->consumer.session);
    values[STAT_JOURNAL_BYTES] = (int64_t)journal.disk_bytes;
    values[STAT_LIVE_BYTES] = (int64_t)journal.live_bytes;
    values[STAT_HISTORY_BYTES] = (int64_t)history_bytes(state->history);
    values[STAT_NOTICES_OWED] = (int64_t)state->notices.all.count;
    values[STAT_DISK_FULL] = journal.full;
    values[STAT_MEMORY_BYTES] = (int64_t)state->setup.resident_bytes();
    values[STAT_FAILED_READS] = (int64_t)journal.failed_reads;
    values[STAT_SYNCS] = (int64_t)journal.syncs;
    values[STAT_SYNC_P50_US] = histogram_quantile(journal.sync_times, 500);
    values[STAT_SYNC_P99_US] = histogram_quantile(journal.sync_times, 990);
    values[STAT_UPTIME_S] = (steady_now(state) - state->started_at) / US_PER_S;
}

static int64_t time_of(const struct heap_node *node)
{
    return node->place ? node->time : NEVER;
}

static void set_for_queue(const struct scheduler *scheduler, struct text name, int64_t *values)
{
    struct queue no_queue = {.name.text = name};
    const struct queue *queue = store_find_queue(&scheduler->state->store, name);
    queue = queue ? queue : &no_queue;
    set_tally(values, &queue->tally);
    set_times(scheduler->state, values, time_of(&queue->soonest[STEADY_CLOCK]),
              time_of(&queue->soonest[WALL_CLOCK]), time_of(&queue->oldest));
    values[STAT_SUBSCRIBERS] = consumers_count(scheduler->consumers, queue);
    values[STAT_PAUSED] = queue->settings.paused;
}

enum step run_stats(struct client *client, const struct request *request)
{
    scheduler_run(client->scheduler, CATCH_UP_STEPS);
    client->state->budget.steps = 0;
    struct stats stats = {.is_of_queue = request->queue.size != 0};
    if (stats.is_of_queue)
        set_for_queue(client->scheduler, request->queue, stats.values);
    else
        set_for_daemon(client, stats.values);
    return answer(client, (struct result){.data = BYTES_OF(stats)});
}
