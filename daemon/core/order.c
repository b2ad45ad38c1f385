/* A change in the middle of a large tree waits for memory several times in a row. So such changes
 * are put off until the order is next read, and then go down side by side, which overlaps the
 * waits. Changes at the ends are in the cache, and are made at once. */

#include "daemon/core/tree.h"

enum { SPARSE_LEAF_JOBS = LEAF_JOBS / 4, LEAD_JOBS = 4 };

static void add_at(struct order *order, struct jobs *jobs, struct path *path, struct key key,
                   job_handle job)
{
    if (path->leaf->count == LEAF_JOBS) {
        tree_split(order, jobs, path, key);
        tree_descend(order, key, path);
    } else if (path->leaf->count == path->leaf->capacity) {
        order->root = path->leaf = leaf_grow(path->leaf, jobs);
    }
    leaf_add(path->leaf, job);
    path_count(path, order, 1);
}

static void descend_together(const struct order_change *changes, size_t count, struct path *paths)
{
    void *nodes[ORDER_CHANGES_MAX];
    size_t height = 0;
    for (size_t at = 0; at < count; at++) {
        assert(changes[at].order->height);
        nodes[at] = changes[at].order->root;
        if (height < changes[at].order->height)
            height = changes[at].order->height;
    }
    for (size_t level = height; level--;) {
        size_t places[ORDER_CHANGES_MAX];
        for (size_t at = 0; at < count; at++) {
            const struct branch *branch = nodes[at];
            places[at] =
                level < changes[at].order->height ? branch_find(branch, changes[at].key) : SIZE_MAX;
            if (places[at] != SIZE_MAX)
                memory_prefetch(&branch->children[places[at]]);
        }
        for (size_t at = 0; at < count; at++) {
            if (places[at] == SIZE_MAX)
                continue;
            const struct branch *below = nodes[at] =
                path_take(&paths[at], level, nodes[at], places[at]);
            if (level == 1)
                memory_prefetch_range(below->times, sizeof below->times * 3 / 4);
        }
    }

    for (size_t at = 0; at < count; at++) {
        struct leaf *leaf = paths[at].leaf = nodes[at];
        const char *end = (const char *)&leaf->room[path_child(&paths[at], 0)->size];
        memory_prefetch(leaf);
        memory_prefetch(end);
        for (size_t line = 1; !changes[at].adds && line < ORDER_LEAF_BYTES / CACHE_LINE_BYTES;
             line++) {
            const char *middle = (const char *)leaf + line * CACHE_LINE_BYTES;
            memory_prefetch(middle < end ? middle : end);
        }
    }
}

/* Changes that would alter the tree's shape, and so spoil the paths of the others. */
struct leftovers {
    size_t count;
    const struct order_change *changes[ORDER_CHANGES_MAX];
};

static void cancel_add(struct leftovers *adds, const struct order_change *removal)
{
    size_t at = 0;
    while (at < adds->count &&
           (adds->changes[at]->job != removal->job || adds->changes[at]->order != removal->order))
        at++;
    assert(at < adds->count);
    adds->changes[at] = adds->changes[--adds->count];
}

static void catch_up(struct jobs *jobs)
{
    size_t count = jobs->change_count;
    struct path paths[ORDER_CHANGES_MAX];
    descend_together(jobs->changes, count, paths);
    jobs->change_count = 0;

    /* A job that is still to be removed may have another key by now, so this pass reads none. */
    struct leftovers adds, thinnings;
    adds.count = thinnings.count = 0;
    for (size_t at = 0; at < count; at++) {
        const struct order_change *change = &jobs->changes[at];
        struct leaf *leaf = paths[at].leaf;
        change->order->is_behind = false;
        if (change->adds && leaf->count == LEAF_JOBS) {
            adds.changes[adds.count++] = change;
        } else if (change->adds) {
            add_at(change->order, jobs, &paths[at], change->key, change->job);
        } else if (leaf_remove(leaf, change->job)) {
            path_count(&paths[at], change->order, -1);
            if (leaf->count < SPARSE_LEAF_JOBS)
                thinnings.changes[thinnings.count++] = change;
        } else {
            cancel_add(&adds, change);
        }
    }
    for (size_t at = 0; at < adds.count; at++) {
        const struct order_change *change = adds.changes[at];
        tree_descend(change->order, change->key, paths);
        add_at(change->order, jobs, paths, change->key, change->job);
    }
    for (size_t at = 0; at < thinnings.count; at++) {
        tree_descend(thinnings.changes[at]->order, thinnings.changes[at]->key, paths);
        tree_tidy(thinnings.changes[at]->order, jobs, paths);
    }
}

static void put_off(struct order *order, struct jobs *jobs, job_handle job, bool adds)
{
    order->is_behind = true;
    jobs->changes[jobs->change_count++] =
        (struct order_change){order, order_key(order, jobs, job), job, adds};
    if (jobs->change_count == ORDER_CHANGES_MAX)
        catch_up(jobs);
}

static void bring_up_to_date(const struct order *order, struct jobs *jobs)
{
    if (order->is_behind)
        catch_up(jobs);
}

void order_add(struct order *order, struct jobs *jobs, job_handle job)
{
    if (!order->count++)
        order->root = leaf_grow(NULL, jobs);
    struct key key = order_key(order, jobs, job);
    struct path path;
    if (!order->is_behind && tree_descend_last(order, key, &path))
        add_at(order, jobs, &path, key, job);
    else
        put_off(order, jobs, job, true);
}

/* Whether the job is in a lone leaf, or leads the first one. */
static bool is_at_front(const struct order *order, job_handle job, struct path *path)
{
    tree_descend_first(order, path);
    return !order->height || leaf_job(path->leaf, 0) == job;
}

void order_remove(struct order *order, struct jobs *jobs, job_handle job)
{
    if (!--order->count) {
        order_deinit(order, jobs);
        return;
    }
    struct path path;
    if (order->is_behind || !is_at_front(order, job, &path)) {
        put_off(order, jobs, job, false);
        return;
    }
    bool was_there = leaf_remove(path.leaf, job);
    assert(was_there);
    path_count(&path, order, -1);
    if (!path.leaf->count)
        tree_tidy(order, jobs, &path);
    else if (path.leaf->count > LEAD_JOBS)
        job_prefetch(jobs, leaf_job(path.leaf, LEAD_JOBS));
}

job_handle order_first(struct order *order, struct jobs *jobs)
{
    if (!order->root)
        return 0;
    bring_up_to_date(order, jobs);
    struct path path;
    tree_descend_first(order, &path);
    leaf_sort(path.leaf, order, jobs);
    return leaf_job(path.leaf, 0);
}

size_t order_count_until(struct order *order, struct jobs *jobs, int64_t time)
{
    if (!order->root)
        return 0;
    bring_up_to_date(order, jobs);
    struct key key = {time, UINT64_MAX};
    struct path path;
    tree_descend(order, key, &path);
    return tree_count_before(order, &path) + leaf_rank(path.leaf, order, jobs, key);
}

size_t order_after(struct order *order, struct jobs *jobs, struct key after, job_handle *out,
                   size_t count_max)
{
    bring_up_to_date(order, jobs);
    size_t count = 0;
    struct key bound = after;
    for (bool more = order->root != NULL; more && count < count_max;) {
        struct path path;
        tree_descend(order, bound, &path);
        leaf_sort(path.leaf, order, jobs);
        size_t low = count ? 0 : leaf_rank(path.leaf, order, jobs, after);
        for (; low < path.leaf->count && count < count_max; low++)
            job_prefetch(jobs, out[count++] = leaf_job(path.leaf, low));
        more = tree_next_bound(order, &path, &bound);
    }
    return count;
}

void order_deinit(struct order *order, struct jobs *jobs)
{
    bring_up_to_date(order, jobs);
    if (order->root)
        tree_destroy(jobs, order->root, order->height);
    *order = (struct order){.by = order->by};
}
