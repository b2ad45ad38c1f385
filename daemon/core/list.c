#include "daemon/core/list.h"

/* Not in the header: seeing it, gcc 12's analyzer takes the cleared node for a cleared owner. */
struct list *list_pop(struct list *list)
{
    struct list *node = list_first(list);
    if (!node)
        return NULL;
    list->next = node->next;
    node->next->previous = list;
    *node = (struct list){0};
    return node;
}
