#include "daemon/webhook/pool.h"

#include "daemon/webhook/crew.h"
#include "daemon/webhook/url.h"

#include <errno.h>
#include <glib.h>

struct webhook_pool {
    struct mailbox outbox;
    struct webhook_crew *crew;
    struct list old_crews; /* each has a transfer left */
    /* Ending a crew waits for its threads and closes its connections, so it is not for the loop.
     * Made at the first reload. */
    GThreadPool *disbander;
};

struct webhook_pool *webhook_pool_create(const struct webhook_settings *settings,
                                         const char *data_folder, struct refusal *refusal)
{
    CURLcode code = curl_global_init(CURL_GLOBAL_DEFAULT);
    if (code) {
        refuse(refusal, ERROR_IO, "cannot start libcurl: %s", curl_easy_strerror(code));
        return NULL;
    }
    struct webhook_pool *pool = g_new0(struct webhook_pool, 1);
    if (mailbox_init(&pool->outbox))
        pool->crew = crew_create(settings, data_folder, &pool->outbox, refusal);
    else
        refuse(refusal, ERROR_IO, "%s", strerror(errno));
    if (pool->crew)
        return pool;
    webhook_pool_destroy(pool);
    return NULL;
}

/* No curl_global_cleanup: a name lookup that was given up may still be running. */
void webhook_pool_destroy(struct webhook_pool *pool)
{
    if (!pool)
        return;
    if (pool->disbander)
        g_thread_pool_free(pool->disbander, false, true);
    for (struct list *node; (node = list_pop(&pool->old_crews));)
        crew_destroy(OWNER(node, struct webhook_crew, in_pool));
    if (pool->crew)
        crew_destroy(pool->crew);
    mailbox_deinit(&pool->outbox);
    g_free(pool);
}

static void disband(void *crew, void *unused)
{
    (void)unused;
    crew_destroy(crew);
}

struct webhook_crew *webhook_pool_prepare(struct webhook_pool *pool,
                                          const struct webhook_settings *settings,
                                          const char *data_folder, struct refusal *refusal)
{
    if (!pool->disbander)
        pool->disbander = g_thread_pool_new(disband, NULL, 1, true, NULL);
    return crew_create(settings, data_folder, &pool->outbox, refusal);
}

void webhook_pool_dismiss(struct webhook_pool *pool, struct webhook_crew *crew)
{
    list_remove(&crew->in_pool);
    g_thread_pool_push(pool->disbander, crew, NULL);
}

void webhook_pool_switch(struct webhook_pool *pool, struct webhook_crew *crew)
{
    crew_flush(pool->crew);
    if (pool->crew->transfer_count)
        list_append(&pool->old_crews, &pool->crew->in_pool);
    else
        webhook_pool_dismiss(pool, pool->crew);
    pool->crew = crew;
}

static bool check_url(void *context, struct text url, char origin[ORIGIN_BYTES_MAX],
                      struct refusal *refusal)
{
    const struct webhook_pool *pool = context;
    return url_check(url, &pool->crew->targets.policy, origin, refusal);
}

static void show_url(void *context, struct text url, struct buffer *out)
{
    (void)context;
    url_show(url, out);
}

static uint32_t concurrency(void *context, struct text endpoint)
{
    const struct webhook_pool *pool = context;
    const struct target *target = targets_find(&pool->crew->targets, endpoint);
    return target ? target->concurrency : 0;
}

static bool send_call(void *context, const struct webhook_call *call)
{
    struct webhook_pool *pool = context;
    struct transfer *transfer =
        transfer_create(call, targets_find(&pool->crew->targets, call->endpoint));
    if (!transfer)
        return false;
    transfer->crew = pool->crew;
    pool->crew->transfer_count++;
    if (transfer->target) {
        crew_add(pool->crew, transfer);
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
    crew_flush(pool->crew);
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
        if (--transfer->crew->transfer_count == 0 && transfer->crew != pool->crew)
            webhook_pool_dismiss(pool, transfer->crew);
        transfer_destroy(transfer);
    }
}
