/* A channel's life, and the bounds on what it holds. */

#include "daemon/cluster/router/internal.h"

enum {
    COMMANDS_PER_SLICE = 256,
    /* It reads no further while this much is on its way to the owners, or is owed. */
    UNANSWERED_BYTES_MAX = 4 * 1024 * 1024,
    DUES_MAX = 32 * 1024,
};

struct channel *channel_open(struct router *router, struct carrier *carrier, struct gate gate)
{
    struct channel *channel = g_new(struct channel, 1);
    *channel = (struct channel){.router = router, .carrier = carrier, .gate = gate};
    list_append(&router->channels, &channel->in_router);
    router->channel_count++;
    router->channels_at_work++;
    return channel;
}

static size_t backlog_of(const struct channel *channel)
{
    return buffer_size(&channel->output) + buffer_size(&channel->notes);
}

static void count_bytes(struct channel *channel)
{
    backpressure_count(&channel->router->backpressure, &channel->usage,
                       buffer_size(&channel->input) + channel->unanswered_bytes,
                       backlog_of(channel), channel->router->now_us);
}

static size_t jobs_held(const struct channel *channel)
{
    return channel->holdings ? g_hash_table_size(channel->holdings) : 0;
}

static void finish(struct channel *channel, bool forgives)
{
    if (channel->is_finished)
        return;
    struct router *router = channel->router;
    channel->is_finished = channel->reads_no_more = true;
    router->channels_at_work--;
    if (forgives || router->is_stopping)
        channel->departure = DEPARTURE_CLEAN;
    else if (channel->departure == DEPARTURE_LOST && jobs_held(channel) > 1)
        channel->departure = DEPARTURE_SHARED;
    for (size_t shard = 0; channel->legs && shard < router->shard_count; shard++)
        if (channel->legs[shard])
            leg_destroy(channel->legs[shard], channel->departure);
    g_clear_pointer(&channel->legs, g_free);
    g_clear_pointer(&channel->holdings, g_hash_table_unref);
    wildcards_deinit(channel);
    buffer_deinit(&channel->input);
    buffer_deinit(&channel->verbatim);
    buffer_deinit(&channel->dues);
    buffer_deinit(&channel->notes);
    channel->unanswered_bytes = 0;
    list_remove(&channel->turn);
    list_join(&router->attention, &channel->in_attention);
}

void channel_abandon(struct channel *channel)
{
    finish(channel, true);
}

void channel_close(struct channel *channel)
{
    finish(channel, false);
    buffer_deinit(&channel->output);
    count_bytes(channel);
    channel->router->channel_count--;
    list_remove(&channel->in_router);
    list_remove(&channel->in_attention);
    g_free(channel);
}

static size_t backlog_max(const struct channel *channel)
{
    return backpressure_reply_backlog_max(&channel->router->backpressure,
                                          channel->gate.is_admitted);
}

/* A backlog stays with the owners, but where taking it makes room for commands that wait here. */
bool channel_takes_output(const struct channel *channel, bool awaits_replies)
{
    bool makes_room = awaits_replies && channel->has_input;
    size_t size = buffer_size(&channel->output);
    return makes_room ? size <= backlog_max(channel)
                      : backpressure_allows_delivery(&channel->router->backpressure, size);
}

static bool takes_commands(const struct channel *channel)
{
    size_t unanswered_max =
        backpressure_is_on(&channel->router->backpressure) ? 0 : UNANSWERED_BYTES_MAX;
    return !channel->reads_no_more && backlog_of(channel) <= backlog_max(channel) &&
           channel->unanswered_bytes <= unanswered_max &&
           buffer_size(&channel->dues) < DUES_MAX * sizeof(struct due);
}

enum session_phase channel_phase(const struct channel *channel)
{
    if (channel->is_finished)
        return SESSION_FINISHED;
    if (!channel->has_input && !channel->reads_no_more)
        return SESSION_READING;
    return takes_commands(channel) ? SESSION_BUSY : SESSION_BLOCKED;
}

bool channel_is_admitted(const struct channel *channel)
{
    return channel->gate.is_admitted;
}

void channel_wake(struct channel *channel)
{
    if (!channel->is_finished)
        list_join(&channel->router->runnable, &channel->turn);
}

void channel_receive(struct channel *channel, struct text bytes, bool ended)
{
    bytes_add(&channel->input, bytes);
    bytes_add(&channel->verbatim, bytes);
    channel->input_ended = ended;
    channel->has_input = true;
    count_bytes(channel);
    channel->usage.moved_at = channel->router->now_us;
    channel_wake(channel);
}

struct text channel_output(const struct channel *channel)
{
    return buffer_text(&channel->output);
}

void channel_sent(struct channel *channel, size_t size)
{
    buffer_take(&channel->output, size);
    bytes_shrink(&channel->output);
    count_bytes(channel);
    channel->usage.moved_at = channel->router->now_us;
    if (channel->has_input || !list_is_empty(&channel->choked_legs))
        channel_wake(channel);
}

void channel_share_grant(struct channel *channel, const struct grant *before)
{
    const struct grant *grant = &channel->gate.grant;
    if (grant->rights == before->rights && grant->prefix_size == before->prefix_size)
        return;
    for (size_t shard = 0; channel->legs && shard < channel->router->shard_count; shard++)
        if (channel->legs[shard])
            leg_tell(channel->legs[shard], FRAME_GRANT, 0, BYTES_OF(*grant));
}

/* It has read all that it can, and keeps the start of a command. */
static void await_input(struct channel *channel)
{
    channel->has_input = false;
    bytes_shrink(&channel->input);
    bytes_shrink(&channel->verbatim);
    struct refusal refusal;
    if (!backpressure_allows_input(&channel->router->backpressure, buffer_size(&channel->input),
                                   &refusal)) {
        dues_add_refusal(channel, &refusal);
        channel->reads_no_more = true;
    }
}

/* Keep other jobs from a connection that is to have one alone, or whose node is stopping. */
static void update_credits(struct channel *channel)
{
    struct list *first = channel->router->is_stopping ? NULL : list_first(&channel->isolating_legs);
    bool was_held = channel->is_held;
    channel->is_held = first || channel->router->is_stopping;
    for (size_t shard = 0;
         (was_held || channel->is_held) && channel->legs && shard < channel->router->shard_count;
         shard++) {
        struct leg *leg = channel->legs[shard];
        if (leg && &leg->in_isolating != first)
            leg_set_credit(leg, channel->is_held ? CREDIT_NONE : CREDIT_SHARED);
        else if (leg && !jobs_held(channel))
            leg_set_credit(leg, CREDIT_ALONE);
    }
}

void channel_check(struct channel *channel)
{
    struct router *router = channel->router;
    if (backpressure_is_stalled(&router->backpressure, &channel->usage,
                                buffer_size(&channel->output),
                                channel_phase(channel) == SESSION_READING, router->now_us)) {
        log_write(LOG_LEVEL_WARNING, "closing a stalled connection that holds %zu bytes",
                  channel->usage.input_bytes + channel->usage.output_bytes);
        finish(channel, false);
        buffer_deinit(&channel->output);
        count_bytes(channel);
        list_join(&router->attention, &channel->in_attention);
    } else if (channel->has_input || !list_is_empty(&channel->choked_legs)) {
        channel_wake(channel);
    }
}

void channel_serve(struct channel *channel)
{
    channel->steps_left = COMMANDS_PER_SLICE;
    while (channel->steps_left-- > 0 && channel->has_input && takes_commands(channel))
        if (!dispatch_next(channel))
            await_input(channel);

    for (struct list *node; (node = list_pop(&channel->choked_legs));)
        leg_stir(OWNER(node, struct leg, in_choked));
    for (struct list *node; (node = list_pop(&channel->stirred_legs));)
        leg_run(OWNER(node, struct leg, in_stirred));
    wildcards_lend(channel);
    update_credits(channel);
    if (channel->router->is_stopping && !channel->has_input && !jobs_held(channel))
        channel->reads_no_more = true;
    list_remove(&channel->turn);
    dues_pay(channel);

    if (channel->reads_no_more && !buffer_size(&channel->dues))
        finish(channel, false);
    else if (channel->has_input && takes_commands(channel))
        channel_wake(channel);
    count_bytes(channel);
    list_join(&channel->router->attention, &channel->in_attention);
}
