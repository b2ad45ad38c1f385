/* Decides who answers each command. */

#include "daemon/cluster/router/internal.h"

static struct buffer *clean_scratch(struct channel *channel)
{
    buffer_deinit(&channel->router->scratch);
    return &channel->router->scratch;
}

static void send_everywhere(struct channel *channel, const struct request *request,
                            struct text line, struct text pattern)
{
    for (uint32_t shard = 0; shard < channel->router->shard_count; shard++)
        leg_add_command(leg_for(channel, shard), request->verb, line);
    channel->steps_left = 0;
    uint32_t limit = (uint32_t)request_number(request, OPTION_LIMIT, PAGE_SIZE_DEFAULT);
    dues_add(channel, (struct due){.kind = DUE_MERGED, .verb = request->verb, .number = limit},
             pattern);
}

static bool send_to_owners(struct channel *channel, const struct request *request, struct text line,
                           struct refusal *refusal)
{
    const struct node_status *status = channel->router->setup.status;
    if (request->verb != VERB_UNSUB &&
        (status->is_away || !node_status_has_lease(status, channel->router->now_us)))
        return refuse(refusal, ERROR_UNAVAILABLE,
                      "this node cannot reach the database; try again, here or at another node");
    if (request->queue_is_prefix) {
        /* The star follows the name. */
        struct text pattern = {request->queue.data, request->queue.size + 1};
        uint32_t prefetch = (uint32_t)request_number(request, OPTION_PREFETCH, PREFETCH_DEFAULT);
        if (request->verb == VERB_UNSUB)
            wildcards_unsubscribe(channel, pattern);
        else if (!wildcards_subscribe(channel, pattern, prefetch, refusal))
            return false;
        send_everywhere(channel, request, line, pattern);
    } else if (request->queue.size) {
        uint32_t shard = shard_of(request->queue, channel->router->shard_count);
        leg_add_command(leg_for(channel, shard), request->verb, line);
        dues_add(channel, (struct due){.kind = DUE_ONE, .number = shard}, TEXT(""));
    } else {
        send_everywhere(channel, request, line, TEXT(""));
    }
    return true;
}

static bool check_rights(struct channel *channel, struct request *request, struct refusal *refusal)
{
    if (request->verb != VERB_AUTH)
        return gate_check(&channel->gate, request, refusal);
    struct grant before = channel->gate.grant;
    bool is_allowed = gate_check(&channel->gate, request, refusal);
    channel_share_grant(channel, &before);
    return is_allowed;
}

/* `line` is the command as it was sent, and `start` is where it starts in the request's texts. */
static bool dispatch(struct channel *channel, struct request *request, struct text line,
                     const char *start, struct refusal *refusal)
{
    if (!check_rights(channel, request, refusal))
        return false;
    switch (request->verb) {
    case VERB_AUTH:
    case VERB_PING:
    case VERB_QUIT:
        channel->reads_no_more = request->verb == VERB_QUIT;
        if (request->verb == VERB_QUIT)
            channel->departure = DEPARTURE_CLEAN;
        dues_add_reply(channel, TEXT("OK\r\n"));
        return true;
    case VERB_HELP:
    case VERB_CLUSTER:
        if (request->verb == VERB_HELP)
            reply_help(clean_scratch(channel), request->words);
        else
            report_cluster(channel->router, clean_scratch(channel));
        dues_add_reply(channel, buffer_text(&channel->router->scratch));
        channel->steps_left = 0;
        return true;
    case VERB_ACK:
    case VERB_NACK:
    case VERB_TOUCH:
    case VERB_RELEASE:
        holdings_dispatch(channel, request, line, (size_t)(request->words.data - start));
        return true;
    default:
        return send_to_owners(channel, request, line, refusal);
    }
}

bool dispatch_next(struct channel *channel)
{
    channel->reader.payload_bytes_max =
        gate_payload_bytes_max(&channel->gate, channel->router->setup.payload_bytes_max);
    const char *start = buffer_text(&channel->input).data;
    struct request request;
    struct buffer replies = {0};
    enum read_result result =
        reader_next(&channel->reader, &channel->input, channel->input_ended, &request, &replies);
    struct text line = buffer_text(&channel->verbatim);
    line.size -= buffer_size(&channel->input);
    buffer_take(&channel->verbatim, line.size);

    if (replies.memory) {
        dues_add_reply(channel, buffer_text(&replies));
        buffer_deinit(&replies);
    }
    struct refusal refusal;
    if (result == READ_REQUEST && !dispatch(channel, &request, line, start, &refusal))
        dues_add_refusal(channel, &refusal);
    if (result == READ_CLOSE)
        channel->reads_no_more = true;
    return result != READ_MORE;
}
