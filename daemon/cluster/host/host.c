#include "daemon/cluster/host/internal.h"

#include <errno.h>

/* A shard that has drained waits this long for clients that do not read. */
enum { HANDOVER_GRACE_US = 250 * 1000, HANDOVER_LOOK_US = 10 * 1000 };

struct host *host_create(const struct service_setup *service, const struct replica_setup *replicas,
                         const struct node_status *status, struct sessions *router_sessions)
{
    struct host *host = g_new(struct host, 1);
    *host = (struct host){
        .service = service,
        .status = status,
        .writer = replicas->writer,
        .router_sessions = router_sessions,
        .shard_count = replicas->config->shard_count,
        .shards = g_new0(struct shard, replicas->config->shard_count),
    };
    host->shards_end = host->shards + host->shard_count;
    struct engine_setup setup = engine_setup_from(service, host->shard_count);
    setup.notify_fd = replicas->notify_fd;
    memcpy(setup.boot_id, replicas->config->clock_id, sizeof setup.boot_id);
    for (uint32_t number = 0; number < host->shard_count; number++) {
        struct shard *shard = &host->shards[number];
        shard->host = host;
        shard->number = number;
        shard->replica = replica_create(replicas, number, &setup);
    }
    return host;
}

static void let_go(struct shard *shard, bool releases)
{
    notifier_close(&shard->notifier);
    remotes_close(shard, false);
    engine_cut_off(shard->instance.engine);
    engine_add_counters(shard->instance.engine, &shard->host->past_counters);
    shard->instance.engine = NULL;
    shard->is_draining = shard->is_leaving = false;
    replica_take_back(shard->replica, releases);
}

static void drop(struct shard *shard, const char *cause)
{
    log_write(LOG_LEVEL_WARNING, "dropped shard %u: %s", shard->number, cause);
    let_go(shard, false);
}

void host_close_notifiers(struct host *host)
{
    for (struct shard *shard = host->shards; shard < host->shards_end; shard++)
        notifier_close(&shard->notifier);
}

void host_destroy(struct host *host)
{
    for (struct shard *shard = host->shards; shard < host->shards_end; shard++)
        if (shard->instance.engine)
            let_go(shard, false);
    for (struct shard *shard = host->shards; shard < host->shards_end; shard++)
        replica_destroy(shard->replica);
    g_free(host->shards);
    g_free(host);
}

static const struct shard_state *state_of(const struct shard *shard)
{
    return &shard->host->status->membership->shards[shard->number];
}

void host_follow_plan(struct host *host)
{
    const struct node_status *status = host->status;
    bool may_act = host->has_lease && !status->is_away && !status->has_resigned;
    uint64_t memory_bytes = 0, sources = 0;
    for (struct shard *shard = host->shards; shard < host->shards_end; shard++) {
        replica_assign(shard->replica,
                       &(struct assignment){may_act ? status->node : 0, *state_of(shard)});
        memory_bytes += shard->instance.engine ? engine_memory_bytes(shard->instance.engine) : 0;
        sources += shard->instance.engine ? engine_source_count(shard->instance.engine) : 0;
    }
    for (struct shard *shard = host->shards; shard < host->shards_end; shard++)
        if (shard->instance.engine)
            engine_set_memory_elsewhere(shard->instance.engine,
                                        memory_bytes - engine_memory_bytes(shard->instance.engine),
                                        sources - engine_source_count(shard->instance.engine));
}

void host_measure_lags(const struct host *host, int64_t *lags)
{
    for (struct shard *shard = host->shards; shard < host->shards_end; shard++)
        lags[shard->number] = MAX(0, state_of(shard)->head - replica_head(shard->replica));
}

/* Only for a membership that was read after the claim. */
static bool is_still_ours(const struct shard *shard)
{
    int64_t node = shard->host->status->node;
    return shard->claim.node == node && state_of(shard)->owner == node &&
           state_of(shard)->epoch == shard->claim.epoch;
}

/* A clock that was read after the claim is past every time on which the last owner acted. */
static void take_up(struct shard *shard)
{
    const struct host *host = shard->host;
    struct engine *engine = replica_offer(shard->replica, &shard->claim);
    if (!engine || host->status->clock.last.asked_us < shard->claim.confirmed_us)
        return;
    if (!is_still_ours(shard) || host->giving_up == GIVING_UP_ALL) {
        replica_take_back(shard->replica, true);
        return;
    }
    instance_start(&shard->instance, engine, host->reading);
    log_write(LOG_LEVEL_INFO, "took shard %u in epoch %lld, with %llu jobs", shard->number,
              (long long)shard->claim.epoch, (unsigned long long)engine_job_count(engine));
}

static bool should_leave(const struct shard *shard)
{
    const struct shard_state *state = state_of(shard);
    enum giving_up giving_up = shard->host->giving_up;
    if (!state->target)
        return giving_up != GIVING_UP_NONE;
    return giving_up == GIVING_UP_ALL ||
           (state->target != shard->claim.node && state->heir == state->target);
}

static void advance_leaving(struct shard *shard)
{
    const struct host *host = shard->host;
    if (!shard->is_draining) {
        shard->is_draining = true;
        shard->draining_since_us = host->now_us;
        engine_drain(shard->instance.engine);
    }
    if (!shard->is_leaving) {
        if (engine_is_delivering(shard->instance.engine) && host->giving_up != GIVING_UP_ALL &&
            host->now_us - shard->draining_since_us < host->service->options->stop_grace_us)
            return;
        shard->is_leaving = true;
        shard->leaving_since_us = host->now_us;
        instance_stop(&shard->instance);
        instance_cut_off(&shard->instance);
    }
    bool is_awaited = state_of(shard)->target || host->giving_up != GIVING_UP_UNWANTED;
    if (is_awaited && host->now_us - shard->leaving_since_us > HANDOVER_GRACE_US)
        remotes_close(shard, true);
    if (engine_has_stopped(shard->instance.engine) && list_is_empty(&shard->remotes)) {
        log_write(LOG_LEVEL_INFO, "handed shard %u over", shard->number);
        let_go(shard, true);
    }
}

static const char *describe_failure(int error)
{
    if (error == ESTALE)
        return "the database refused its write, as it has been claimed again";
    return error == ETIMEDOUT ? "the database did not confirm its write" : strerror(error);
}

static bool run_shard(struct shard *shard)
{
    struct engine *engine = shard->instance.engine;
    if (!is_still_ours(shard) || engine_failure(engine)) {
        drop(shard, engine_failure(engine) ? describe_failure(engine_failure(engine))
                                           : "it has been taken from this node");
        return false;
    }
    /* The router keeps this machine's time. */
    notifier_run(&shard->notifier, engine, shard->host->router_sessions,
                 (struct reading){.uptime_us = shard->host->now_us});
    remotes_move_bytes(shard);
    bool is_busy = instance_run(&shard->instance, shard->host->reading);
    remotes_move_bytes(shard);
    is_busy = is_busy || instance_has_work(&shard->instance);
    remotes_return_slots(shard, is_busy);
    if (shard->is_draining || should_leave(shard)) {
        advance_leaving(shard);
        is_busy = shard->instance.engine && (is_busy || instance_has_work(&shard->instance));
    }
    return is_busy;
}

/* The fence: one reading of the clock decides both whether engines run and at what time. */
static bool check_lease(struct host *host, int64_t now_us)
{
    const struct node_status *status = host->status;
    bool had_lease = host->has_lease;
    host->now_us = now_us;
    host->has_lease = node_status_has_lease(status, now_us);
    if (!host->has_lease || host->era != status->clock.era) {
        for (struct shard *shard = host->shards; shard < host->shards_end; shard++)
            if (shard->instance.engine)
                drop(shard, host->has_lease ? "the cluster's time went back"
                                            : "this node's lease ran out");
    }
    if (host->era != status->clock.era)
        host->reading = (struct reading){0};
    host->era = status->clock.era;
    if (host->has_lease)
        host->reading = clock_read(&status->clock, now_us, host->reading);
    if (host->has_lease != had_lease)
        host_follow_plan(host);
    return host->has_lease;
}

bool host_run(struct host *host, int64_t now_us)
{
    if (!check_lease(host, now_us))
        return false;
    bool is_busy = false;
    for (struct shard *shard = host->shards; shard < host->shards_end; shard++) {
        if (!shard->instance.engine)
            take_up(shard);
        if (shard->instance.engine && run_shard(shard))
            is_busy = true;
    }
    return is_busy;
}

int64_t host_commit(struct host *host)
{
    int64_t next_us = host->has_lease ? host->status->serves_until_us : NEVER;
    for (struct shard *shard = host->shards; shard < host->shards_end; shard++) {
        if (!shard->instance.engine)
            continue;
        engine_commit(shard->instance.engine);
        int64_t due = instance_next_uptime(&shard->instance);
        if (due != NEVER)
            next_us = MIN(next_us, clock_uptime_at(&host->status->clock, due));
        if (shard->is_draining || engine_failure(shard->instance.engine))
            next_us = MIN(next_us, host->now_us + HANDOVER_LOOK_US);
    }
    writer_flush(host->writer);
    webhook_pool_flush(host->service->webhooks);
    return next_us;
}

bool host_has_work(const struct host *host)
{
    for (struct shard *shard = host->shards; shard < host->shards_end; shard++)
        if (shard->instance.engine &&
            (instance_has_work(&shard->instance) || (!shard->is_draining && should_leave(shard))))
            return true;
    return false;
}

struct stats host_counters(const struct host *host)
{
    struct stats sum = host->past_counters;
    for (struct shard *shard = host->shards; shard < host->shards_end; shard++)
        if (shard->instance.engine)
            engine_add_counters(shard->instance.engine, &sum);
    return sum;
}

bool host_serves(const struct host *host, uint32_t shard)
{
    return host->shards[shard].instance.engine != NULL;
}

void host_refresh(struct host *host)
{
    for (struct shard *shard = host->shards; shard < host->shards_end; shard++)
        if (shard->instance.engine)
            engine_refresh(shard->instance.engine, log_is_on(LOG_LEVEL_DEBUG));
}

void host_give_up(struct host *host, enum giving_up giving_up)
{
    host->giving_up = MAX(host->giving_up, giving_up);
}

bool host_is_empty(const struct host *host)
{
    for (struct shard *shard = host->shards; shard < host->shards_end; shard++)
        if (shard->instance.engine)
            return false;
    return true;
}

bool host_found_loss(const struct host *host)
{
    for (struct shard *shard = host->shards; shard < host->shards_end; shard++)
        if (replica_found_loss(shard->replica))
            return true;
    return false;
}
