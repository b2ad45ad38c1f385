#include "daemon/core/order.h"

#include <stdlib.h>
#include <wchar.h>

enum { LEAF_JOBS_MIN = 4, LEAF_JOBS = 124, BRANCH_CHILDREN = 64, HEIGHT_MAX = 8 };
enum { CACHE_LINE_BYTES = 64, PIVOT_SAMPLES = 21, RANK_STRIDE = 8 };

/* Keys live in the jobs, and each one looked at is a cache miss. So a leaf takes new jobs at its
 * end, unseen, and is sorted only when it is read, with all its misses overlapped. */
struct leaf {
    uint32_t handle; /* 0 unless it is from the pool */
    uint16_t count, capacity;
    uint16_t sorted; /* how many at the front are in order */
    job_handle jobs[];
};

static_assert(sizeof(struct leaf) + LEAF_JOBS * sizeof(job_handle) <= ORDER_LEAF_BYTES, "it fits");

/* Child i holds the keys from bounds[i] up to bounds[i + 1]. bounds[0] is not used. */
struct branch {
    size_t count;
    struct key bounds[BRANCH_CHILDREN];
    void *children[BRANCH_CHILDREN];
    uint32_t sizes[BRANCH_CHILDREN]; /* the jobs under each child */
};

/* The way down to a leaf. Level 0 is its parent. */
struct path {
    struct branch *branches[HEIGHT_MAX];
    size_t places[HEIGHT_MAX];
    struct leaf *leaf;
};

struct key order_key(const struct order *order, const struct jobs *jobs, job_handle handle)
{
    const struct job *job = job_at(jobs, handle);
    const struct detail *detail = order->by_deadline ? job_detail(jobs, job) : NULL;
    return (struct key){detail ? detail->deadline : job->time, job->sequence};
}

/* How many of the sorted keys are not after `key`. */
static size_t rank(const struct key *keys, size_t count, struct key key)
{
    if (!count || !key_before(key, keys[count - 1]))
        return count;
    /* Counting, first in strides and then within one: its loads do not wait for each other, and it
     * has no branch for random times to mispredict. */
    size_t low = 0;
    for (size_t at = RANK_STRIDE - 1; at < count; at += RANK_STRIDE)
        low += keys[at].time < key.time;
    low *= RANK_STRIDE;
    size_t first = low;
#pragma GCC unroll 8
    for (size_t at = first; at < first + RANK_STRIDE - 1; at++)
        low += keys[at < count ? at : count - 1].time < key.time;
    while (low < count && !key_before(key, keys[low]))
        low++;
    return low;
}

static void descend(const struct order *order, struct key key, struct path *path)
{
    void *node = order->root;
    for (size_t level = order->height; level--;) {
        struct branch *branch = path->branches[level] = node;
        path->places[level] = rank(branch->bounds + 1, branch->count - 1, key);
        node = branch->children[path->places[level]];
    }
    path->leaf = node;
}

static void load_keys(const struct order *order, const struct jobs *jobs, const struct leaf *leaf,
                      struct key keys[LEAF_JOBS])
{
    for (size_t at = 0; at < leaf->count; at++)
        memory_prefetch(&job_at(jobs, leaf->jobs[at])->time);
    for (size_t at = 0; at < leaf->count; at++)
        keys[at] = order_key(order, jobs, leaf->jobs[at]);
}

static void sort_leaf(const struct order *order, const struct jobs *jobs, struct leaf *leaf)
{
    if (leaf->sorted == leaf->count)
        return;
    struct key keys[LEAF_JOBS];
    load_keys(order, jobs, leaf, keys);
    for (size_t at = leaf->sorted; at < leaf->count; at++) {
        struct key key = keys[at];
        job_handle job = leaf->jobs[at];
        size_t place = rank(keys, at, key);
        memmove(keys + place + 1, keys + place, (at - place) * sizeof key);
        memmove(leaf->jobs + place + 1, leaf->jobs + place, (at - place) * sizeof job);
        keys[place] = key;
        leaf->jobs[place] = job;
    }
    leaf->sorted = leaf->count;
}

/* Full-sized leaves have a pool. Among the index's tables they would pin the holes that those
 * leave. */
static struct leaf *create_leaf(struct jobs *jobs, uint16_t capacity)
{
    uint32_t handle = capacity == LEAF_JOBS ? pool_take(&jobs->leaves) : 0;
    struct leaf *leaf = handle ? pool_at(&jobs->leaves, handle)
                               : memory_resize(jobs->leaves.memory, NULL,
                                               sizeof *leaf + capacity * sizeof(job_handle));
    *leaf = (struct leaf){.handle = handle, .capacity = capacity};
    return leaf;
}

static void destroy_leaf(struct jobs *jobs, struct leaf *leaf)
{
    if (leaf->handle)
        pool_give(&jobs->leaves, leaf->handle);
    else
        free(leaf);
}

/* Only a lone leaf is small, so that a queue with few jobs costs little. */
static struct leaf *grow_leaf(struct jobs *jobs, struct leaf *old)
{
    struct leaf *leaf = create_leaf(jobs, (uint16_t)(old->capacity * 2 + LEAF_JOBS_MIN));
    leaf->count = old->count;
    leaf->sorted = old->sorted;
    memcpy(leaf->jobs, old->jobs, old->count * sizeof(job_handle));
    destroy_leaf(jobs, old);
    return leaf;
}

/* The new child's `size` jobs come from the one before it. */
static void branch_insert(struct branch *branch, size_t place, struct key bound, void *child,
                          uint32_t size)
{
    size_t moved = branch->count++ - place;
    memmove(branch->sizes + place + 1, branch->sizes + place, moved * sizeof size);
    branch->sizes[place] = size;
    branch->sizes[place - 1] -= size;
    memmove(branch->bounds + place + 1, branch->bounds + place, moved * sizeof bound);
    memmove(branch->children + place + 1, branch->children + place, moved * sizeof child);
    branch->bounds[place] = bound;
    branch->children[place] = child;
}

static struct branch *split_branch(struct jobs *jobs, struct branch *left)
{
    struct branch *right = memory_resize(jobs->records.memory, NULL, sizeof *right);
    left->count = right->count = BRANCH_CHILDREN / 2;
    memcpy(right->bounds, left->bounds + left->count, right->count * sizeof(struct key));
    memcpy(right->children, left->children + left->count, right->count * sizeof(void *));
    memcpy(right->sizes, left->sizes + left->count, right->count * sizeof(uint32_t));
    return right;
}

static uint32_t size_before(const struct branch *branch, size_t place)
{
    uint32_t size = 0;
    while (place--)
        size += branch->sizes[place];
    return size;
}

/* Hang `child` to the right of the path's leaf, splitting branches on the way up. */
static void attach(struct order *order, struct jobs *jobs, const struct path *path,
                   struct key bound, void *child, uint32_t size)
{
    for (size_t level = 0; level < order->height; level++) {
        struct branch *branch = path->branches[level];
        branch_insert(branch, path->places[level] + 1, bound, child, size);
        if (branch->count < BRANCH_CHILDREN)
            return;
        struct branch *right = split_branch(jobs, branch);
        bound = right->bounds[0];
        child = right;
        size = size_before(right, right->count);
    }
    assert(order->height < HEIGHT_MAX);
    struct branch *root = memory_resize(jobs->records.memory, NULL, sizeof *root);
    *root =
        (struct branch){2, {KEY_FIRST, bound}, {order->root, child}, {order->count - size, size}};
    order->root = root;
    order->height++;
}

/* The lowest key of the leaves to the right of the path's; false when there are none. */
static bool next_bound(const struct order *order, const struct path *path, struct key *bound)
{
    for (size_t level = 0; level < order->height; level++) {
        if (path->places[level] + 1 < path->branches[level]->count) {
            *bound = path->branches[level]->bounds[path->places[level] + 1];
            return true;
        }
    }
    return false;
}

static struct key median_of_samples(const struct key keys[LEAF_JOBS])
{
    /* The sample with as many before it as after it. Counting has no branch to mispredict. */
    const size_t stride = LEAF_JOBS / (PIVOT_SAMPLES - 1);
    for (size_t at = 0;; at += stride) {
        size_t before = 0;
        for (size_t other = 0; other < PIVOT_SAMPLES * stride; other += stride)
            before += key_before(keys[other], keys[at]);
        if (before == PIVOT_SAMPLES / 2)
            return keys[at];
    }
}

/* Move about the later half of a full leaf's jobs, without sorting them. Returns the lowest key. */
static struct key move_later_half(const struct key keys[LEAF_JOBS], struct leaf *left,
                                  struct leaf *right)
{
    struct key bound = median_of_samples(keys);
    size_t counts[2] = {0, 0};
    job_handle *sides[2] = {right->jobs, left->jobs};
    size_t sorted = left->sorted;
    for (size_t at = 0; at < LEAF_JOBS; at++) {
        if (at <= sorted) {
            right->sorted = (uint16_t)counts[0];
            left->sorted = (uint16_t)counts[1];
        }
        bool stays = key_before(keys[at], bound);
        sides[stays][counts[stays]++] = left->jobs[at];
    }
    right->count = (uint16_t)counts[0];
    left->count = (uint16_t)counts[1];
    if (sorted == LEAF_JOBS)
        right->sorted = right->count;
    return bound;
}

/* Split the path's full leaf, to make room for `key`. */
static void split_leaf(struct order *order, struct jobs *jobs, const struct path *path,
                       struct key key)
{
    struct leaf *left = path->leaf;
    struct leaf *right = create_leaf(jobs, LEAF_JOBS);
    struct key bound = key;
    /* Jobs mostly come in order; at the far end, leave the old leaf full. */
    if (next_bound(order, path, &bound) || left->sorted < LEAF_JOBS ||
        key_before(key, order_key(order, jobs, left->jobs[LEAF_JOBS - 1]))) {
        struct key keys[LEAF_JOBS];
        load_keys(order, jobs, left, keys);
        bound = move_later_half(keys, left, right);
    }
    attach(order, jobs, path, bound, right, right->count);
}

void order_add(struct order *order, struct jobs *jobs, job_handle job)
{
    if (!order->root)
        order->root = create_leaf(jobs, LEAF_JOBS_MIN);
    struct key key = order_key(order, jobs, job);
    struct path path;
    descend(order, key, &path);

    struct leaf *leaf = path.leaf;
    if (leaf->count == LEAF_JOBS) {
        split_leaf(order, jobs, &path, key);
        descend(order, key, &path);
        leaf = path.leaf;
    } else if (leaf->count == leaf->capacity) {
        order->root = leaf = grow_leaf(jobs, leaf);
    }
    if (leaf->sorted == leaf->count &&
        (!leaf->count || key_before(order_key(order, jobs, leaf->jobs[leaf->count - 1]), key)))
        leaf->sorted++;
    leaf->jobs[leaf->count++] = job;
    order->count++;
    for (size_t level = 0; level < order->height; level++)
        path.branches[level]->sizes[path.places[level]]++;
}

static void branch_remove(struct branch *branch, size_t place)
{
    size_t moved = --branch->count - place;

    memmove(branch->sizes + place, branch->sizes + place + 1, moved * sizeof(uint32_t));
    memmove(branch->bounds + place, branch->bounds + place + 1, moved * sizeof(struct key));
    memmove(branch->children + place, branch->children + place + 1, moved * sizeof(void *));
}

static void merge_if_sparse(struct jobs *jobs, struct branch *parent, size_t left_place)
{
    struct leaf *left = parent->children[left_place];
    struct leaf *right = parent->children[left_place + 1];
    if (left->count + right->count > LEAF_JOBS * 3 / 4)
        return;
    memcpy(left->jobs + left->count, right->jobs, right->count * sizeof(job_handle));
    if (left->sorted == left->count)
        left->sorted = (uint16_t)(left->sorted + right->sorted);
    left->count = (uint16_t)(left->count + right->count);
    parent->sizes[left_place] = left->count;
    destroy_leaf(jobs, right);
    branch_remove(parent, left_place + 1);
}

static void tidy(struct order *order, struct jobs *jobs, const struct path *path)
{
    if (!path->leaf->count) {
        destroy_leaf(jobs, path->leaf);
        for (size_t level = 0; level < order->height; level++) {
            branch_remove(path->branches[level], path->places[level]);
            if (path->branches[level]->count)
                break;
            free(path->branches[level]);
        }
    } else if (path->branches[0]->count > 1) {
        merge_if_sparse(jobs, path->branches[0], path->places[0] ? path->places[0] - 1 : 0);
    }
    while (order->height && ((struct branch *)order->root)->count == 1) {
        struct branch *root = order->root;
        order->root = root->children[0];
        order->height--;
        free(root);
    }
}

void order_remove(struct order *order, struct jobs *jobs, job_handle job)
{
    struct path path;
    descend(order, order_key(order, jobs, job), &path);
    struct leaf *leaf = path.leaf;

    static_assert(sizeof(wchar_t) == sizeof job, "wmemchr is libc's fast search for 32 bits");
    const job_handle *found = (void *)wmemchr((void *)leaf->jobs, (wchar_t)job, leaf->count);
    assert(found);
    size_t place = (size_t)(found - leaf->jobs);
    memmove(leaf->jobs + place, found + 1, (--leaf->count - place) * sizeof job);
    if (place < leaf->sorted)
        leaf->sorted--;
    for (size_t level = 0; level < order->height; level++)
        path.branches[level]->sizes[path.places[level]]--;

    if (--order->count == 0)
        order_deinit(order, jobs);
    else if (order->height && leaf->count < LEAF_JOBS / 4)
        tidy(order, jobs, &path);
}

job_handle order_first(struct order *order, const struct jobs *jobs)
{
    if (!order->root)
        return 0;
    void *node = order->root;
    for (size_t level = order->height; level--;)
        node = ((struct branch *)node)->children[0];
    struct leaf *leaf = node;
    sort_leaf(order, jobs, leaf);
    return leaf->jobs[0];
}

/* Sort the leaf, and count its jobs that are not after `key`. */
static size_t rank_in_leaf(const struct order *order, const struct jobs *jobs, struct leaf *leaf,
                           struct key key)
{
    sort_leaf(order, jobs, leaf);
    size_t low = 0;
    for (size_t high = leaf->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (key_before(key, order_key(order, jobs, leaf->jobs[middle])))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

size_t order_count_until(struct order *order, const struct jobs *jobs, int64_t time)
{
    if (!order->root)
        return 0;
    struct key key = {time, UINT64_MAX};
    struct path path;
    descend(order, key, &path);
    size_t count = rank_in_leaf(order, jobs, path.leaf, key);
    for (size_t level = 0; level < order->height; level++)
        count += size_before(path.branches[level], path.places[level]);
    return count;
}

size_t order_after(struct order *order, const struct jobs *jobs, struct key after, job_handle *out,
                   size_t count_max)
{
    size_t count = 0;
    struct key bound = after;
    for (bool more = order->root != NULL; more && count < count_max;) {
        struct path path;
        descend(order, bound, &path);
        struct leaf *leaf = path.leaf;
        size_t low = rank_in_leaf(order, jobs, leaf, after);
        while (low < leaf->count && count < count_max)
            out[count++] = leaf->jobs[low++];
        more = next_bound(order, &path, &bound);
    }
    return count;
}

void order_prefetch_add(const struct order *order, int64_t time)
{
    if (!order->height)
        return;
    struct path path;
    descend(order, (struct key){time, UINT64_MAX}, &path);
    memory_prefetch(path.leaf);
    memory_prefetch(&path.leaf->jobs[path.branches[0]->sizes[path.places[0]]]);
}

void order_prefetch_remove(const struct order *order, const struct job *job)
{
    if (!order->height)
        return;
    struct path path;
    descend(order, (struct key){job->time, job->sequence}, &path);
    size_t size = sizeof *path.leaf + path.branches[0]->sizes[path.places[0]] * sizeof(job_handle);
    for (size_t at = 0; at < size + CACHE_LINE_BYTES; at += CACHE_LINE_BYTES)
        memory_prefetch((const char *)path.leaf + at);
}

static void destroy_node(struct jobs *jobs, void *node, size_t height)
{
    if (!height) {
        destroy_leaf(jobs, node);
        return;
    }
    struct branch *branch = node;
    for (size_t place = 0; place < branch->count; place++)
        destroy_node(jobs, branch->children[place], height - 1);
    free(branch);
}

void order_deinit(struct order *order, struct jobs *jobs)
{
    if (order->root)
        destroy_node(jobs, order->root, order->height);
    *order = (struct order){.by_deadline = order->by_deadline};
}
