#pragma once

/* The branches of an order's B+tree, and the ways down them. */

#include "daemon/core/leaf.h"

enum { BRANCH_CHILDREN = 64, HEIGHT_MAX = 8 };

/* Child i holds the keys from bound i up to bound i + 1. Bound 0 is not used. The times of the
 * bounds are kept together, as a search seldom needs the rest, and are NEVER past the last. */
struct branch {
    size_t count;
    int64_t times[BRANCH_CHILDREN];
    uint64_t sequences[BRANCH_CHILDREN];
    struct child {
        void *node;
        uint32_t size; /* the jobs under it */
    } children[BRANCH_CHILDREN];
};

/* The way down to a leaf. Level 0 is its parent. */
struct path {
    struct leaf *leaf;
    struct {
        struct branch *branch;
        size_t place;
    } levels[HEIGHT_MAX];
};

static inline struct key branch_bound(const struct branch *branch, size_t place)
{
    return (struct key){branch->times[place], branch->sequences[place]};
}

/* The place of the child that holds `key`. */
static inline size_t branch_find(const struct branch *branch, struct key key)
{
    size_t place = 0;
#pragma GCC unroll 8
    for (size_t step = BRANCH_CHILDREN / 2; step; step /= 2)
        place += (size_t)(branch->times[place + step] < key.time) * step;
    while (branch->times[place + 1] == key.time && place + 1 < branch->count &&
           branch->sequences[place + 1] <= key.sequence)
        place++;
    return place;
}

/* Note the way taken from a branch, and return the child. */
static inline void *path_take(struct path *path, size_t level, struct branch *branch, size_t place)
{
    path->levels[level].branch = branch;
    path->levels[level].place = place;
    return branch->children[place].node;
}

static inline struct child *path_child(const struct path *path, size_t level)
{
    return &path->levels[level].branch->children[path->levels[level].place];
}

/* After jobs have been added to the path's leaf, or taken from it. */
static inline void path_count(const struct path *path, const struct order *order, int32_t gain)
{
    for (size_t level = 0; level < order->height; level++)
        path_child(path, level)->size += (uint32_t)gain;
}

void tree_descend(const struct order *order, struct key key, struct path *path);
void tree_descend_first(const struct order *order, struct path *path);
/* False unless `key` belongs in the last leaf. */
bool tree_descend_last(const struct order *order, struct key key, struct path *path);

/* The lowest key of the leaves after the path's; false when there are none. */
bool tree_next_bound(const struct order *order, const struct path *path, struct key *bound);
/* How many jobs the leaves before the path's have. */
size_t tree_count_before(const struct order *order, const struct path *path);

/* These two spoil every path. */

/* Split the path's full leaf, to make room for `key`. */
void tree_split(struct order *order, struct jobs *jobs, const struct path *path, struct key key);
/* Drop the path's leaf if it is empty, or merge it if it and a neighbour are sparse. */
void tree_tidy(struct order *order, struct jobs *jobs, const struct path *path);

void tree_destroy(struct jobs *jobs, void *node, size_t height);
