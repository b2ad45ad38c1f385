#include "daemon/core/tree.h"

#include <stdlib.h>

void tree_descend(const struct order *order, struct key key, struct path *path)
{
    void *node = order->root;
    for (size_t level = order->height; level--;)
        node = path_take(path, level, node, branch_find(node, key));
    path->leaf = node;
}

void tree_descend_first(const struct order *order, struct path *path)
{
    void *node = order->root;
    for (size_t level = order->height; level--;)
        node = path_take(path, level, node, 0);
    path->leaf = node;
}

bool tree_descend_last(const struct order *order, struct key key, struct path *path)
{
    void *node = order->root;
    for (size_t level = order->height; level--;) {
        size_t last = ((struct branch *)node)->count - 1;
        if (last && key_before(key, branch_bound(node, last)))
            return false;
        node = path_take(path, level, node, last);
    }
    path->leaf = node;
    return true;
}

bool tree_next_bound(const struct order *order, const struct path *path, struct key *bound)
{
    for (size_t level = 0; level < order->height; level++) {
        size_t next = path->levels[level].place + 1;
        if (next < path->levels[level].branch->count) {
            *bound = branch_bound(path->levels[level].branch, next);
            return true;
        }
    }
    return false;
}

static uint32_t size_before(const struct branch *branch, size_t place)
{
    uint32_t size = 0;
    while (place--)
        size += branch->children[place].size;
    return size;
}

size_t tree_count_before(const struct order *order, const struct path *path)
{
    size_t count = 0;
    for (size_t level = 0; level < order->height; level++)
        count += size_before(path->levels[level].branch, path->levels[level].place);
    return count;
}

static void move_children(struct branch *to, size_t to_place, const struct branch *from,
                          size_t from_place)
{
    size_t count = from->count - from_place;
    memmove(to->times + to_place, from->times + from_place, count * sizeof *to->times);
    memmove(to->sequences + to_place, from->sequences + from_place, count * sizeof *to->sequences);
    memmove(to->children + to_place, from->children + from_place, count * sizeof *to->children);
    to->count = to_place + count;
}

static void cut_to(struct branch *branch, size_t count)
{
    branch->count = count;
    for (size_t place = count; place < BRANCH_CHILDREN; place++)
        branch->times[place] = NEVER;
}

static struct branch *create_branch(struct jobs *jobs)
{
    struct branch *branch = memory_zeroed(jobs->records.memory, sizeof *branch);
    cut_to(branch, 0);
    return branch;
}

/* The new child's jobs come from the one before it. */
static void insert_child(struct branch *branch, size_t place, struct key bound, struct child child)
{
    move_children(branch, place + 1, branch, place);
    branch->times[place] = bound.time;
    branch->sequences[place] = bound.sequence;
    branch->children[place] = child;
    branch->children[place - 1].size -= child.size;
}

static void remove_child(struct branch *branch, size_t place)
{
    move_children(branch, place, branch, place + 1);
    branch->times[branch->count] = NEVER;
}

/* Hang `child` to the right of the path's leaf, splitting branches on the way up. */
static void attach(struct order *order, struct jobs *jobs, const struct path *path,
                   struct key bound, struct child child)
{
    uint32_t left_size = path->leaf->count;
    for (size_t level = 0; level < order->height; level++) {
        struct branch *left = path->levels[level].branch;
        insert_child(left, path->levels[level].place + 1, bound, child);
        if (left->count < BRANCH_CHILDREN)
            return;
        struct branch *right = create_branch(jobs);
        move_children(right, 0, left, BRANCH_CHILDREN / 2);
        cut_to(left, BRANCH_CHILDREN / 2);
        bound = branch_bound(right, 0);
        child = (struct child){right, size_before(right, right->count)};
        left_size = size_before(left, left->count);
    }
    assert(order->height < HEIGHT_MAX);
    struct branch *root = create_branch(jobs);
    root->children[root->count++] = (struct child){order->root, left_size + child.size};
    insert_child(root, 1, bound, child);
    order->root = root;
    order->height++;
}

void tree_split(struct order *order, struct jobs *jobs, const struct path *path, struct key key)
{
    struct leaf *right = leaf_create(jobs);
    struct key bound = key;
    /* Jobs mostly come in order; at the far end, leave the old leaf full. */
    if (tree_next_bound(order, path, &bound) || !leaf_leads_up_to(path->leaf, order, jobs, key))
        bound = leaf_halve(path->leaf, right, order, jobs);
    attach(order, jobs, path, bound, (struct child){right, right->count});
}

static void merge_if_sparse(struct jobs *jobs, struct branch *parent, size_t left_place)
{
    struct leaf *left = parent->children[left_place].node;
    struct leaf *right = parent->children[left_place + 1].node;
    uint32_t size = parent->children[left_place].size + parent->children[left_place + 1].size;
    if (size > LEAF_JOBS * 3 / 4)
        return;
    leaf_merge(left, right);
    leaf_destroy(right, jobs);
    parent->children[left_place].size = size;
    remove_child(parent, left_place + 1);
}

void tree_tidy(struct order *order, struct jobs *jobs, const struct path *path)
{
    if (!order->height)
        return;
    size_t place = path->levels[0].place;
    if (!path->leaf->count) {
        leaf_destroy(path->leaf, jobs);
        for (size_t level = 0; level < order->height; level++) {
            remove_child(path->levels[level].branch, path->levels[level].place);
            if (path->levels[level].branch->count)
                break;
            free(path->levels[level].branch);
        }
    } else if (path->levels[0].branch->count > 1) {
        merge_if_sparse(jobs, path->levels[0].branch, place ? place - 1 : 0);
    }
    while (order->height && ((struct branch *)order->root)->count == 1) {
        struct branch *root = order->root;
        order->root = root->children[0].node;
        order->height--;
        free(root);
    }
}

void tree_destroy(struct jobs *jobs, void *node, size_t height)
{
    if (!height) {
        leaf_destroy(node, jobs);
        return;
    }
    struct branch *branch = node;
    for (size_t place = 0; place < branch->count; place++)
        tree_destroy(jobs, branch->children[place].node, height - 1);
    free(branch);
}
