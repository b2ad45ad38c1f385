/* QUEUES: one pass over the names, which keeps the first queues of the order that is asked for. */

#include "daemon/engine/commands/handlers.h"
#include "daemon/engine/commands/search.h"
#include "daemon/engine/delivery/status.h"
#include "daemon/engine/state/job.h"
#include "protocol/names.h"
#include "protocol/words.h"

#include <glib.h>
#include <stdlib.h>

enum { PASS_QUEUES = 32, STEPS_PER_PASS = 16, STEPS_PER_KEPT = 2, STEPS_PER_FOLDING = 2 };

struct selection {
    struct queue_key after; /* with no name on the first page */
    char cursor[CURSOR_DATA_BYTES_MAX];
    char *sought; /* contains=, with its case folded */
    size_t name_size;
    char name[QUEUE_NAME_BYTES_MAX]; /* of the last queue that was looked at */
    bool has_seen_all;
    struct buffer data;
    /* In order. One more than a page is kept, which shows that there is another. */
    size_t limit, count, written;
    struct queue_summary *kept[];
};

static void deinit(void *progress)
{
    struct selection *selection = progress;
    while (selection->count)
        free(selection->kept[--selection->count]);
    g_free(selection->sought);
    buffer_deinit(&selection->data);
}

static bool begin_selection(struct client *client, const struct request *request, struct error *err)
{
    size_t limit = (size_t)request_number(request, OPTION_LIMIT, PAGE_SIZE_DEFAULT);
    struct selection *selection =
        begin_progress(client, sizeof *selection + (limit + 1) * sizeof(void *), deinit);
    selection->limit = limit;
    struct text cursor = request_text(request, OPTION_AFTER);
    struct text sought = request_text(request, OPTION_CONTAINS);
    if (!text_is_utf8(sought) || memchr(sought.data, '\0', sought.size))
        return error_set(err, ERROR_SYNTAX, "contains= takes text in UTF-8, as names are");
    selection->sought = g_utf8_casefold(sought.data, (gssize)sought.size);
    if (cursor.size && !queue_key_decode(cursor, selection->cursor, &selection->after))
        return refuse_cursor(err);
    if (cursor.size && !request_has(request, OPTION_SORT)) {
        text_put(selection->name, selection->after.name);
        selection->name_size = selection->after.name.size;
    }
    return true;
}

static bool name_contains(struct state *state, struct text name, const char *sought)
{
    char lower[QUEUE_NAME_BYTES_MAX + 1];
    bool is_ascii = true;
    for (size_t at = 0; at <= name.size; at++) {
        lower[at] = ascii_lower(name.data[at]);
        is_ascii &= (signed char)name.data[at] >= 0;
    }
    if (is_ascii)
        return strstr(lower, sought);
    budget_spend(&state->budget, STEPS_PER_FOLDING);
    g_autofree char *folded = g_utf8_casefold(name.data, (gssize)name.size);
    return strstr(folded, sought);
}

static int64_t growth_of(const struct state *state, const struct queue *queue)
{
    return (int64_t)queue->tally.jobs[STATE_READY] -
           recent_base(&queue->recent, steady_now(state)).ready;
}

/* By status, and then by size. Only a size's power of two counts, so that the order holds still. */
static int64_t trouble_of(const struct scheduler *scheduler, const struct queue *queue)
{
    const struct tally *tally = &queue->tally;
    enum queue_status status = queue_status_of(scheduler, queue);
    uint64_t size = status == QUEUE_HAS_DEAD ? tally->jobs[STATE_DEAD]
                    : status > QUEUE_ACTIVE
                        ? tally->jobs[STATE_READY]
                        : tally->jobs[STATE_WAITING] + tally->counters[COUNTER_DELIVERED];
    return ((int64_t)status - QUEUE_HAS_DEAD) * 64 + 64 - __builtin_clzll(size + 1);
}

/* The more, the earlier it is shown; and above zero if the queue has any of it. */
static int64_t measure_of(const struct scheduler *scheduler, const struct queue *queue,
                          int64_t measure)
{
    const struct state *state = scheduler->state;
    switch (measure) {
    case MEASURE_OLDEST:
        /* By the wall clock, which shards share, and not by age, which a cursor would outlast. */
        return queue->oldest.place
                   ? INSTANT_US_MAX -
                         as_wall(state, (struct instant){queue->oldest.time, STEADY_CLOCK})
                   : 0;
    case MEASURE_GROWTH:
        return growth_of(state, queue);
    case MEASURE_TROUBLE:
        return trouble_of(scheduler, queue);
    default:
        return queue->tally.jobs[measure];
    }
}

static bool matches(struct client *client, const struct request *request, const struct queue *queue)
{
    struct state *state = client->state;
    const struct selection *selection = client->progress;
    if ((*selection->sought && !name_contains(state, queue->name.text, selection->sought)) ||
        (request_has(request, OPTION_HAVING) &&
         measure_of(client->scheduler, queue, request->options[OPTION_HAVING].number) <= 0))
        return false;
    budget_spend(&state->budget, request->id.size != 0);
    return (!request->id.size ||
            find_job(state, digest_of(state, queue->name.text, request->id))) &&
           queue_is_in_use(queue) != request_number(request, OPTION_DRAINED, 0);
}

static struct queue_key key_of_summary(const struct queue_summary *summary)
{
    return (struct queue_key){summary->rank, {summary->name, summary->name_size}};
}

static void summarise(const struct scheduler *scheduler, const struct queue *queue, int64_t rank,
                      struct queue_summary *summary)
{
    const struct state *state = scheduler->state;
    *summary = (struct queue_summary){
        .rank = rank,
        .oldest_ready_age_ms = queue->oldest.place
                                   ? later(0, steady_now(state) - queue->oldest.time) / US_PER_MS
                                   : STAT_NULL,
        .growth = growth_of(state, queue),
        .subscribers = consumers_count(scheduler->consumers, queue),
        .status = (uint8_t)queue_status_of(scheduler, queue),
        .name_size = (uint8_t)queue->name.text.size,
    };
    memcpy(summary->jobs, queue->tally.jobs, sizeof summary->jobs);
    text_put(summary->name, queue->name.text);
}

static void consider(struct client *client, const struct request *request,
                     const struct queue *queue)
{
    struct selection *selection = client->progress;
    struct queue_summary **kept = selection->kept;
    struct queue_key key = {0, queue->name.text};
    if (request_has(request, OPTION_SORT))
        key.rank = measure_of(client->scheduler, queue, request->options[OPTION_SORT].number);
    /* Names come in order, so of equal ranks the ones that are kept go first. */
    bool is_full = selection->count > selection->limit;
    if ((is_full && key.rank <= kept[selection->limit]->rank) ||
        (selection->after.name.size && queue_key_compare(key, selection->after) <= 0) ||
        !matches(client, request, queue))
        return;
    struct queue_summary *summary =
        is_full ? kept[--selection->count]
                : memory_resize(&client->state->store.memory, NULL, sizeof *summary);
    summarise(client->scheduler, queue, key.rank, summary);
    size_t place = 0;
    for (size_t end = selection->count; place < end;) {
        size_t middle = (place + end) / 2;
        if (queue_key_compare(key_of_summary(kept[middle]), key) < 0)
            place = middle + 1;
        else
            end = middle;
    }
    size_t moved_bytes = (selection->count++ - place) * sizeof(void *);
    memmove((void *)(kept + place + 1), (void *)(kept + place), moved_bytes);
    kept[place] = summary;
    budget_spend(&client->state->budget, STEPS_PER_KEPT + moved_bytes / BYTES_PER_STEP);
}

static void look_at_more(struct client *client, const struct request *request)
{
    struct selection *selection = client->progress;
    struct name *names[PASS_QUEUES];
    size_t count =
        names_after(&client->state->store.queues, request_text(request, OPTION_PREFIX),
                    (struct text){selection->name, selection->name_size}, names, PASS_QUEUES);
    for (size_t at = 0; at < count; at++) {
        const struct queue *queue = OWNER(names[at], struct queue, name);
        memory_prefetch(&queue->lanes);
        memory_prefetch_range(&queue->tally, offsetof(struct queue, settings_record) -
                                                 offsetof(struct queue, tally));
        memory_prefetch(&queue->oldest);
    }
    budget_spend(&client->state->budget, STEPS_PER_PASS);
    size_t seen = 0;
    while (seen < count && (!seen || budget_is_left(&client->state->budget)))
        consider(client, request, OWNER(names[seen++], struct queue, name));
    if (seen) {
        text_put(selection->name, names[seen - 1]->text);
        selection->name_size = names[seen - 1]->text.size;
    }
    selection->has_seen_all =
        !count || (selection->count > selection->limit && !request_has(request, OPTION_SORT));
}

enum step run_queues(struct client *client, const struct request *request)
{
    struct error err;
    if (!client->progress && !begin_selection(client, request, &err))
        return answer_error(client, &err);
    struct selection *selection = client->progress;
    struct budget *budget = &client->state->budget;
    if (!client->consumer.calls->may_buffer(
            client->consumer.session,
            selection->count * sizeof(struct queue_summary) + buffer_size(&selection->data), &err))
        return answer_error(client, &err);
    do {
        if (!selection->has_seen_all) {
            look_at_more(client, request);
        } else if (selection->written < MIN(selection->count, selection->limit)) {
            struct queue_summary *summary = g_steal_pointer(&selection->kept[selection->written++]);
            queue_summary_add(&selection->data, summary);
            free(summary);
            budget_spend(budget, 1);
        } else {
            struct result result = {.has_more = selection->count > selection->limit};
            return answer_buffer(client, result, &selection->data);
        }
    } while (budget_is_left(budget));
    return STEP_AGAIN;
}
