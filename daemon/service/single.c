#include "daemon/service/single.h"

#include "daemon/folder/history_files.h"
#include "daemon/folder/local.h"
#include "daemon/machine/heap.h"
#include "daemon/machine/machine.h"
#include "daemon/machine/slices.h"
#include "daemon/session/instance.h"
#include "daemon/session/notifier.h"

#include <errno.h>
#include <glib.h>
#include <stdlib.h>

/* Each turn ends in system calls and wake-ups, so one with nothing urgent may be longer. */
enum { BULK_TURN_US = 250 };
enum { UNAWAITED_BATCH_US = 2000 };
enum { URGENCY_LASTS_US = 10 * 1000, MANY_EXCHANGES = 4, EXTRA_POLLS_MAX = 2 };

struct single {
    struct service service;
    struct service_setup setup;
    struct local_storage local;
    struct folder_history history;
    struct instance instance;
    struct notifier notifier;
    struct storage_task *task;
    struct heap_watch heap;
    int64_t urgent_at;
    uint64_t last_batch;
    int64_t commit_at; /* of that, if it has been put off; else NEVER */
    int extra_polls;   /* of the sockets, for which the commit has been put off */
    struct event *storage_news, *webhook_news;
};

static struct single *single_of(const struct service *service)
{
    return (struct single *)service;
}

/* True if more can be done now. `reading` is kept up with the time. */
static bool run_slices(struct single *single, struct reading *reading)
{
    struct instance *instance = &single->instance;
    int64_t began = reading->uptime_us, until = began + BULK_TURN_US;
    /* A lone command takes two slices: one to run, and one for its queue to set its timers. */
    for (int slices_over = 0;;) {
        notifier_run(&single->notifier, instance->engine, &instance->sessions, *reading);
        bool is_busy = instance_run(instance, *reading);
        if (engine_take_urgency(instance->engine) || instance->sessions.has_brief_input) {
            instance->sessions.has_brief_input = false;
            until = began + TURN_US;
            single->urgent_at = began;
        }
        /* Compacting and trimming must not keep output from being sent, or input unread. */
        if (!is_busy || !instance_has_work(instance))
            return is_busy;
        *reading = machine_read_clocks();
        if (reading->uptime_us >= until && ++slices_over == 2)
            return true;
    }
}

/* Jobs that flow steadily would else keep the disk syncing for their ACKs, one after another. That
 * takes a core from the deliveries, and makes the median job twice as late. */
static bool puts_off_commit(struct single *single, bool is_busy, int64_t now)
{
    struct engine *engine = single->instance.engine;
    uint64_t batch = engine_last_batch(engine);
    if (batch != single->last_batch) {
        single->last_batch = batch;
        single->commit_at = now + UNAWAITED_BATCH_US;
    }
    const struct sessions *sessions = &single->instance.sessions;
    bool is_awaited = sessions->awaited_batch >= batch || sessions->phase >= SESSIONS_STOPPING;
    if (is_busy || is_awaited || now >= single->commit_at || engine_has_ready_jobs(engine))
        single->commit_at = NEVER;
    return single->commit_at != NEVER;
}

static void commit(struct single *single, bool is_busy, int64_t now)
{
    struct engine *engine = single->instance.engine;
    if (puts_off_commit(single, is_busy, now))
        return;
    /* With nothing else to do until the sync is over, this thread may as well make a quick one. */
    bool is_free = !is_busy && !engine_awaits_answers(engine) &&
                   engine_next_uptime(engine) > now + 2 * BLOCKING_US_MAX;
    /* While many clients were being read or answered, more commands have come, and would else wait
     * for a whole sync. With syncs of 2 ms, polling again makes 50 clients over a third faster. */
    bool polls_again = is_free && single->instance.sessions.exchanges >= MANY_EXCHANGES &&
                       single->extra_polls < EXTRA_POLLS_MAX;
    single->instance.sessions.exchanges = 0;
    single->extra_polls = polls_again ? single->extra_polls + 1 : 0;
    if (polls_again)
        return;
    single->local.keeps_writes = is_free && single->local.write_us < BLOCKING_US_MAX / 2;
    engine_commit(engine);
    single->local.keeps_writes = false;
}

static int64_t turn(struct service *service)
{
    struct single *single = single_of(service);
    struct instance *instance = &single->instance;
    struct reading reading = machine_read_clocks();
    int64_t began = reading.uptime_us;
    bool is_busy = run_slices(single, &reading);
    commit(single, is_busy, reading.uptime_us);
    webhook_pool_flush(single->setup.webhooks);
    sessions_notify(&instance->sessions);
    /* Under bulk work alone, those who wait for this core do better to be moved to another. */
    if (is_busy && began - single->urgent_at < URGENCY_LASTS_US)
        machine_end_spent_slice();
    int64_t next = is_busy || single->extra_polls || instance_has_work(instance)
                       ? LONG_AGO
                       : MIN(instance_next_uptime(instance), single->commit_at);
    heap_watch_note(&single->heap, engine_memory_bytes(instance->engine),
                    next > reading.uptime_us + US_PER_S && instance_is_at_rest(instance));
    return next;
}

static void write_here(void *context)
{
    struct single *single = context;
    workers_perform_here(single->local.workers, single->task);
}

/* No commit yet: those who are answered now may be back in time to share the next sync. */
static void answer_written(void *context)
{
    struct instance *instance = &((struct single *)context)->instance;
    instance_run(instance, machine_read_clocks());
    sessions_notify(&instance->sessions);
}

static bool take_blocking_task(struct service *service, struct blocking_task *task)
{
    struct single *single = single_of(service);
    single->task = single->local.kept;
    single->local.kept = NULL;
    *task = (struct blocking_task){write_here, answer_written, single};
    return single->task != NULL;
}

static void refresh(struct service *service)
{
    struct single *single = single_of(service);
    engine_refresh(single->instance.engine, log_is_on(LOG_LEVEL_DEBUG));
    sessions_refresh(service->sessions);
}

static void stop(struct service *service)
{
    instance_stop(&single_of(service)->instance);
}

static void cut_off(struct service *service)
{
    event_del(single_of(service)->webhook_news);
    instance_cut_off(&single_of(service)->instance);
}

static bool has_stopped(const struct service *service)
{
    return engine_has_stopped(single_of(service)->instance.engine);
}

static bool has_failed(const struct service *service)
{
    const struct single *single = single_of(service);
    int error = engine_failure(single->instance.engine);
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
    notifier_close(&single->notifier);
    if (single->instance.engine)
        engine_destroy(single->instance.engine);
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
    engine_set_time(single->instance.engine, machine_read_clocks());
    webhook_pool_collect(single->setup.webhooks, engine_webhook_finished);
}

struct engine_start {
    struct engine_setup setup;
    struct engine *engine;
    struct error *err;
};

static void run_replay(void *context)
{
    struct engine_start *replay = context;
    replay->engine = engine_create(&replay->setup, replay->err);
}

static void warn_unless_on_volume(const struct options *options)
{
    g_autofree char *path = g_canonicalize_filename(options->data, NULL);
    if (!options->test_clock && machine_path_is_ephemeral(path))
        log_write(LOG_LEVEL_WARNING,
                  "%s is not on a volume, so its jobs are lost with this container; mount one, as "
                  "with -v delayq:%s",
                  path, path);
}

static bool start(struct single *single, struct error *err)
{
    const struct service_setup *setup = &single->setup;
    setup->folder->files.open_max = setup->journal_files_max;
    if (!local_storage_init(&single->local, setup->folder, (uint64_t)setup->options->max_disk, err))
        return false;
    struct engine_setup engine_setup = engine_setup_from(setup, 1);
    single->history = folder_history_of(setup->folder);
    engine_setup.history.files = &single->history.files;
    engine_setup.storage = &single->local.storage;
    engine_setup.notify_fd = workers_fd(single->local.workers);
    struct engine_start replay = {engine_setup, .err = err};
    setup->run_beside_loop(setup->server, &(struct blocking_task){run_replay, .context = &replay});
    struct engine *engine = replay.engine;
    if (!engine)
        return false;
    instance_start(&single->instance, engine, machine_read_clocks());
    log_write(LOG_LEVEL_INFO, "found %llu jobs in %s", (unsigned long long)engine_job_count(engine),
              setup->options->data);
    warn_unless_on_volume(setup->options);

    single->storage_news = event_new(setup->base, workers_fd(single->local.workers),
                                     EV_READ | EV_ET | EV_PERSIST, on_storage_news, single);
    single->webhook_news = event_new(setup->base, webhook_pool_fd(setup->webhooks),
                                     EV_READ | EV_PERSIST, on_webhook_news, single);
    return (single->storage_news && single->webhook_news &&
            event_add(single->storage_news, NULL) == 0 &&
            event_add(single->webhook_news, NULL) == 0) ||
           error_set(err, ERROR_IO, "%s", strerror(errno));
}

struct service *single_create(const struct service_setup *setup, struct error *err)
{
    struct single *single = calloc(1, sizeof *single);
    if (!single) {
        error_set(err, ERROR_FULL, "out of memory");
        return NULL;
    }
    single->setup = *setup;
    single->commit_at = NEVER;
    single->service = (struct service){
        .sessions = &single->instance.sessions,
        .turn = turn,
        .take_blocking_task = take_blocking_task,
        .refresh = refresh,
        .stop = stop,
        .cut_off = cut_off,
        .has_stopped = has_stopped,
        .has_failed = has_failed,
        .destroy = destroy,
    };
    if (start(single, err))
        return &single->service;
    destroy(&single->service);
    return NULL;
}
