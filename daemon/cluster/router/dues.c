/* The replies that a client is owed, which go out in the order of its commands. */

#include "daemon/cluster/router/internal.h"

void dues_add(struct channel *channel, struct due due, struct text note)
{
    due.note_size = (uint32_t)note.size;
    bytes_add(&channel->dues, BYTES_OF(due));
    if (note.size)
        bytes_add(&channel->notes, note);
}

void dues_add_reply(struct channel *channel, struct text reply)
{
    dues_add(channel, (struct due){.kind = DUE_NOTE}, reply);
}

void dues_add_refusal(struct channel *channel, const struct refusal *refusal)
{
    struct buffer line = {0};
    reply_error(&line, refusal);
    dues_add_reply(channel, buffer_text(&line));
    buffer_deinit(&line);
}

static bool pay_one(struct channel *channel, struct leg *leg)
{
    struct text reply = inbox_await_reply(leg);
    if (!reply.size)
        return false;
    bytes_add(&channel->output, reply);
    inbox_drop_reply(leg);
    return true;
}

static bool pay_merged(struct channel *channel, const struct due *due)
{
    size_t count = channel->router->shard_count;
    struct text refused = {0};
    for (size_t shard = 0; shard < count; shard++) {
        struct text reply = inbox_await_reply(channel->legs[shard]);
        if (!reply.size)
            return false;
        if (!is_ok(reply))
            refused = reply;
    }
    if (refused.size)
        bytes_add(&channel->output, refused);
    else if (due->note_size)
        bytes_add(&channel->output, TEXT("OK\r\n"));
    else
        merge_replies(channel, due, &channel->output);

    /* A SUB that one shard refuses may stand in the others, and only a close undoes that. */
    if (refused.size && due->note_size) {
        channel_abandon(channel);
        return false;
    }
    for (size_t shard = 0; shard < count; shard++)
        inbox_drop_reply(channel->legs[shard]);
    return true;
}

static bool pay(struct channel *channel, const struct due *due, struct text note)
{
    switch (due->kind) {
    case DUE_NOTE:
        bytes_add(&channel->output, note);
        return true;
    case DUE_ONE:
        return pay_one(channel, channel->legs[due->number]);
    case DUE_MERGED:
        return pay_merged(channel, due);
    case DUE_TAGS:
        return holdings_pay(channel, due->verb, note);
    }
    return false;
}

void dues_pay(struct channel *channel)
{
    for (struct due due; buffer_size(&channel->dues);) {
        bytes_peek(&channel->dues, &due, sizeof due);
        if (!pay(channel, &due, (struct text){buffer_text(&channel->notes).data, due.note_size}))
            return;
        buffer_take(&channel->dues, sizeof due);
        buffer_take(&channel->notes, due.note_size);
        if (due.kind == DUE_MERGED && buffer_size(&channel->dues)) {
            /* That was a slice's worth of work. */
            channel_wake(channel);
            return;
        }
    }
    bytes_shrink(&channel->dues);
    bytes_shrink(&channel->notes);
}
