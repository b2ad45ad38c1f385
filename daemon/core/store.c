#include "daemon/core/store.h"

#include <stdlib.h>

void store_init(struct store *store, uint64_t seed)
{
    memset(store, 0, sizeof *store);
    jobs_init(&store->jobs, &store->memory);
    pool_init(&store->lanes, &store->memory, sizeof(struct lane));
    groups_init(&store->groups, &store->memory);
    store->queues.seed = seed;
}

static void free_series(void *context, job_handle job)
{
    const struct jobs *jobs = context;
    const struct detail *detail = job_detail(jobs, job_at(jobs, job));
    if (detail)
        free(detail->series);
}

void store_deinit(struct store *store)
{
    if (store->jobs.details.count)
        index_each(&store->index, free_series, &store->jobs);
    groups_deinit(&store->groups, &store->jobs);
    index_deinit(&store->index);
    names_deinit(&store->queues);
    pool_deinit(&store->lanes);
    jobs_deinit(&store->jobs);
    free(store->tally.lateness);
    memory_deinit(&store->memory);
}

static struct lane *add_lane(struct store *store, struct queue *queue)
{
    uint32_t handle = pool_take(&store->lanes);
    struct lane *lane = pool_at(&store->lanes, handle);
    *lane = (struct lane){.queue = queue, .handle = handle};
    return lane;
}

struct lane *store_need_lane(struct store *store, struct queue *queue, struct text destination)
{
    if (!destination.size)
        return queue->main;
    struct name *name = names_find(&queue->lanes, destination);
    if (name)
        return OWNER(name, struct lane, name);
    struct lane *lane = add_lane(store, queue);
    names_add(&queue->lanes, &store->memory, &lane->name, destination);
    return lane;
}

void store_remove_lane(struct store *store, struct lane *lane)
{
    if (lane != lane->queue->main)
        names_remove(&lane->queue->lanes, &lane->name);
    for (int clock = 0; clock < CLOCK_COUNT; clock++)
        order_deinit(&lane->ready[clock], &store->jobs);
    pool_give(&store->lanes, lane->handle);
}

struct queue *store_find_queue(struct store *store, struct text name)
{
    if (store->recent && text_equal(store->recent->name.text, name))
        return store->recent;
    struct name *found = names_find(&store->queues, name);
    return store->recent = found ? OWNER(found, struct queue, name) : NULL;
}

struct queue *store_need_queue(struct store *store, struct text name)
{
    struct queue *queue = store_find_queue(store, name);
    if (queue)
        return queue;
    queue = memory_zeroed(&store->memory, sizeof *queue);
    names_add(&store->queues, &store->memory, &queue->name, name);
    queue->main = add_lane(store, queue);
    queue->lanes.seed = store->queues.seed;
    queue->expiring.by = queue->forgetting.by = BY_DEADLINE;
    return store->recent = queue;
}

void store_remove_queue(struct store *store, struct queue *queue)
{
    for (struct name *name; (name = names_any(&queue->lanes));)
        store_remove_lane(store, OWNER(name, struct lane, name));
    store_remove_lane(store, queue->main);
    names_deinit(&queue->lanes);
    for (int state = 0; state < STATE_COUNT; state++)
        for (int clock = 0; clock < CLOCK_COUNT; clock++)
            order_deinit(&queue->jobs[state][clock], &store->jobs);
    order_deinit(&queue->started, &store->jobs);
    order_deinit(&queue->expiring, &store->jobs);
    order_deinit(&queue->forgetting, &store->jobs);
    store_set_settings(store, queue, &(struct settings){0});
    names_remove(&store->queues, &queue->name);
    store->recent = NULL;
    free(queue->tally.lateness);
    free(queue);
}

void store_set_settings(struct store *store, struct queue *queue, const struct settings *settings)
{
    /* The new texts may be the old ones, so copy before freeing. */
    struct settings copy = *settings;
    for (const struct field *field = setting_fields; field->tag; field++) {
        if (field->type != FIELD_TEXT)
            continue;
        struct text *text = field_in(field, &copy), *old = field_in(field, &queue->settings);
        text->data = text->size ? memory_string(&store->memory, *text) : NULL;
        free((char *)old->data);
    }
    store->groups.limited_labels -=
        settings_limit_groups(&queue->settings) ? queue->label_count : 0;
    store->groups.limited_labels += settings_limit_groups(&copy) ? queue->label_count : 0;
    queue->settings = copy;
}

job_handle store_add_job(struct store *store, struct digest digest, struct lane *lane)
{
    job_handle handle = pool_take(&store->jobs.records);
    *job_at(&store->jobs, handle) = (struct job){.digest = digest, .lane = lane->handle};
    index_add(&store->index, &store->memory, digest, handle);
    lane->job_count++;
    return handle;
}

static void count_label(struct store *store, struct queue *queue, int count)
{
    queue->label_count += (uint32_t)count;
    if (settings_limit_groups(&queue->settings))
        store->groups.limited_labels += (size_t)count;
}

void store_label_job(struct store *store, job_handle job, struct digest name)
{
    struct job *labelled = job_at(&store->jobs, job);
    struct queue *queue = store_lane_of(store, labelled)->queue;
    uint32_t handle = pool_take(&store->jobs.labels);
    *(struct label *)pool_at(&store->jobs.labels, handle) =
        (struct label){group_in_queue(name, queue), .lane = labelled->lane};
    labelled->lane = handle;
    labelled->has_label = true;
    count_label(store, queue, 1);
    order_add(&store->groups.labelled, &store->jobs, job);
}

typedef void order_change(struct order *order, struct jobs *jobs, job_handle job);

static bool holds_group(const struct jobs *jobs, struct job *job)
{
    const struct detail *detail = job_detail(jobs, job);
    return (job->state <= STATE_LEASED && detail && firing_has_started(&detail->progress)) ||
           (job->state == STATE_READY && *job_lease(jobs, job));
}

/* Link a job to its group, or unlink it. Returns the group's order for it to be ready in, if any.
 */
static struct order *change_group(struct store *store, job_handle handle, order_change *change,
                                  int count)
{
    struct job *job = job_at(&store->jobs, handle);
    struct label *label = job_label(&store->jobs, job);
    struct queue *queue = store_lane_of(store, job)->queue;
    bool holds = holds_group(&store->jobs, job);
    assert(label);
    if (count > 0 && (holds || job->state == STATE_READY) &&
        settings_limit_groups(&queue->settings))
        label->group = group_need(&store->groups, queue, label->digest)->handle;
    if (!label->group) {
        if (holds && job->state == STATE_WAITING)
            change(&queue->started, &store->jobs, handle);
        return NULL;
    }
    struct group *group = group_at(&store->groups, label->group);
    group_touch(&store->groups, group);
    group->holders += holds ? (uint32_t)count : 0;
    if (count < 0) {
        group->has_lost_holder |= holds;
        label->group = 0;
    }
    return holds ? &group->ready_holders : &group->ready[job->clock];
}

static inline void change_orders(struct store *store, job_handle handle, order_change *change,
                                 int count)
{
    struct job *job = job_at(&store->jobs, handle);
    struct lane *lane = store_lane_of(store, job);
    /* While an earlier delivery under its id is still out, a job is ready but cannot be taken. */
    bool can_be_taken = job->state == STATE_READY && !*job_lease(&store->jobs, job);
    struct order *of_group = job->has_label ? change_group(store, handle, change, count) : NULL;
    if (can_be_taken)
        change(of_group ? of_group : &lane->ready[job->clock], &store->jobs, handle);
    if (!can_be_taken || of_group || lane != lane->queue->main)
        change(&lane->queue->jobs[job->state][job->clock], &store->jobs, handle);
    lane->queue->tally.jobs[job->state] += (uint32_t)count;
    store->tally.jobs[job->state] += (uint32_t)count;
}

void store_link_job(struct store *store, job_handle job)
{
    change_orders(store, job, order_add, 1);
}

void store_unlink_job(struct store *store, job_handle job)
{
    if (job_at(&store->jobs, job)->has_detail)
        store_set_deadline(store, job, 0);
    change_orders(store, job, order_remove, -1);
}

static void strip_job(struct store *store, job_handle job)
{
    const struct job *stripped = job_at(&store->jobs, job);
    struct lane *lane = store_lane_of(store, stripped);
    lane->job_count--;
    if (stripped->has_label) {
        order_remove(&store->groups.labelled, &store->jobs, job);
        count_label(store, lane->queue, -1);
        pool_give(&store->jobs.labels, stripped->lane);
    }
    const struct detail *detail = job_detail(&store->jobs, stripped);
    if (detail) {
        store->series_count -= detail->series != NULL;
        free(detail->series);
        pool_give(&store->jobs.details, stripped->link);
    }
}

void store_remove_job(struct store *store, job_handle job)
{
    strip_job(store, job);
    index_remove(&store->index, &store->memory, job_at(&store->jobs, job)->digest, job);
    pool_give(&store->jobs.records, job);
}

void store_renew_job(struct store *store, job_handle job, struct lane *lane)
{
    struct job *renewed = job_at(&store->jobs, job);
    uint32_t lease = *job_lease(&store->jobs, renewed);
    strip_job(store, job);
    *renewed = (struct job){.digest = renewed->digest, .lane = lane->handle, .link = lease};
    lane->job_count++;
}

void store_set_deadline(struct store *store, job_handle job, int64_t deadline)
{
    struct job *filed = job_at(&store->jobs, job);
    if (!deadline && !filed->has_detail)
        return;
    struct queue *queue = store_lane_of(store, filed)->queue;
    struct order *order = state_has_ended(filed->state) ? &queue->forgetting : &queue->expiring;
    struct detail *detail = job_need_detail(&store->jobs, filed);
    if (detail->deadline)
        order_remove(order, &store->jobs, job);
    detail->deadline = deadline;
    if (deadline)
        order_add(order, &store->jobs, job);
}
