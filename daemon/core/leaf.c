#include "daemon/core/leaf.h"

#include <stdlib.h>
#include <wchar.h>

enum { LEAF_JOBS_MIN = 4, PIVOT_SAMPLES = 15 };

static_assert(sizeof(struct leaf) + LEAF_JOBS_MIN * sizeof(job_handle) <= ORDER_FIRST_LEAF_BYTES,
              "it fits");

/* Full-sized leaves are many, and the smallest come and go with each delivery. NULL for the other
 * sizes. */
static struct pool *pool_for(struct jobs *jobs, uint16_t capacity)
{
    if (capacity == LEAF_JOBS_MIN)
        return &jobs->first_leaves;
    return capacity == LEAF_JOBS ? &jobs->leaves : NULL;
}

static struct leaf *create(struct jobs *jobs, uint16_t capacity)
{
    struct memory *memory = jobs->leaves.memory;
    struct pool *pool = pool_for(jobs, capacity);
    uint32_t handle = pool ? pool_take(pool) : 0;
    struct leaf *leaf =
        pool ? pool_at(pool, handle)
             : memory_resize(memory, NULL, sizeof *leaf + capacity * sizeof(job_handle));
    *leaf = (struct leaf){.handle = handle, .capacity = capacity};
    return leaf;
}

struct leaf *leaf_create(struct jobs *jobs)
{
    return create(jobs, LEAF_JOBS);
}

void leaf_destroy(struct leaf *leaf, struct jobs *jobs)
{
    struct pool *pool = pool_for(jobs, leaf->capacity);
    if (pool)
        pool_give(pool, leaf->handle);
    else
        free(leaf);
}

struct leaf *leaf_grow(struct leaf *old, struct jobs *jobs)
{
    struct leaf *leaf = create(jobs, (uint16_t)((old ? old->capacity * 2 : 0) + LEAF_JOBS_MIN));
    if (old) {
        leaf_merge(leaf, old);
        leaf_destroy(old, jobs);
    }
    return leaf;
}

static void slide_to_front(struct leaf *leaf)
{
    memmove(leaf->room, leaf->room + leaf->start, leaf->count * sizeof(job_handle));
    leaf->start = 0;
}

void leaf_add(struct leaf *leaf, job_handle job)
{
    if (leaf->start + leaf->count == leaf->capacity)
        slide_to_front(leaf);
    leaf->room[leaf->start + leaf->count++] = job;
}

bool leaf_remove(struct leaf *leaf, job_handle job)
{
    job_handle *held = leaf->room + leaf->start;
    if (leaf->count && held[0] == job) {
        leaf->start++;
        leaf->count--;
        leaf->sorted = (uint16_t)(leaf->sorted - (leaf->sorted > 0));
        return true;
    }
    static_assert(sizeof(wchar_t) == sizeof job, "wmemchr is libc's fast search for 32 bits");
    job_handle *found = (void *)wmemchr((void *)held, (wchar_t)job, leaf->count);
    if (!found)
        return false;
    size_t place = (size_t)(found - held);
    leaf->count--;
    if (place < leaf->sorted) {
        memmove(found, found + 1, (leaf->count - place) * sizeof job);
        leaf->sorted--;
    } else {
        *found = held[leaf->count];
    }
    return true;
}

void leaf_merge(struct leaf *left, const struct leaf *right)
{
    slide_to_front(left);
    memcpy(left->room + left->count, right->room + right->start, right->count * sizeof(job_handle));
    if (left->sorted == left->count)
        left->sorted = (uint16_t)(left->sorted + right->sorted);
    left->count = (uint16_t)(left->count + right->count);
}

static void load_keys(const struct leaf *leaf, const struct order *order, const struct jobs *jobs,
                      struct key keys[LEAF_JOBS])
{
    for (size_t at = 0; at < leaf->count; at++)
        memory_prefetch(&job_at(jobs, leaf_job(leaf, at))->time);
    for (size_t at = 0; order->by == BY_GROUP && at < leaf->count; at++)
        memory_prefetch(job_label(jobs, job_at(jobs, leaf_job(leaf, at))));
    for (size_t at = 0; at < leaf->count; at++)
        keys[at] = order_key(order, jobs, leaf_job(leaf, at));
}

static struct key median_of_samples(const struct key keys[LEAF_JOBS])
{
    /* The sample with as many before it as after it. Counting has no branch to mispredict. */
    const size_t stride = LEAF_JOBS / (PIVOT_SAMPLES - 1);
    for (size_t at = 0;; at += stride) {
        assert(at < LEAF_JOBS);
        size_t before = 0;
        for (size_t other = 0; other < PIVOT_SAMPLES * stride; other += stride)
            before += key_before(keys[other], keys[at]);
        if (before == PIVOT_SAMPLES / 2)
            return keys[at];
    }
}

struct key leaf_halve(struct leaf *left, struct leaf *right, const struct order *order,
                      const struct jobs *jobs)
{
    struct key keys[LEAF_JOBS];
    load_keys(left, order, jobs, keys);
    struct key bound = median_of_samples(keys);
    size_t stayed = 0;
    for (size_t at = 0; at < LEAF_JOBS; at++) {
        /* Written to both sides, and kept by one. */
        left->room[stayed] = right->room[at - stayed] = left->room[at];
        stayed += key_before(keys[at], bound);
    }
    left->count = (uint16_t)stayed;
    right->count = (uint16_t)(LEAF_JOBS - stayed);
    left->sorted = 0;
    return bound;
}

/* Jobs mostly come in order, and then only have to be looked at. */
static bool is_in_order(struct leaf *leaf, const struct order *order, const struct jobs *jobs)
{
    size_t sorted = leaf->sorted ? leaf->sorted : 1;
    for (struct key last = order_key(order, jobs, leaf_job(leaf, sorted - 1)); sorted < leaf->count;
         sorted++) {
        struct key key = order_key(order, jobs, leaf_job(leaf, sorted));
        if (key_before(key, last))
            break;
        last = key;
    }
    leaf->sorted = (uint16_t)sorted;
    return sorted == leaf->count;
}

bool leaf_leads_up_to(struct leaf *leaf, const struct order *order, const struct jobs *jobs,
                      struct key key)
{
    return is_in_order(leaf, order, jobs) &&
           key_before(order_key(order, jobs, leaf_job(leaf, leaf->count - 1)), key);
}

void leaf_sort(struct leaf *leaf, const struct order *order, const struct jobs *jobs)
{
    if (leaf->sorted == leaf->count || is_in_order(leaf, order, jobs))
        return;
    struct key keys[LEAF_JOBS];
    load_keys(leaf, order, jobs, keys);
    job_handle *held = leaf->room + leaf->start;
    for (size_t at = leaf->sorted; at < leaf->count; at++) {
        struct key key = keys[at];
        job_handle job = held[at];
        size_t place = at;
        for (; place && key_before(key, keys[place - 1]); place--) {
            keys[place] = keys[place - 1];
            held[place] = held[place - 1];
        }
        keys[place] = key;
        held[place] = job;
    }
    leaf->sorted = leaf->count;
}

size_t leaf_rank(struct leaf *leaf, const struct order *order, const struct jobs *jobs,
                 struct key key)
{
    leaf_sort(leaf, order, jobs);
    size_t low = 0;
    for (size_t high = leaf->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (key_before(key, order_key(order, jobs, leaf_job(leaf, middle))))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}
