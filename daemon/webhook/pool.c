#include "daemon/webhook/pool.h"

#include "daemon/webhook/url.h"
#include "daemon/webhook/worker.h"

#include <errno.h>
#include <glib.h>
#include <stdlib.h>

struct webhook_pool {
    struct targets targets;
    struct mailbox outbox;
    size_t worker_count;
    struct worker *workers[];
};

static bool refuse_to_start(struct refusal *refusal)
{
    return refuse(refusal, ERROR_IO, "cannot start the webhook threads: %s", strerror(errno));
}

static bool start_workers(struct webhook_pool *pool, const struct webhook_settings *settings,
                          struct refusal *refusal)
{
    long connections_max =
        (long)MAX(settings->concurrency, settings->transfers_max / settings->threads);
    while (pool->worker_count < (size_t)settings->threads) {
        struct worker *worker = worker_create(&pool->targets, connections_max, &pool->outbox);
        if (!worker)
            return refuse_to_start(refusal);
        pool->workers[pool->worker_count++] = worker;
    }
    return true;
}

struct webhook_pool *webhook_pool_create(const struct webhook_settings *settings,
                                         const char *data_folder, struct refusal *refusal)
{
    CURLcode code = curl_global_init(CURL_GLOBAL_DEFAULT);
    if (code) {
        refuse(refusal, ERROR_IO, "cannot start libcurl: %s", curl_easy_strerror(code));
        return NULL;
    }
    struct webhook_pool *pool =
        calloc(1, sizeof *pool + (size_t)settings->threads * sizeof(struct worker *));
    if (!pool) {
        refuse_to_start(refusal);
        return NULL;
    }
    if (!mailbox_init(&pool->outbox))
        refuse_to_start(refusal);
    else if (targets_init(&pool->targets, settings, data_folder, refusal) &&
             start_workers(pool, settings, refusal))
        return pool;
    webhook_pool_destroy(pool);
    return NULL;
}

/* No curl_global_cleanup: a name lookup that was given up may still be running. */
void webhook_pool_destroy(struct webhook_pool *pool)
{
    if (!pool)
        return;
    for (size_t i = 0; i < pool->worker_count; i++)
        worker_destroy(pool->workers[i]);
    mailbox_deinit(&pool->outbox);
    targets_deinit(&pool->targets);
    free(pool);
}

static bool check_url(void *context, struct text url, char origin[ORIGIN_BYTES_MAX],
                      struct refusal *refusal)
{
    const struct webhook_pool *pool = context;
    return url_check(url, &pool->targets.policy, origin, refusal);
}

static void show_url(void *context, struct text url, struct buffer *out)
{
    (void)context;
    url_show(url, out);
}

static uint32_t concurrency(void *context, struct text endpoint)
{
    const struct webhook_pool *pool = context;
    const struct target *target = targets_find(&pool->targets, endpoint);
    return target ? target->concurrency : 0;
}

/* All calls to one endpoint go to one thread, so they start in order and share connections. */
static struct worker *worker_for(const struct webhook_pool *pool, const struct transfer *transfer)
{
    size_t key = transfer->target->url ? (size_t)(transfer->target - pool->targets.items)
                                       : g_str_hash(transfer->call.origin.data);
    return pool->workers[key % pool->worker_count];
}

static bool send_call(void *context, const struct webhook_call *call)
{
    struct webhook_pool *pool = context;
    struct transfer *transfer = transfer_create(call, targets_find(&pool->targets, call->endpoint));
    if (!transfer)
        return false;
    if (transfer->target) {
        worker_add(worker_for(pool, transfer), transfer);
    } else {
        transfer_fail(transfer, "The endpoint is not in the config file");
        mailbox_post(&pool->outbox, &(struct transfer_list){transfer, transfer});
    }
    return true;
}

struct courier webhook_pool_courier(struct webhook_pool *pool)
{
    return (struct courier){.context = pool,
                            .check_url = check_url,
                            .show_url = show_url,
                            .concurrency = concurrency,
                            .send = send_call};
}

void webhook_pool_flush(struct webhook_pool *pool)
{
    for (size_t i = 0; i < pool->worker_count; i++)
        worker_flush(pool->workers[i]);
}

int webhook_pool_fd(const struct webhook_pool *pool)
{
    return pool->outbox.fd;
}

void webhook_pool_collect(struct webhook_pool *pool, webhook_finished *finished, void *context)
{
    struct transfer_list transfers = mailbox_take(&pool->outbox);
    for (struct transfer *transfer; (transfer = transfer_list_pop(&transfers));) {
        struct webhook_outcome outcome = {.verdict = transfer->verdict,
                                          .retry_after_us = transfer->retry_after_us,
                                          .error = buffer_text(&transfer->error)};
        finished(context, transfer->call.ticket, &outcome);
        transfer_destroy(transfer);
    }
}
