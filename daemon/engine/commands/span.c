#include "daemon/engine/commands/span.h"

#include "daemon/engine/state/job.h"

#include <stdlib.h>

/* Finding and sorting more would take too long for one slice. */
enum { LISTED_QUEUES_MAX = 256 };

static int compare_names(const void *a, const void *b)
{
    return text_compare(*(const struct text *)a, *(const struct text *)b);
}

void span_init(struct state *state, const struct request *request, struct span *span)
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
        buffer_add(&span->names, (struct text){names[at].data, names[at].size + 1});
    span->is_listed = !span->names.failed;
}

void span_deinit(struct span *span)
{
    buffer_deinit(&span->names);
}

struct queue *span_next(struct state *state, const struct request *request, struct span *span,
                        struct text after)
{
    if (!request->queue_is_prefix)
        return after.size ? NULL : store_find_queue(&state->store, request->queue);
    if (!span->is_listed) {
        struct name *name = names_next(&state->store.queues, request->queue, after);
        return name ? OWNER(name, struct queue, name) : NULL;
    }
    while (buffer_size(&span->names)) {
        struct text name = text_of(buffer_text(&span->names).data);
        struct queue *queue =
            text_compare(name, after) > 0 ? store_find_queue(&state->store, name) : NULL;
        if (queue)
            return queue;
        buffer_take(&span->names, name.size + 1);
    }
    return NULL;
}
