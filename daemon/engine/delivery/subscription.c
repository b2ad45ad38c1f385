#include "daemon/engine/delivery/subscription.h"

#include "daemon/engine/state/limits.h"

#include <stdlib.h>

/* A job that must go alone waits this long for a connection to finish its other jobs. */
enum { ISOLATION_WAIT_US = 10 * 1000 * 1000 };

bool subscription_has_slot(const struct subscription *subscription)
{
    return subscription->held < subscription->prefetch && !subscription->is_busy &&
           (!subscription->held || limits_allow_lease(subscription->consumer->state));
}

bool consumer_is_blocked(const struct consumer *consumer)
{
    /* A meter does this by itself, for the whole connection. */
    bool is_isolated = !consumer->meter && (consumer->isolation == ISOLATION_AWAITED ||
                                            consumer->isolation == ISOLATION_ON);
    return is_isolated || !consumer->calls->takes_job(consumer->session);
}

void subscription_line_up(struct subscription *subscription)
{
    if (!subscription->set || !subscription_has_slot(subscription))
        list_remove(&subscription->in_open);
    else if (consumer_is_blocked(subscription->consumer))
        list_append(&subscription->consumer->blocked, &subscription->in_open);
    else
        list_append(&subscription->set->open, &subscription->in_open);
}

void subscription_wake(struct subscription *subscription)
{
    subscription_line_up(subscription);
    if (subscription->set && !list_is_empty(&subscription->set->outlet.offers))
        outlet_wake(&subscription->set->outlet);
}

void subscription_free_slot(struct subscription *subscription)
{
    assert(subscription->held);
    subscription->held--;
    if (!subscription->set && !subscription->held)
        free(subscription);
    else if (!list_is_linked(&subscription->in_open))
        subscription_wake(subscription);
}

void consumer_unblock(struct consumer *consumer)
{
    while (!list_is_empty(&consumer->blocked) && !consumer_is_blocked(consumer))
        subscription_wake(OWNER(list_pop(&consumer->blocked), struct subscription, in_open));
}

void consumer_ask_meter(struct consumer *consumer)
{
    for (struct list *node; (node = list_pop(&consumer->metered));)
        subscription_wake(OWNER(node, struct subscription, in_open));
}

static void waive_isolation(void *state, struct timer *timer)
{
    (void)state;
    struct consumer *consumer = OWNER(timer, struct consumer, isolation_timer);
    consumer_set_isolation(consumer, ISOLATION_WAIVED);
    consumer_unblock(consumer);
    consumer_ask_meter(consumer);
}

void consumer_set_isolation(struct consumer *consumer, enum isolation isolation)
{
    struct state *state = consumer->state;
    bool is_awaited = isolation == ISOLATION_AWAITED;
    if (is_awaited != (consumer->isolation == ISOLATION_AWAITED)) {
        consumer->isolation_timer.fire = waive_isolation;
        set_timer(state, &consumer->isolation_timer,
                  is_awaited ? steady_now(state) + ISOLATION_WAIT_US : NEVER);
        if (consumer->meter)
            consumer->meter->await_isolation(consumer->meter, is_awaited);
    }
    consumer->isolation = isolation;
    OBSERVE(state, isolation_changed, consumer->session, isolation);
}
