#include "client/load/receive.h"
#include "client/load/send.h"

#include <stdlib.h>

bool load_probe_run(struct load_target *target, const struct load_plan *plan,
                    struct load_probe *probe)
{
    struct load_driver driver;
    struct load_receipts receipts = {.plan = plan, .probe = probe};
    struct load_sender sender = {.plan = plan, .action = LOAD_PUT, .probe = probe};
    bool good = load_driver_init(&driver, target);
    /* Not cleared: for a long probe, that could hold up its start by a tenth of a second. */
    probe->due_us = reallocarray(NULL, plan->count, sizeof *probe->due_us);
    probe->late_us = reallocarray(NULL, plan->count, sizeof *probe->late_us);
    if (!probe->due_us || !probe->late_us)
        good = load_fail(target, "out of memory");
    if (probe->per_second < 1)
        good = load_fail(target, "at least one job a second must fall due");

    good = good && load_receipts_start(&receipts, &driver) && load_sender_start(&sender, &driver);
    while (good &&
           (sender.answered < sender.count || !load_receipts_complete(&receipts, sender.count)))
        good = load_driver_turn(&driver);
    if (!good)
        probe->count = 0;
    load_driver_deinit(&driver);
    load_sender_deinit(&sender);
    load_receipts_deinit(&receipts);
    return good;
}

void load_probe_deinit(struct load_probe *probe)
{
    free(probe->due_us);
    free(probe->late_us);
    probe->due_us = probe->late_us = NULL;
}

static int ascending(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* The least value that so many thousandths of all the values do not exceed. */
static int64_t rank(const int64_t *sorted, size_t count, size_t thousandths)
{
    return sorted[(count * thousandths + 999) / 1000 - 1];
}

bool load_probe_lateness(const struct load_probe *probe, int64_t from_us, int64_t until_us,
                         struct load_lateness *lateness)
{
    int64_t *sorted = calloc(probe->count + 1, sizeof *sorted);
    if (!sorted)
        return false;
    size_t count = 0;
    for (uint64_t i = 0; i < probe->count; i++)
        if (probe->due_us[i] >= from_us && probe->due_us[i] <= until_us)
            sorted[count++] = probe->late_us[i];
    qsort(sorted, count, sizeof *sorted, ascending);
    if (count)
        *lateness = (struct load_lateness){rank(sorted, count, 500), rank(sorted, count, 990),
                                           rank(sorted, count, 999), sorted[count - 1]};
    free(sorted);
    return count > 0;
}
