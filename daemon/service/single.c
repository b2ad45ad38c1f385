#include "daemon/service/single.h"

#include "daemon/folder/local.h"
#include "daemon/machine/heap.h"
#include "daemon/machine/machine.h"
#include "daemon/machine/slices.h"

#include <errno.h>
#include <stdlib.h>

/* Each turn ends in system calls and wake-ups, so one with nothing urgent may be longer. */
enum { BULK_TURN_US = 250 };
enum { HURRY_LASTS_US = 10 * 1000, RECEIPTS_OF_A_CROWD = 4 };

struct single {
    struct service service;
    struct service_setup setup;
    struct local_storage local;
    struct engine *engine;
    struct storage_task *errand;
    struct heap_watch heap;
    int64_t hurried_at;
    bool looks_again; /* at the sockets, before it commits */
    struct event *storage_news, *webhook_news;
};

static struct single *single_of(const struct service *service)
{
    return (struct single *)service;
}

static struct channel *open_channel(struct service *service, struct carrier *carrier,
                                    struct gate gate)
{
    return (struct channel *)session_create(single_of(service)->engine, carrier, gate);
}

static void close_channel(struct channel *channel)
{
    session_destroy((struct session *)channel);
}

static enum session_phase phase(const struct channel *channel)
{
    return session_phase((const struct session *)channel);
}

static bool is_admitted(const struct channel *channel)
{
    return session_is_admitted((const struct session *)channel);
}

static void receive(struct channel *channel, struct text bytes, bool ended)
{
    session_receive((struct session *)channel, bytes, ended, machine_read_clocks());
}

static struct text output(const struct channel *channel)
{
    return session_output((const struct session *)channel);
}

static void sent(struct channel *channel, size_t size)
{
    session_sent((struct session *)channel, size);
}

static void attend_carriers(struct engine *engine)
{
    for (struct carrier *carrier; (carrier = engine_next_attention(engine));)
        carrier->attend(carrier);
}

/* True if more can be done now. `reading` is kept up with the time. */
static bool run_slices(struct single *single, struct reading *reading)
{
    struct engine *engine = single->engine;
    int64_t began = reading->uptime_us, until = began + BULK_TURN_US;
    /* A lone command takes two slices: one to run, and one for its queue to set its timers. */
    for (int slices_over = 0;;) {
        engine_set_time(engine, *reading);
        bool is_busy = engine_run(engine);
        if (engine_take_hurry(engine)) {
            until = began + TURN_US;
            single->hurried_at = began;
        }
        /* Compacting and trimming must not keep output from being sent, or input unread. */
        if (!is_busy || !engine_has_work(engine))
            return is_busy;
        *reading = machine_read_clocks();
        if (reading->uptime_us >= until && ++slices_over == 2)
            return true;
    }
}

static void commit(struct single *single, bool is_busy, int64_t now)
{
    struct engine *engine = single->engine;
    /* With nothing else to do until the sync is over, this thread may as well make it. */
    bool is_free = !is_busy && !engine_awaits_answers(engine) &&
                   engine_next_uptime(engine) > now + 2 * ERRAND_US_MAX;
    /* While a crowd was being read, more of it has come, and would else wait for a whole sync. */
    single->looks_again =
        engine_take_receipts(engine) >= RECEIPTS_OF_A_CROWD && is_free && !single->looks_again;
    if (single->looks_again)
        return;
    single->local.keeps_writes = is_free;
    engine_commit(engine);
    single->local.keeps_writes = false;
}

static int64_t turn(struct service *service)
{
    struct single *single = single_of(service);
    struct engine *engine = single->engine;
    struct reading reading = machine_read_clocks();
    int64_t began = reading.uptime_us;
    bool is_busy = run_slices(single, &reading);
    commit(single, is_busy, reading.uptime_us);
    webhook_pool_flush(single->setup.webhooks);
    attend_carriers(engine);
    /* Under bulk work alone, those who wait for this core do better to be moved to another. */
    if (is_busy && began - single->hurried_at < HURRY_LASTS_US)
        machine_end_spent_slice();
    int64_t next = is_busy || single->looks_again || engine_has_work(engine)
                       ? LONG_AGO
                       : engine_next_uptime(engine);
    heap_watch_note(&single->heap, engine_memory_bytes(engine),
                    next > reading.uptime_us + US_PER_S && engine_is_at_rest(engine));
    return next;
}

static void write_kept(void *context)
{
    struct single *single = context;
    workers_lend_hand(single->local.workers, single->errand);
}

/* No commit yet: those who are answered now may be back in time to share the next sync. */
static void answer_kept(void *context)
{
    struct engine *engine = ((struct single *)context)->engine;
    engine_set_time(engine, machine_read_clocks());
    engine_run(engine);
    attend_carriers(engine);
}

static bool take_errand(struct service *service, struct loop_errand *errand)
{
    struct single *single = single_of(service);
    single->errand = single->local.kept;
    single->local.kept = NULL;
    *errand = (struct loop_errand){write_kept, answer_kept, single};
    return single->errand != NULL;
}

static void refresh(struct service *service)
{
    struct single *single = single_of(service);
    engine_refresh(single->engine, log_is_on(LOG_LEVEL_DEBUG));
}

static void stop(struct service *service)
{
    engine_stop(single_of(service)->engine);
}

static void cut_off(struct service *service)
{
    event_del(single_of(service)->webhook_news);
    engine_cut_off(single_of(service)->engine);
}

static bool has_stopped(const struct service *service)
{
    return engine_has_stopped(single_of(service)->engine);
}

static bool has_failed(const struct service *service)
{
    const struct single *single = single_of(service);
    int error = engine_failure(single->engine);
    if (error)
        log_write(
            LOG_LEVEL_ERROR,
            "cannot write to the data folder %s: %s; stopping, so that a restart goes on from "
            "what is on disk",
            single->setup.options->data, strerror(error));
    return error != 0;
}

static void destroy(struct service *service)
{
    struct single *single = single_of(service);
    if (single->storage_news)
        event_free(single->storage_news);
    if (single->webhook_news)
        event_free(single->webhook_news);
    if (single->engine)
        engine_destroy(single->engine);
    local_storage_deinit(&single->local);
    free(single);
}

/* The turn that follows each wake-up does the rest. */
static void on_storage_news(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    (void)context;
}

static void on_webhook_news(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct single *single = context;
    engine_set_time(single->engine, machine_read_clocks());
    webhook_pool_collect(single->setup.webhooks, engine_webhook_finished);
}

static bool start(struct single *single, struct refusal *refusal)
{
    const struct service_setup *setup = &single->setup;
    setup->folder->files.open_max = setup->journal_files_max;
    if (!local_storage_init(&single->local, setup->folder, (uint64_t)setup->options->max_disk,
                            refusal))
        return false;
    struct engine_setup engine_setup = engine_setup_from(setup);
    engine_setup.storage = &single->local.storage;
    single->engine = engine_create(&engine_setup, refusal);
    if (!single->engine)
        return false;
    single->service.backpressure = engine_backpressure(single->engine);
    engine_start(single->engine, machine_read_clocks());
    log_write(LOG_LEVEL_INFO, "found %llu jobs in %s",
              (unsigned long long)engine_job_count(single->engine), setup->options->data);

    single->storage_news = event_new(setup->base, workers_fd(single->local.workers),
                                     EV_READ | EV_ET | EV_PERSIST, on_storage_news, single);
    single->webhook_news = event_new(setup->base, webhook_pool_fd(setup->webhooks),
                                     EV_READ | EV_PERSIST, on_webhook_news, single);
    return (single->storage_news && single->webhook_news &&
            event_add(single->storage_news, NULL) == 0 &&
            event_add(single->webhook_news, NULL) == 0) ||
           refuse(refusal, ERROR_IO, "%s", strerror(errno));
}

struct service *single_create(const struct service_setup *setup, struct refusal *refusal)
{
    struct single *single = calloc(1, sizeof *single);
    if (!single) {
        refuse(refusal, ERROR_FULL, "out of memory");
        return NULL;
    }
    single->setup = *setup;
    single->service = (struct service){
        .open = open_channel,
        .close = close_channel,
        .phase = phase,
        .is_admitted = is_admitted,
        .receive = receive,
        .output = output,
        .sent = sent,
        .turn = turn,
        .take_errand = take_errand,
        .refresh = refresh,
        .stop = stop,
        .cut_off = cut_off,
        .has_stopped = has_stopped,
        .has_failed = has_failed,
        .destroy = destroy,
    };
    if (start(single, refusal))
        return &single->service;
    destroy(&single->service);
    return NULL;
}
