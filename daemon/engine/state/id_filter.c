#include "daemon/engine/state/id_filter.h"

#include "daemon/journal/events.h"
#include "daemon/machine/slices.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    /* One read of a record costs about as much as going through this many bytes. */
    BYTES_PER_READ = 8 * 1024,
    WINDOW_BYTES = 64 * 1024,
    KEPT_US = 2 * US_PER_S,
    /* The batches that are not durable yet can have begun this many segments. */
    SEGMENTS_AHEAD_MAX = 2,
};
static_assert((int)WINDOW_BYTES >= (int)RECORD_HEAD_BYTES_MAX, "a head must fit");

/* The way through one segment. While it is under way, this is the thread's. */
struct scan {
    struct storage_task task; /* from `offset` up to `size` */
    int (*read)(struct segment_file *file, size_t offset, char *data, size_t size);
    size_t window_start, window_end;
    char window[WINDOW_BYTES];
};

struct id_filter {
    size_t slot; /* among the state's */
    struct id_query query;
    char names[QUEUE_NAME_BYTES_MAX + JOB_ID_BYTES_MAX];
    uint64_t start, end; /* the places between which it knows each record */
    bool is_scanning, is_wanted, has_failed;
    int64_t used_at;
    struct timer timer;
    struct scan scan;
    uint64_t bit_mask;
    atomic_uchar bits[];
};

/* At least `size` bytes from there on, or none. */
static struct text look(struct scan *scan, size_t offset, size_t size)
{
    if (offset + size > scan->window_end) {
        scan->window_start = offset;
        scan->window_end = MIN(offset + WINDOW_BYTES, scan->task.size);
        if (offset + size > scan->window_end ||
            scan->read(scan->task.file, offset, scan->window, scan->window_end - offset) != 0)
            return TEXT("");
        machine_end_spent_slice();
    }
    return (struct text){scan->window + (offset - scan->window_start), size};
}

static void add_if_matching(struct id_filter *filter, const struct record *record)
{
    if (record->type != RECORD_JOB || !text_starts_with(record->job.id, filter->query.id) ||
        !text_starts_with(record->queue, filter->query.queue))
        return;
    uint64_t bit = record->digest.low & filter->bit_mask;
    atomic_fetch_or_explicit(&filter->bits[bit / CHAR_BIT], (unsigned char)(1U << bit % CHAR_BIT),
                             memory_order_relaxed);
}

/* Each record is checked, or damage to its id or its size could hide a job. */
static bool scan_records(struct id_filter *filter, size_t offset, size_t end)
{
    for (size_t size = 0; offset < end; offset += size) {
        struct text header = look(&filter->scan, offset, RECORD_HEADER_BYTES);
        size = header.size ? record_header_at(header.data).size : 0;
        struct decoded decoded;
        if (size < RECORD_HEADER_BYTES ||
            !record_decode(look(&filter->scan, offset, MIN(size, RECORD_HEAD_BYTES_MAX)),
                           CHECK_HEAD, &decoded))
            return false;
        add_if_matching(filter, &decoded.record);
    }
    return offset == end;
}

/* It leaves `offset` after the last batch that was whole. */
static void scan_batches(struct storage_task *task)
{
    struct id_filter *filter = OWNER(task, struct id_filter, scan.task);
    filter->scan.window_end = 0;
    while (task->offset < task->size) {
        struct text header = look(&filter->scan, task->offset, sizeof(struct batch_header));
        size_t size = header.size ? batch_header_at(header.data).size : 0;
        size_t records = task->offset + sizeof(struct batch_header);
        if (!size || !scan_records(filter, records, records + size))
            return;
        task->offset += batch_span(size);
    }
}

static void start_scan(struct state *state, struct id_filter *filter)
{
    struct journal_view view = {0};
    journal_take_view(state->journal, &view);
    if (place_segment(filter->end) < view.first)
        filter->start = filter->end = place_of(view.first, SEGMENT_HEADER_BYTES);
    const struct segment_view *segment = &view.segments[place_segment(filter->end) - view.first];
    for (; filter->end < view.end && place_offset(filter->end) == segment->written; segment++)
        filter->end = place_of(place_segment(filter->end) + 1, SEGMENT_HEADER_BYTES);
    filter->is_wanted = false;
    filter->is_scanning = filter->end < view.end;
    if (filter->is_scanning) {
        filter->scan.task = (struct storage_task){.kind = TASK_CALL,
                                                  .file = segment->file,
                                                  .segment = place_segment(filter->end),
                                                  .offset = place_offset(filter->end),
                                                  .size = segment->written,
                                                  .call = scan_batches};
        journal_start_call(state->journal, &filter->scan.task);
    }
    free(view.segments);
}

/* Takes in the result of a scan that has ended. */
static bool is_scanning(struct id_filter *filter)
{
    const struct storage_task *task = &filter->scan.task;
    if (filter->is_scanning && task->is_finished) {
        filter->is_scanning = false;
        filter->has_failed = task->offset != task->size;
        if (!filter->has_failed)
            filter->end = place_of(task->segment, task->offset);
    }
    return filter->is_scanning;
}

static void destroy(struct state *state, struct id_filter *filter)
{
    set_timer(state, &filter->timer, NEVER);
    state->id_filters[filter->slot] = NULL;
    free(filter);
}

static void timer_fired(void *context, struct timer *timer)
{
    struct state *state = context;
    struct id_filter *filter = OWNER(timer, struct id_filter, timer);
    if (is_scanning(filter) || steady_now(state) < filter->used_at + KEPT_US)
        set_timer(state, timer, steady_now(state) + KEPT_US);
    else
        destroy(state, filter);
}

static struct id_filter *find(const struct state *state, struct id_query query)
{
    for (size_t at = 0; query.id.size && at < ID_FILTERS_MAX; at++) {
        struct id_filter *filter = state->id_filters[at];
        if (filter && text_equal(filter->query.id, query.id) &&
            text_equal(filter->query.queue, query.queue))
            return filter;
    }
    return NULL;
}

/* With a bit for each job, a walk makes at most about one needless read for each match. */
static struct id_filter *create(struct state *state, struct id_query query)
{
    size_t bit_count = CHAR_BIT;
    while (bit_count < state->store.jobs.records.count)
        bit_count *= 2;
    size_t slot = 0;
    while (slot < ID_FILTERS_MAX && state->id_filters[slot])
        slot++;
    if (slot == ID_FILTERS_MAX || !state->setup.storage->read)
        return NULL;
    /* Not memory_zeroed, which would touch every page now. A search can do without it. */
    struct id_filter *filter = state->id_filters[slot] =
        calloc(1, sizeof *filter + bit_count / CHAR_BIT);
    if (!filter)
        return NULL;
    filter->slot = slot;
    filter->query = (struct id_query){{filter->names, query.queue.size},
                                      {filter->names + query.queue.size, query.id.size}};
    text_put(text_put(filter->names, query.queue), query.id);
    filter->scan.read = state->setup.storage->read;
    filter->bit_mask = bit_count - 1;
    filter->timer.fire = timer_fired;
    set_timer(state, &filter->timer, steady_now(state) + KEPT_US);
    return filter;
}

static bool admits(const struct id_filter *filter, const struct job *job, uint64_t horizon)
{
    uint64_t place = place_of_ref(job->body, horizon);
    uint64_t bit = job->digest.low & filter->bit_mask;
    return place < filter->start || place >= filter->end ||
           atomic_load_explicit(&filter->bits[bit / CHAR_BIT], memory_order_relaxed) &
               1U << bit % CHAR_BIT;
}

size_t id_filter_apply(struct state *state, struct id_query query, job_handle *jobs, size_t count)
{
    struct id_filter *filter = find(state, query);
    if (!filter)
        return count;
    uint64_t durable = journal_events(state->journal).durable;
    if (!is_scanning(filter) && filter->is_wanted && !filter->has_failed && filter->end < durable)
        start_scan(state, filter);
    filter->used_at = steady_now(state);
    uint64_t horizon = durable + place_of(SEGMENTS_AHEAD_MAX, 0);
    size_t kept = 0;
    for (size_t at = 0; at < count; at++)
        if (admits(filter, state_job(state, jobs[at]), horizon))
            jobs[kept++] = jobs[at];
    return kept;
}

void id_filter_note_miss(struct state *state, struct id_query query, size_t *misses)
{
    struct id_filter *filter = find(state, query);
    if (!filter && ++*misses > state->setup.storage->segment_bytes / BYTES_PER_READ) {
        *misses = 0;
        filter = create(state, query);
    }
    if (filter)
        filter->is_wanted = true;
}

bool id_filters_allow_trim(struct state *state)
{
    struct journal_view view = {0};
    bool allows = true;
    for (size_t at = 0; allows && at < ID_FILTERS_MAX; at++) {
        struct id_filter *filter = state->id_filters[at];
        if (!filter || !is_scanning(filter))
            continue;
        journal_take_view(state->journal, &view);
        allows = filter->scan.task.segment > view.first;
    }
    free(view.segments);
    return allows;
}

void id_filters_discard(struct state *state)
{
    for (size_t at = 0; at < ID_FILTERS_MAX; at++)
        if (state->id_filters[at])
            destroy(state, state->id_filters[at]);
}
