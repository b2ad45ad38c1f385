#pragma once

#include <stdbool.h>
#include <stddef.h>

/* An intrusive ring, as both head and member. Zeroed, it is empty, or in no list. */
struct list {
    struct list *next, *previous;
};

#define OWNER(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define LIST_EACH(node, head)                                                                      \
    for (struct list * (node) = list_first(head); (node) && (node) != (head); (node) = (node)->next)

static inline bool list_is_empty(const struct list *list)
{
    return !list->next || list->next == list;
}

static inline bool list_is_linked(const struct list *node)
{
    return node->next != NULL;
}

static inline struct list *list_first(const struct list *list)
{
    return list_is_empty(list) ? NULL : list->next;
}

/* Does nothing to a node that is in no list. */
static inline void list_remove(struct list *node)
{
    if (!node->next)
        return;
    node->previous->next = node->next;
    node->next->previous = node->previous;
    *node = (struct list){0};
}

/* Put a node last, taking it out of whatever list it was in. */
static inline void list_append(struct list *list, struct list *node)
{
    list_remove(node);
    if (!list->next)
        *list = (struct list){list, list};
    *node = (struct list){list, list->previous};
    list->previous->next = node;
    list->previous = node;
}

/* Put a node first, taking it out of whatever list it was in. */
static inline void list_prepend(struct list *list, struct list *node)
{
    list_remove(node);
    list_append(list->next ? list->next : list, node);
}

/* Put a node last, unless it has a place already. */
static inline void list_join(struct list *list, struct list *node)
{
    if (!node->next)
        list_append(list, node);
}

/* NULL when it is empty. */
struct list *list_pop(struct list *list);

/* Move all of `from` to the end of `list`. */
static inline void list_splice(struct list *list, struct list *from)
{
    if (list_is_empty(from))
        return;
    if (!list->next)
        *list = (struct list){list, list};
    from->next->previous = list->previous;
    list->previous->next = from->next;
    from->previous->next = list;
    list->previous = from->previous;
    *from = (struct list){0};
}
