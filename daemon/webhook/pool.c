#include "daemon/webhook/pool.h"

#include "daemon/log/log.h"
#include "daemon/webhook/url.h"
#include "daemon/webhook/worker.h"

#include <errno.h>
#include <sodium.h>

struct webhook_pool {
    struct mailbox outbox;
    struct targets *targets;
    struct limiter *limiter;
    size_t idle_connections_max;
    /* Those past `used_count` are left from before a reload, and get no more calls. */
    struct worker *workers[WEBHOOK_THREADS_MAX];
    size_t worker_count, used_count;
};

/* False, with errno set, if fewer could be started. */
static bool use_workers(struct webhook_pool *pool, size_t count)
{
    while (pool->worker_count < count &&
           (pool->workers[pool->worker_count] = worker_create(&pool->outbox)))
        pool->worker_count++;
    pool->used_count = MIN(count, pool->worker_count);
    for (size_t i = 0; i < pool->worker_count; i++)
        worker_limit_idle(pool->workers[i],
                          MAX(1, pool->idle_connections_max / pool->worker_count));
    return pool->used_count == count;
}

struct webhook_pool *webhook_pool_create(const struct webhook_settings *settings,
                                         struct webhook_budget budget, const char *data_folder,
                                         struct error *err)
{
    CURLcode code = curl_global_init(CURL_GLOBAL_DEFAULT);
    if (code) {
        error_set(err, ERROR_IO, "cannot start libcurl: %s", curl_easy_strerror(code));
        return NULL;
    }
    struct webhook_pool *pool = g_new0(struct webhook_pool, 1);
    pool->idle_connections_max = budget.idle_connections_max;
    struct limiter_setup limits = {budget.calls_max, budget.bytes_per_call, randombytes_random()};
    if (mailbox_init(&pool->outbox) && (pool->limiter = limiter_create(&limits)) &&
        use_workers(pool, (size_t)settings->threads))
        pool->targets = targets_create(settings, data_folder, NULL, err);
    else
        error_set(err, ERROR_IO, "cannot start the webhook threads: %s", strerror(errno));
    if (pool->targets)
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
    targets_destroy(pool->targets);
    limiter_destroy(pool->limiter);
    g_free(pool);
}

const struct targets *webhook_pool_targets(const struct webhook_pool *pool)
{
    return pool->targets;
}

void webhook_pool_reload(struct webhook_pool *pool, struct targets *targets, size_t thread_count)
{
    targets_destroy(pool->targets);
    pool->targets = targets;
    if (!use_workers(pool, thread_count))
        log_write(LOG_LEVEL_WARNING, "cannot start more than %zu webhook threads: %s",
                  pool->worker_count, strerror(errno));
}

static struct target *find_target(void *pool, struct text endpoint)
{
    return targets_find(((struct webhook_pool *)pool)->targets, endpoint);
}

static bool check_url(void *pool, struct text url, char origin[ORIGIN_BYTES_MAX], struct error *err)
{
    return url_check(url, &find_target(pool, TEXT(""))->policy, origin, err);
}

static void show_url(void *pool, struct text url, struct buffer *out)
{
    (void)pool;
    url_show(url, out);
}

static uint32_t concurrency(void *pool, struct text endpoint)
{
    const struct target *target = find_target(pool, endpoint);
    return target ? target->concurrency : 0;
}

static bool lists_queue(void *pool, struct text endpoint, struct text queue)
{
    const struct target *target = find_target(pool, endpoint);
    return target && target_lists_queue(target, queue);
}

static bool send_call(void *context, const struct webhook_call *call)
{
    struct webhook_pool *pool = context;
    struct target *target = find_target(pool, call->endpoint);
    struct transfer *transfer = target ? transfer_create(call, target) : NULL;
    if (!transfer)
        return false;
    /* All calls to one endpoint go to one thread, so they start in order and share connections. */
    size_t key = target->url ? target->number : g_str_hash(transfer->call.origin.data);
    worker_add(pool->workers[key % pool->used_count], transfer);
    return true;
}

struct webhook_transport webhook_pool_transport(struct webhook_pool *pool)
{
    return (struct webhook_transport){.context = pool,
                                      .check_url = check_url,
                                      .show_url = show_url,
                                      .concurrency = concurrency,
                                      .send = send_call,
                                      .lists_queue = lists_queue};
}

struct limiter *webhook_pool_limiter(const struct webhook_pool *pool)
{
    return pool->limiter;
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

void webhook_pool_collect(struct webhook_pool *pool, webhook_finished *finished)
{
    struct transfer_list transfers = mailbox_take(&pool->outbox);
    for (struct transfer *transfer; (transfer = transfer_list_pop(&transfers));) {
        finished(transfer->call.ticket,
                 &(struct webhook_outcome){.verdict = transfer->verdict,
                                           .retry_after_us = transfer->retry_after_us,
                                           .status = transfer->status,
                                           .error = buffer_text(&transfer->error)});
        transfer_destroy(transfer);
    }
}
