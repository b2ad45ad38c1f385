#include "daemon/engine/commands/queue_range.h"

#include "daemon/engine/state/job.h"

#include <stdlib.h>

/* Finding and sorting more would take too long for one slice. */
enum { LISTED_QUEUES_MAX = 256 };

static int compare_names(const void *a, const void *b)
{
    return text_compare(*(const struct text *)a, *(const struct text *)b);
}

void queue_range_init(struct state *state, const struct request *request, struct queue_range *range)
{
    if (!request->queue_is_prefix)
        return;
    struct digest group = digest_of_group(state, request_text(request, OPTION_GROUP));
    struct text names[LISTED_QUEUES_MAX];
    size_t seen = 0, count = 0;
    const struct queue *queue = NULL;
    for (job_handle job;
         (job = group_next_queue(&state->store.groups, &state->store.jobs, group, queue));) {
        if (seen++ == LISTED_QUEUES_MAX)
            return;
        budget_spend(&state->budget, 1);
        queue = state_lane_of(state, job)->queue;
        if (text_starts_with(queue->name.text, request->queue))
            names[count++] = queue->name.text;
    }
    qsort(names, count, sizeof *names, compare_names);
    for (size_t at = 0; at < count; at++)
        buffer_add(&range->names, (struct text){names[at].data, names[at].size + 1});
    range->is_listed = !range->names.failed;
}

void queue_range_deinit(struct queue_range *range)
{
    buffer_deinit(&range->names);
}

struct queue *queue_range_next(struct state *state, const struct request *request,
                               struct queue_range *range, struct text after)
{
    if (!request->queue_is_prefix)
        return after.size ? NULL : store_find_queue(&state->store, request->queue);
    if (!range->is_listed) {
        struct name *name = names_next(&state->store.queues, request->queue, after);
        return name ? OWNER(name, struct queue, name) : NULL;
    }
    while (buffer_size(&range->names)) {
        struct text name = text_of(buffer_text(&range->names).data);
        struct queue *queue =
            text_compare(name, after) > 0 ? store_find_queue(&state->store, name) : NULL;
        if (queue)
            return queue;
        buffer_take(&range->names, name.size + 1);
    }
    return NULL;
}
