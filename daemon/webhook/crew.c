#include "daemon/webhook/crew.h"

#include <errno.h>
#include <glib.h>

static bool start_workers(struct webhook_crew *crew, const struct webhook_settings *settings,
                          struct mailbox *outbox, struct refusal *refusal)
{
    long connections_max =
        (long)MAX(settings->concurrency, settings->transfers_max / settings->threads);
    while (crew->worker_count < (size_t)settings->threads) {
        struct worker *worker = worker_create(&crew->targets, connections_max, outbox);
        if (!worker)
            return refuse(refusal, ERROR_IO, "cannot start the webhook threads: %s",
                          strerror(errno));
        crew->workers[crew->worker_count++] = worker;
    }
    return true;
}

struct webhook_crew *crew_create(const struct webhook_settings *settings, const char *data_folder,
                                 struct mailbox *outbox, struct refusal *refusal)
{
    struct webhook_crew *crew =
        g_malloc0(sizeof *crew + (size_t)settings->threads * sizeof(struct worker *));
    if (targets_init(&crew->targets, settings, data_folder, refusal) &&
        start_workers(crew, settings, outbox, refusal))
        return crew;
    crew_destroy(crew);
    return NULL;
}

void crew_destroy(struct webhook_crew *crew)
{
    for (size_t i = 0; i < crew->worker_count; i++)
        worker_destroy(crew->workers[i]);
    targets_deinit(&crew->targets);
    g_free(crew);
}

/* All calls to one endpoint go to one thread, so they start in order and share connections. */
void crew_add(struct webhook_crew *crew, struct transfer *transfer)
{
    size_t key = transfer->target->url ? (size_t)(transfer->target - crew->targets.items)
                                       : g_str_hash(transfer->call.origin.data);
    worker_add(crew->workers[key % crew->worker_count], transfer);
}

void crew_flush(struct webhook_crew *crew)
{
    for (size_t i = 0; i < crew->worker_count; i++)
        worker_flush(crew->workers[i]);
}
