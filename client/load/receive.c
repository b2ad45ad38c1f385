#include "client/load/receive.h"

#include <limits.h>
#include <stdlib.h>

bool load_accept(struct load_consumer *consumer, struct text id, struct text payload)
{
    struct load_receipts *receipts = consumer->receipts;
    struct load_link *link = &consumer->link;
    uint64_t number = receipts->plan->first + receipts->received;
    if (!load_recognise(&receipts->maker, id, payload, &number) ||
        number - receipts->plan->first >= receipts->plan->count)
        return load_unexpected(link, "the id and payload of a job that was put", payload);

    uint64_t place = number - receipts->plan->first;
    uint8_t bit = (uint8_t)(1U << place % CHAR_BIT);
    if (receipts->seen[place / CHAR_BIT] & bit)
        return load_unexpected(link, "each job only once", payload);
    receipts->seen[place / CHAR_BIT] |= bit;

    struct load_probe *probe = receipts->probe;
    if (probe) {
        if (place >= probe->count || receipts->arrived_us < probe->due_us[place])
            return load_unexpected(link, "no job before it is due", payload);
        probe->late_us[place] = receipts->arrived_us - probe->due_us[place];
    }
    receipts->received++;
    link->driver->progressed = true;
    return true;
}

bool load_claim(struct load_consumer *consumer)
{
    struct load_receipts *receipts = consumer->receipts;
    if (receipts->claimed == receipts->plan->count)
        return false;
    receipts->claimed++;
    return true;
}

static void step(struct load_link *link)
{
    struct load_consumer *consumer = (struct load_consumer *)link;
    consumer->receipts->arrived_us = load_wall_us();
    link->driver->target->dialect->consume(consumer);
}

bool load_receipts_start(struct load_receipts *receipts, struct load_driver *driver)
{
    const struct load_plan *plan = receipts->plan;
    struct load_target *target = driver->target;
    if (!load_maker_init(&receipts->maker, target, plan))
        return false;
    receipts->consumers = calloc(plan->connections, sizeof *receipts->consumers);
    receipts->seen = calloc(plan->count / CHAR_BIT + 1, 1);
    if (!receipts->consumers || !receipts->seen)
        return load_fail(target, "out of memory");

    for (size_t i = 0; i < plan->connections; i++) {
        struct load_consumer *consumer = &receipts->consumers[i];
        *consumer = (struct load_consumer){.link.step = step, .plan = plan, .receipts = receipts};
        if (!load_driver_connect(driver, &consumer->link))
            return false;
        target->dialect->subscribe(consumer);
    }
    return true;
}

void load_receipts_deinit(struct load_receipts *receipts)
{
    load_maker_deinit(&receipts->maker);
    free(receipts->consumers);
    free(receipts->seen);
}

bool load_receipts_complete(const struct load_receipts *receipts, uint64_t count)
{
    if (receipts->received < count)
        return false;
    for (size_t i = 0; i < receipts->plan->connections; i++)
        if (receipts->consumers[i].unconfirmed)
            return false;
    return true;
}

bool load_drain(struct load_target *target, const struct load_plan *plan, struct load_rate *rate)
{
    struct load_driver driver;
    struct load_receipts receipts = {.plan = plan};
    bool good = load_driver_init(&driver, target) && load_receipts_start(&receipts, &driver);
    int64_t began_us = load_steady_us();
    while (good && !load_receipts_complete(&receipts, plan->count))
        good = load_driver_turn(&driver);
    *rate = (struct load_rate){receipts.received, load_steady_us() - began_us};
    load_driver_deinit(&driver);
    load_receipts_deinit(&receipts);
    return good;
}
