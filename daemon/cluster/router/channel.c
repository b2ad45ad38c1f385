/* A channel's life, and the bounds on what it holds. */

#include "daemon/cluster/router/internal.h"

enum {
    COMMANDS_PER_SLICE = 256,
    /* It reads no further while this much is on its way to the owners, or is owed. */
    UNANSWERED_BYTES_MAX = 4 * 1024 * 1024,
    DUES_MAX = 32 * 1024,
    /* A client may send many commands before it reads a reply, but gets no more jobs. */
    BACKLOG_BYTES_MAX = 32 * 1024 * 1024,
    DELIVERY_BACKLOG_BYTES_MAX = 256 * 1024,
    /* While all channels together hold more than this, each is held to the smaller bounds. */
    BUFFERED_BYTES_MAX = 256 * 1024 * 1024,
    BACKLOG_BYTES_MAX_CROWDED = 4 * 1024,
    INPUT_BYTES_MAX_CROWDED = 2 * LINE_BYTES_MAX,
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

static void count_bytes(struct channel *channel)
{
    channel->router->buffered_bytes -= channel->counted_bytes;
    channel->counted_bytes = 2 * buffer_size(&channel->input) + buffer_size(&channel->output) +
                             buffer_size(&channel->notes) + channel->unanswered_bytes;
    channel->router->buffered_bytes += channel->counted_bytes;
}

static void finish(struct channel *channel, bool forgives)
{
    if (channel->is_finished)
        return;
    struct router *router = channel->router;
    channel->is_finished = channel->reads_no_more = true;
    router->channels_at_work--;
    for (size_t shard = 0; channel->legs && shard < router->shard_count; shard++)
        if (channel->legs[shard])
            leg_destroy(channel->legs[shard], forgives || router->is_stopping);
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

static bool is_crowded(const struct channel *channel)
{
    return channel->router->buffered_bytes > BUFFERED_BYTES_MAX;
}

static size_t backlog_max(const struct channel *channel)
{
    return is_crowded(channel) || !channel->gate.is_admitted ? BACKLOG_BYTES_MAX_CROWDED
                                                             : BACKLOG_BYTES_MAX;
}

/* A backlog stays with the owners, but where taking it makes room for commands that wait here. */
bool channel_takes_output(const struct channel *channel, bool awaits_replies)
{
    bool makes_room = awaits_replies && channel->has_input;
    return buffer_size(&channel->output) <=
           MIN(backlog_max(channel), makes_room ? SIZE_MAX : DELIVERY_BACKLOG_BYTES_MAX);
}

static bool takes_commands(const struct channel *channel)
{
    return !channel->reads_no_more &&
           buffer_size(&channel->output) + buffer_size(&channel->notes) <= backlog_max(channel) &&
           channel->unanswered_bytes <= MIN(UNANSWERED_BYTES_MAX, backlog_max(channel)) &&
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
    if (channel->router->is_stopping) {
        channel->reads_no_more = true;
    } else if (buffer_size(&channel->input) > INPUT_BYTES_MAX_CROWDED && is_crowded(channel)) {
        struct refusal refusal;
        refuse(&refusal, ERROR_FULL,
               "this node has no room for another large payload just now; connect and try again");
        dues_add_refusal(channel, &refusal);
        channel->reads_no_more = true;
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
    list_remove(&channel->turn);
    dues_pay(channel);

    if (channel->reads_no_more && !buffer_size(&channel->dues))
        finish(channel, false);
    else if (channel->has_input && takes_commands(channel))
        channel_wake(channel);
    count_bytes(channel);
    list_join(&channel->router->attention, &channel->in_attention);
}
