#include "daemon/io/strangers.h"

#include "daemon/net/network.h"

#include <glib.h>

enum { DISMISSALS_PER_LOOK_MAX = 8, LOOK_US = 100 * 1000, BUSY_LOOK_US = 5 * 1000 };

static void look_after(struct strangers *strangers, int delay_us)
{
    event_add(&strangers->look, &(struct timeval){.tv_usec = delay_us});
}

static struct stranger *first_overdue(const struct strangers *strangers)
{
    struct list *first = list_first(&strangers->all);
    if (!first)
        return NULL;
    struct stranger *oldest = OWNER(first, struct stranger, in_all);
    int patience_s =
        strangers->count > strangers->count_max / 2 ? CROWDED_STRANGER_S_MAX : STRANGER_S_MAX;
    return g_get_monotonic_time() - oldest->came_at_us >= patience_s * US_PER_S ? oldest : NULL;
}

static void look(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct strangers *strangers = context;
    struct stranger *overdue = first_overdue(strangers);
    for (int i = 0; overdue && i < DISMISSALS_PER_LOOK_MAX; i++) {
        strangers->dismiss(overdue);
        overdue = first_overdue(strangers);
    }
    if (strangers->count)
        look_after(strangers, overdue ? BUSY_LOOK_US : LOOK_US);
}

void strangers_init(struct strangers *strangers, struct event_base *base, size_t count_max,
                    void (*dismiss)(struct stranger *stranger))
{
    *strangers = (struct strangers){.count_max = count_max, .dismiss = dismiss};
    evtimer_assign(&strangers->look, base, look, strangers);
}

void strangers_deinit(struct strangers *strangers)
{
    event_del(&strangers->look);
}

bool strangers_add(struct strangers *strangers, struct stranger *stranger)
{
    stranger->came_at_us = g_get_monotonic_time();
    list_append(&strangers->all, &stranger->in_all);
    if (strangers->count++ == 0)
        look_after(strangers, LOOK_US);
    return strangers->count < strangers->count_max;
}

void strangers_remove(struct strangers *strangers, struct stranger *stranger)
{
    if (is_stranger(stranger))
        strangers->count--;
    list_remove(&stranger->in_all);
}
