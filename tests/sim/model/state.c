/* The model's queues and jobs, and the way back to any batch that a crash may leave as the last. */

#include "tests/sim/model/model.h"

#include <xxhash.h>

struct model model;
const char *const model_some_error = "(in the daemon's words)";

/* How a job or, with none, a queue's settings were before a change. */
struct undo {
    uint64_t batch;
    struct model_queue *queue;
    struct model_job *job;
    union {
        struct model_job old_job;
        struct model_settings old_settings;
    };
};

static GArray *undos;
static GPtrArray *blocks;
static GHashTable *texts;

static void free_queue(void *queue)
{
    g_ptr_array_unref(((struct model_queue *)queue)->jobs);
    g_ptr_array_unref(((struct model_queue *)queue)->leases);
}

static guint hash_text(const void *text)
{
    return (guint)model_hash(*(const struct text *)text);
}

static gboolean texts_are_equal(const void *a, const void *b)
{
    return text_equal(*(const struct text *)a, *(const struct text *)b);
}

void model_begin(void)
{
    model = (struct model){
        .is_listening = true,
        .queues = g_ptr_array_new_with_free_func(free_queue),
        .clients = g_ptr_array_new(),
        .calls = g_ptr_array_new(),
        .receipts = g_ptr_array_new(),
        .events = g_ptr_array_new(),
        .failing_destinations = g_hash_table_new(NULL, NULL),
    };
    undos = g_array_new(false, false, sizeof(struct undo));
    blocks = g_ptr_array_new_with_free_func(g_free);
    texts = g_hash_table_new(hash_text, texts_are_equal);
    model_clocks_begin();
}

void model_end(void)
{
    g_ptr_array_unref(model.queues);
    g_ptr_array_unref(model.clients);
    g_ptr_array_unref(model.calls);
    g_ptr_array_unref(model.receipts);
    g_ptr_array_unref(model.events);
    g_hash_table_unref(model.failing_destinations);
    g_hash_table_unref(texts);
    g_array_unref(undos);
    g_ptr_array_unref(blocks);
}

void *model_allocate(size_t size)
{
    void *block = g_malloc0(size);
    g_ptr_array_add(blocks, block);
    return block;
}

uint64_t model_hash(struct text text)
{
    return XXH3_64bits(text.data, text.size);
}

const char *model_intern(struct text text)
{
    if (!text.size)
        return NULL;
    struct text *known = g_hash_table_lookup(texts, &text);
    if (!known) {
        known = model_allocate(sizeof *known + text.size + 1);
        *known = (struct text){memcpy(known + 1, text.data, text.size), text.size};
        g_hash_table_add(texts, known);
    }
    return known->data;
}

struct model_queue *model_queue(struct text name)
{
    const char *interned = model_intern(name);
    EACH (struct model_queue, queue, model.queues)
        if (queue->name == interned)
            return queue;
    struct model_queue *queue = model_allocate(sizeof *queue);
    queue->name = interned;
    queue->jobs = g_ptr_array_new();
    queue->leases = g_ptr_array_new();
    g_ptr_array_add(model.queues, queue);
    return queue;
}

struct model_job *model_job(struct model_queue *queue, struct text id)
{
    const char *interned = model_intern(id);
    EACH (struct model_job, job, queue->jobs)
        if (job->id == interned)
            return job;
    struct model_job *job = model_allocate(sizeof *job);
    job->queue = queue;
    job->id = interned;
    g_ptr_array_add(queue->jobs, job);
    return job;
}

struct model_client *model_connect(void)
{
    struct model_client *client = model_allocate(sizeof *client);
    client->subscriptions = g_ptr_array_new();
    client->leases = g_ptr_array_new();
    client->take.receipts = g_ptr_array_new();
    g_ptr_array_add(model.clients, client);
    return client;
}

static void free_parcel(void *parcel)
{
    g_free(((struct parcel *)parcel)->line);
    g_free(parcel);
}

void model_disconnect(struct model_client *client)
{
    g_ptr_array_unref(client->subscriptions);
    g_ptr_array_unref(client->leases);
    g_ptr_array_unref(client->take.receipts);
    g_queue_clear_full(&client->replies, free_parcel);
    g_queue_clear_full(&client->frames, free_parcel);
    g_ptr_array_remove(model.clients, client);
}

static void remember(struct undo *undo)
{
    undo->batch = undo->queue->batch = model.batch;
    undo->queue->version++;
    g_array_append_vals(undos, undo, 1);
}

void model_touch_firing(struct model_job *job)
{
    remember(&(struct undo){.queue = job->queue, .job = job, .old_job = *job});
}

void model_touch_job(struct model_job *job)
{
    model_touch_firing(job);
    if (job->lease)
        job->stale_lease = job->lease;
    job->lease = NULL;
}

void model_touch_settings(struct model_queue *queue)
{
    remember(&(struct undo){.queue = queue, .old_settings = queue->settings});
    queue->settings.batch = model.batch;
}

uint64_t model_batch_that_clears_way(const struct model_job *job)
{
    uint64_t batch = 0;
    for (guint at = 0; at < undos->len; at++) {
        const struct undo *undo = &g_array_index(undos, struct undo, at);
        if (undo->job &&
            (model_overtakes(job, &undo->old_job) || model_holds_back(&undo->old_job, job)))
            batch = MAX(batch, undo->batch);
    }
    return batch;
}

void model_synced(uint64_t batch)
{
    guint safe = 0;
    while (safe < undos->len && g_array_index(undos, struct undo, safe).batch <= batch)
        safe++;
    if (safe)
        g_array_remove_range(undos, 0, safe);
    model_clocks_synced(batch);
}

static void restart_queue(struct model_queue *queue, bool stopped_cleanly)
{
    queue->batch = 0;
    queue->sweeper = NULL;
    queue->version++;
    queue->delivered_at = queue->rate_set_at = 0;
    memset(queue->group_delivered_at, 0, sizeof queue->group_delivered_at);
    g_ptr_array_set_size(queue->leases, 0);
    EACH (struct model_job, job, queue->jobs) {
        job->lease = job->stale_lease = NULL;
        job->was_in_crash = job->was_in_crash || !stopped_cleanly;
        job->was_leased = job->was_leased && stopped_cleanly;
    }
}

void model_restart(uint64_t batch, bool stopped_cleanly)
{
    for (guint at = undos->len; at--;) {
        const struct undo *undo = &g_array_index(undos, struct undo, at);
        if (undo->batch <= batch)
            continue;
        trace("model: takes back a change to %s %s", undo->queue->name,
              undo->job ? undo->job->id : "(settings)");
        if (undo->job)
            *undo->job = undo->old_job;
        else
            undo->queue->settings = undo->old_settings;
    }
    g_array_set_size(undos, 0);
    model_clocks_synced(batch);
    EACH (struct model_queue, queue, model.queues)
        restart_queue(queue, stopped_cleanly);
    model_forget_events(batch);
    model.batch = batch;
    model.run++;
    EACH (struct model_receipt, receipt, model.receipts)
        receipt->lease->is_over = true;
    model.is_stopping = model.is_cut_off = false;
    g_ptr_array_set_size(model.calls, 0);
    g_hash_table_remove_all(model.failing_destinations);
}
