#include "tests/sim/host.h"

#include "tests/sim/fakes/drive.h"
#include "tests/sim/fakes/endpoints.h"
#include "tests/sim/fakes/kernel.h"
#include "tests/sim/fakes/platter.h"
#include "tests/sim/fakes/target.h"
#include "tests/sim/tap.h"

enum {
    SETTLE_ROUNDS_MAX = 2000000,
    IDLE_ROUNDS_MAX = 20000,
    DISK_RETRIES_MAX = 20,
    SPARE_SEGMENTS_MAX = 14,
};

static struct {
    struct engine *engine;
    struct instance instance;
    bool is_woken, stopped_cleanly, compaction_has_failed, history_has_stopped;
    bool history_may_be_uncounted; /* this outlasts a restart, as its files do */
    int64_t wake_at;               /* uptime */
    long slices;
} host;

void host_begin(uint64_t seed, bool is_traced)
{
    world_begin(seed, is_traced);
    memset(&host, 0, sizeof host);
    fake_kernel = (struct kernel){.disk_bytes = SIZE_MAX};
    platter_format();
    drive_forget();
    model_begin();
    tap_begin();
}

struct sessions *host_sessions(void)
{
    return host.engine ? &host.instance.sessions : NULL;
}

static struct reading read_clocks(void)
{
    return (struct reading){.uptime_us = world.true_us - world.booted_at_us,
                            .wall_us = world_wall_us()};
}

static void set_time(void)
{
    engine_set_time(host.engine, read_clocks());
    model_clocks_read(engine_state(host.engine)->now);
}

__attribute__((format(printf, 2, 3))) static void log_line(enum log_level level, const char *format,
                                                           ...)
{
    if (level == LOG_LEVEL_DEBUG)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    trace("log: %s", line);
    insist(level != LOG_LEVEL_ERROR || fake_kernel.read_failed, "the log has an error: %s", line);
    host.history_has_stopped |= strstr(line, "history has stopped") != NULL;
    host.compaction_has_failed = host.compaction_has_failed || strstr(line, "compaction");
}

static uint64_t resident_bytes(void)
{
    return 0;
}

void host_start(void)
{
    struct engine_setup setup = {
        .storage = drive_open(),
        .transport = endpoints_transport(),
        .payload_bytes_max = world.weather.payload_bytes_max,
        .limiter = endpoints_limiter(),
        .memory_bytes_max = world.weather.memory_bytes_max,
        .trend_bytes_max = 64 * 1024,
        .logs_steps = one_in(8),
        .seed = dice_next(&world.dice),
        .observer = &tap_observer,
        .log = log_line,
        .resident_bytes = resident_bytes,
    };
    setup.history = (struct history_setup){
        drive_history_files(), world.weather.history_us,
        world.weather.history_forgets ? 3 * world.weather.chunk_bytes : UINT32_MAX,
        world.weather.chunk_bytes};
    memcpy(setup.boot_id, &(uint64_t){world.boots + 1}, sizeof world.boots);
    kernel_begin_process();
    if (mishap(true, 8))
        fake_kernel.calls_to_live = 1 + roll(4 + 2 * platter_inode_count());

    struct error err;
    fake_kernel.is_in_daemon = true;
    host.engine = engine_create(&setup, &err);
    fake_kernel.is_in_daemon = false;
    if (!host.engine) {
        trace("the daemon does not start: %s", err.message);
        world_totals.crashes_in_recovery += fake_kernel.has_killed;
        insist(fake_kernel.has_killed || fake_kernel.read_failed || fake_kernel.write_failed ||
                   fake_kernel.memory_failed || (world.weather.disk_fills && !drive_synced_batch()),
               "the daemon does not start: %s", err.message);
        return;
    }
    trace("the daemon starts after batch %llu", (unsigned long long)drive_synced_batch());
    model_restart(drive_synced_batch(), host.stopped_cleanly);
    instance_start(&host.instance, host.engine, read_clocks());
    host.instance.sessions.observer = &tap_session_observer;
    model_clocks_start(engine_state(host.engine)->now);
    host.is_woken = true;
    host.stopped_cleanly = host.compaction_has_failed = host.history_has_stopped = false;
}

static void destroy_engine(void)
{
    bool was_listening = model.is_listening;
    model.is_listening = false;
    for (struct peer *peer = sim_peers; peer < sim_peers + PEERS_MAX; peer++)
        if (peer->session)
            peer_close(peer);
    target_hang_up();
    engine_destroy(host.engine);
    host.engine = NULL;
    model.is_listening = was_listening;
    for (int number = 0; number < platter_inode_count(); number++)
        insist(!platter_inode(number)->open_count, "a segment is left open");
    if (one_in(2))
        platter_evict();
}

void host_end(void)
{
    if (host.engine)
        destroy_engine();
    tap_end();
    model_end();
    world_totals.seeds++;
}

static size_t history_file_bytes(void)
{
    size_t bytes = 0;
    for (int number = 0; number < platter_inode_count(); number++)
        if (strstr(platter_inode(number)->name, "history"))
            bytes += platter_inode(number)->size;
    return bytes;
}

/* Jobs do not wait for files of history that a failing disk will not remove or let it open. */
static void check_disk_limit(void)
{
    size_t limit = world.weather.disk_bytes_max, used = platter_used_bytes();
    if (!limit || world.may_pass_disk_limit)
        return;
    host.history_may_be_uncounted = fake_kernel.write_failed || host.history_has_stopped ||
                                    (host.history_may_be_uncounted && used > limit);
    insist(used - (host.history_may_be_uncounted ? history_file_bytes() : 0) <= limit,
           "the journal has passed its limit");
}

void host_kill(void)
{
    trace("the daemon dies");
    do {
        fake_kernel.has_killed = false;
        fake_kernel.calls_to_live = 1 + roll(8);
    } while (!world.is_calm && one_in(2) && drive_perform_one());
    model_synced(drive_synced_batch());
    check_disk_limit();
    world_totals.kills++;
    destroy_engine();
}

void host_cut_power(void)
{
    if (host.engine)
        host_kill();
    trace("the power is cut");
    world_totals.power_cuts++;
    platter_cut_power();
    /* Longer than sequence numbers ever run ahead of the clock. */
    host_pass_time(10 * US_PER_MS);
    world.boots++;
    world.booted_at_us = world.true_us - roll(US_PER_S);
    model_reboots();
}

void host_pass_time(int64_t us)
{
    world.true_us += us;
}

int64_t host_sleep_us(void)
{
    if (host.is_woken)
        return 0;
    return host.wake_at == NEVER ? NEVER : later(0, host.wake_at - read_clocks().uptime_us);
}

void host_step_wall(int64_t us)
{
    trace("the wall clock steps by %lld us", (long long)us);
    if (host.engine)
        tap_wall_steps();
    world.wall_offset_us += us;
    model_wall_steps(us);
    host.is_woken = true;
}

bool host_turn(long slices)
{
    if (host_sleep_us())
        return false;
    set_time();
    fake_kernel.is_in_daemon = true;
    bool is_busy = true;
    for (; is_busy && slices > 0; slices--, host.slices++) {
        target_take_notices(host.engine);
        is_busy = instance_run(&host.instance, read_clocks());
    }
    engine_commit(host.engine);
    fake_kernel.is_in_daemon = false;
    sessions_notify(&host.instance.sessions);
    check_disk_limit();
    host.is_woken = is_busy || instance_has_work(&host.instance);
    host.wake_at = instance_next_uptime(&host.instance);

    if (engine_failure(host.engine)) {
        insist(fake_kernel.write_failed || fake_kernel.memory_failed,
               "the journal has failed for no reason: %s", strerror(engine_failure(host.engine)));
        world_totals.failed_writes++;
        /* Whatever it has to send by now must be true. */
        for (struct peer *peer = sim_peers; peer < sim_peers + PEERS_MAX; peer++)
            if (peer->session)
                peer_read(peer, SIZE_MAX);
        host_kill();
    }
    return true;
}

static bool wake_if(bool has_news)
{
    host.is_woken = host.is_woken || has_news;
    return has_news;
}

bool host_send(struct peer *peer, size_t size)
{
    if (!peer->session || !wake_if(peer_send(peer, size, read_clocks())))
        return false;
    model_clocks_read(engine_state(host.engine)->now);
    peer->client->read_at = model.now[STEADY_CLOCK];
    return true;
}

bool host_read(struct peer *peer, size_t size)
{
    return peer->session && wake_if(peer_read(peer, size));
}

void host_close(struct peer *peer)
{
    peer_close(peer);
    host.is_woken = true;
}

bool host_perform_task(void)
{
    if (!drive_perform_one())
        return false;
    model_synced(drive_synced_batch());
    if (fake_kernel.has_killed)
        host_kill();
    return true;
}

bool host_report_task(void)
{
    return wake_if(drive_report_one());
}

bool host_answer_call(void)
{
    if (!model.calls->len)
        return false;
    set_time();
    return wake_if(endpoints_answer_one());
}

bool host_answer_notice(void)
{
    return wake_if(target_answer_one(host.engine));
}

long host_settle(void)
{
    long first_slice = host.slices;
    for (long round = 0, idle = 0; host.engine; round++) {
        uint64_t work = world_totals.commands + world_totals.deliveries;
        bool has_moved = host_turn(1);
        for (struct peer *peer = sim_peers; peer < sim_peers + PEERS_MAX; peer++) {
            has_moved |= host_read(peer, SIZE_MAX);
            has_moved |= host_send(peer, 64 * 1024);
        }
        has_moved |= host.engine && host_perform_task();
        has_moved |= host.engine && host_report_task();
        has_moved |= host.engine && host_answer_notice();
        if (!has_moved)
            break;
        idle = work == world_totals.commands + world_totals.deliveries ? idle + 1 : 0;
        insist(round < SETTLE_ROUNDS_MAX && idle < IDLE_ROUNDS_MAX,
               "spinning: the engine never comes to rest");
    }
    return host.slices - first_slice;
}

static bool disk_is_bloated(void)
{
    /* With these small segments, twice the bytes are kept for compaction. */
    size_t most = model_live_bytes() / 2 * 5 + SPARE_SEGMENTS_MAX * world.weather.segment_bytes;
    const struct state *state = engine_state(host.engine);
    most += history_bytes(state->history) + state->notices.all.count * EVENT_BYTES_MAX;
    return model.is_listening && !model.is_stopping && !host.compaction_has_failed &&
           platter_used_bytes() > most + most / 3;
}

/* Past its wait, a TAKE looks each millisecond, for up to a second, whether jobs are still ready.
 */
static bool is_polling(const struct peer *peer)
{
    const struct model_client *client = peer->client;
    int64_t left_us = client->take.deadline - model.now[STEADY_CLOCK];
    return client->take.queue && !client->take.receipts->len &&
           ((left_us > 0 && peer->owed == 1 && !peer->has_ended) ||
            (host_sleep_us() <= US_PER_MS && left_us > -2 * US_PER_S));
}

static const char *neglect(void)
{
    if (disk_is_bloated())
        return "its disk use is out of proportion to the live jobs";
    for (const struct peer *peer = sim_peers; peer < sim_peers + PEERS_MAX; peer++)
        if (peer->session && !peer->client->is_stalled && (peer->owed || peer->has_ended) &&
            !is_polling(peer))
            return "a client waits for a reply, or for the end of its connection";
    if (model.is_stopping)
        return NULL;
    const char *missing =
        timer_is_set(&engine_state(host.engine)->notices.retry) ? NULL : model_missing_notice();
    return missing ? missing : model_neglect();
}

/* Whether something waits for the disk or for memory, and will try again by a timer. */
static bool will_retry(void)
{
    return timer_is_set(&engine_state(host.engine)->on_disk.retry) ||
           sessions_next_uptime(&host.instance.sessions) != NEVER;
}

/* Settle, and let what waits for the disk try again by its timer. */
static const char *settle_patiently(const char *(*undone)(void))
{
    for (int tries = 0;; tries++) {
        host_settle();
        if (!host.engine)
            return NULL;
        set_time();
        const char *left = undone();
        if (!left || !will_retry() || tries == DISK_RETRIES_MAX)
            return left;
        host_pass_time(JOURNAL_RETRY_US);
    }
}

void host_check_quiet(void)
{
    bool was_calm = world.is_calm;
    world.is_calm = true;
    trace("all settles");
    const char *left = settle_patiently(neglect);
    world.is_calm = was_calm;
    if (!host.engine)
        return;
    insist(!left, "promise 6: the engine sleeps, but %s", left);
    if (!model.history_kept_at && history_bytes(engine_state(host.engine)->history))
        model.history_kept_at = model.steady_max;
}

void host_begin_stop(void)
{
    trace("the daemon is asked to stop");
    model.is_stopping = host.is_woken = true;
    instance_stop(&host.instance);
}

bool host_has_stopped(void)
{
    return engine_has_stopped(host.engine);
}

static const char *not_stopped(void)
{
    return engine_has_stopped(host.engine) ? NULL : "it has not stopped";
}

void host_finish_stop(void)
{
    host_settle();
    if (!host.engine)
        return;
    endpoints_hang_up();
    model.is_cut_off = true;
    instance_cut_off(&host.instance);
    for (struct peer *peer = sim_peers; peer < sim_peers + PEERS_MAX; peer++)
        if (peer->session)
            peer_close(peer);
    host.is_woken = true;
    const char *left = settle_patiently(not_stopped);
    if (!host.engine)
        return;
    insist(!left, "the engine sleeps, but %s", left);
    trace("the daemon has stopped");
    world_totals.stops++;
    host.stopped_cleanly = true;
    destroy_engine();
}
