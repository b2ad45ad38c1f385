#include "daemon/cluster/router/upstream.h"

#include "daemon/cluster/links/bytes.h"
#include "daemon/session/binary.h"
#include <xxhash.h>

enum {
    /* A request waits this long for its shard to have an owner. */
    UNOWNED_US_MAX = 1000 * 1000,
    INBOX_BYTES_MAX = STREAM_WINDOW_BYTES,
    TAKEN_BYTES_ENOUGH = STREAM_WINDOW_BYTES / 4,
};

uint32_t shard_of(struct text queue, size_t shard_count)
{
    return (uint32_t)(XXH3_64bits(queue.data, queue.size) % shard_count);
}

struct upstream *upstream_for(struct downstream *downstream, uint32_t shard)
{
    struct router *router = downstream->router;
    if (!downstream->upstreams)
        downstream->upstreams = g_new0(struct upstream *, router->shard_count);
    if (!downstream->upstreams[shard]) {
        downstream->upstreams[shard] = g_new(struct upstream, 1);
        *downstream->upstreams[shard] = (struct upstream){
            downstream, shard, .subscriptions = {NULL, &router->subscription_count, shard == 0},
            .credit = CREDIT_SHARED};
    }
    return downstream->upstreams[shard];
}

void upstream_tell(const struct upstream *upstream, enum frame_kind kind, uint64_t number,
                   struct text body)
{
    if (upstream->link)
        link_send(upstream->link, (struct frame){kind, upstream->stream, number, body});
}

void upstream_wake(struct upstream *upstream)
{
    list_join(&upstream->downstream->changed_upstreams, &upstream->in_changed);
    downstream_wake(upstream->downstream);
}

static void close_stream(struct upstream *upstream)
{
    if (upstream->link)
        link_detach(upstream->link, upstream->stream);
    upstream->link = NULL;
    upstream->sent = upstream->untaken = upstream->renewals = 0;
    buffer_deinit(&upstream->arriving);
    list_remove(&upstream->in_changed);
}

void upstream_destroy(struct upstream *upstream, enum departure departure)
{
    upstream_tell(upstream, FRAME_CLOSE, departure, TEXT(""));
    close_stream(upstream);
    standing_subs_deinit(&upstream->subscriptions);
    list_remove(&upstream->in_blocked);
    list_remove(&upstream->in_unowned);
    list_remove(&upstream->in_isolating);
    buffer_deinit(&upstream->requests);
    buffer_deinit(&upstream->inbox);
    buffer_deinit(&upstream->words);
    g_free(upstream);
}

void upstream_send(struct upstream *upstream, const struct request *request)
{
    size_t size = buffer_size(&upstream->requests);
    binary_add_request(&upstream->requests, request);
    bytes_check(&upstream->requests);
    upstream->downstream->kept_bytes += buffer_size(&upstream->requests) - size;
    upstream_wake(upstream);
}

static struct text first_in(const struct buffer *messages)
{
    struct text bytes = buffer_text(messages);
    return binary_take(&bytes);
}

static void answer_first(struct upstream *upstream, struct result result)
{
    struct text request = first_in(&upstream->requests);
    result.verb = binary_verb(request);
    if (command_specs[result.verb].shape == SHAPE_PATTERN && result.status == STATUS_OK)
        standing_subs_apply(&upstream->subscriptions, request);
    binary_add_result(&upstream->inbox, &result);
    bytes_check(&upstream->inbox);
    buffer_take(&upstream->requests, request.size);
    bytes_shrink(&upstream->requests);
    upstream->sent -= MIN(upstream->sent, request.size);
    upstream->downstream->kept_bytes -= request.size;
    upstream->unowned_us = 0;
}

static void receive_result(struct upstream *upstream, struct result result)
{
    if (!upstream->renewals && buffer_size(&upstream->requests)) {
        answer_first(upstream, result);
        return;
    }
    upstream->renewals -= upstream->renewals != 0;
    /* The new owner has refused a subscription that the client believes it has. */
    if (result.status != STATUS_OK)
        session_stop_reading(upstream->downstream->session);
}

static void receive_job(struct upstream *upstream, struct job_frame frame)
{
    struct downstream *downstream = upstream->downstream;
    frame.tag = tag_map_add(&downstream->tags, tag_source_of(upstream->shard, frame.tag));
    if (buffer_size(&upstream->inbox))
        binary_add_job(&upstream->inbox, &frame);
    else
        session_deliver(downstream->session, &frame);
    bytes_check(&upstream->inbox);
}

void upstream_receive(struct upstream *upstream, struct text bytes)
{
    upstream->untaken += bytes.size;
    bytes_add(&upstream->arriving, bytes);
    for (struct text message; (message = first_in(&upstream->arriving)).size;) {
        if (binary_verb(message) == VERB_COUNT)
            receive_job(upstream, binary_read_job(message));
        else
            receive_result(upstream, binary_read_result(message));
        buffer_take(&upstream->arriving, message.size);
    }
    bytes_shrink(&upstream->arriving);
    upstream_wake(upstream);
}

bool upstream_peek_result(struct upstream *upstream, struct result *result)
{
    struct text message = first_in(&upstream->inbox);
    if (message.size)
        *result = binary_read_result(message);
    else if (upstream->is_in_doubt)
        downstream_abort(upstream->downstream);
    return message.size != 0;
}

void upstream_drop_result(struct upstream *upstream)
{
    struct buffer *inbox = &upstream->inbox;
    buffer_take(inbox, first_in(inbox).size);
    for (struct text job; (job = first_in(inbox)).size && binary_verb(job) == VERB_COUNT;) {
        struct job_frame frame = binary_read_job(job);
        session_deliver(upstream->downstream->session, &frame);
        buffer_take(inbox, job.size);
    }
    bytes_shrink(inbox);
    if (!buffer_size(inbox) && list_is_linked(&upstream->in_blocked))
        downstream_wake(upstream->downstream);
}

/* Answer the first request, if it names tags and no receipt, as one whose leases are over. */
static bool answer_if_tags(struct upstream *upstream)
{
    struct text message = first_in(&upstream->requests);
    if (!message.size || command_specs[binary_verb(message)].route != ROUTE_TAGS)
        return false;
    struct request request;
    binary_read_request(message, &request);
    if (memchr(request.words.data, 'r', request.words.size))
        return false;
    answer_first(upstream, (struct result){.status = STATUS_NOT_FOUND, .data = request.words});
    return true;
}

/* Receipts outlive an owner, and tags do not. False if the words named no lease even before. */
static bool void_tags(struct text words, struct buffer *out)
{
    bool names_any = false;
    for (struct lease_name name; lease_name_take(&words, &name);) {
        names_any |= name.is_receipt || name.tag;
        word_add(out, name.is_receipt ? name.word : NO_TAG);
    }
    bytes_check(out);
    return names_any;
}

void upstream_lose_owner(struct upstream *upstream, bool nothing_ran)
{
    struct downstream *downstream = upstream->downstream;
    struct buffer old = upstream->requests;
    upstream->requests = (struct buffer){0};
    downstream->kept_bytes -= buffer_size(&old);
    for (struct text rest = buffer_text(&old); rest.size;) {
        bool was_sent = buffer_size(&old) - rest.size < upstream->sent;
        struct request request;
        binary_read_request(binary_take(&rest), &request);
        bool has_tags = command_specs[request.verb].route == ROUTE_TAGS;
        struct buffer words = {0};
        bool is_void = has_tags && !void_tags(request.words, &words);
        upstream->is_in_doubt |= was_sent && !nothing_ran && request_writes(&request) && !is_void;
        if (has_tags)
            request.words = buffer_text(&words);
        upstream_send(upstream, &request);
        buffer_deinit(&words);
    }
    buffer_deinit(&old);
    close_stream(upstream);
    tag_map_end_shard(&downstream->tags, upstream->shard);
    if (upstream->is_in_doubt)
        session_stop_reading(downstream->session);
    while (!upstream->is_in_doubt && answer_if_tags(upstream))
        continue;
    /* Not at once: the membership may still name the owner that has just said no. */
    list_join(&downstream->router->unowned, &upstream->in_unowned);
    downstream_wake(downstream);
}

static void open_stream(struct upstream *upstream)
{
    struct router *router = upstream->downstream->router;
    const struct node_status *status = router->setup.status;
    const struct member *owner =
        membership_find(status->membership, status->membership->shards[upstream->shard].owner);
    if (owner)
        upstream->link = owner->id == status->node
                             ? router->setup.links->to_self
                             : links_reach(router->setup.links, owner->address);
    if (!upstream->link)
        return;
    upstream->stream = ++router->last_stream;
    link_attach(upstream->link, upstream->stream, upstream);
    upstream->credit = upstream->downstream->is_held ? CREDIT_NONE : CREDIT_SHARED;
    upstream_tell(upstream, FRAME_OPEN, upstream->shard, TEXT(""));
    if (upstream->credit != CREDIT_SHARED)
        upstream_tell(upstream, FRAME_CREDIT, upstream->credit, TEXT(""));
    struct buffer renewals = {0};
    standing_subs_write(&upstream->subscriptions, &renewals);
    upstream->renewals = standing_subs_count(&upstream->subscriptions);
    if (upstream->renewals)
        upstream_tell(upstream, FRAME_REQUESTS, 0, buffer_text(&renewals));
    buffer_deinit(&renewals);
}

static void give_up_requests(struct upstream *upstream)
{
    struct error err;
    error_set(&err, ERROR_UNAVAILABLE,
              "shard %u has no owner that this node can reach; try again in a moment",
              upstream->shard);
    for (struct text request; (request = first_in(&upstream->requests)).size;) {
        /* A subscription is ours to keep, and reaches the shard when it can. */
        if (command_specs[binary_verb(request)].shape == SHAPE_PATTERN)
            answer_first(upstream, (struct result){.status = STATUS_OK});
        else if (!answer_if_tags(upstream))
            answer_first(upstream, result_of_error(&err));
    }
}

static void seek_owner(struct upstream *upstream)
{
    struct router *router = upstream->downstream->router;
    if (buffer_size(&upstream->requests) && !upstream->unowned_us)
        upstream->unowned_us = router->now_us;
    if (upstream->unowned_us &&
        (router->now_us - upstream->unowned_us > UNOWNED_US_MAX || router->setup.status->is_away))
        give_up_requests(upstream);
    if (list_is_linked(&upstream->in_unowned) ||
        (!buffer_size(&upstream->requests) && !standing_subs_count(&upstream->subscriptions)))
        return;
    open_stream(upstream);
    if (!upstream->link)
        list_join(&router->unowned, &upstream->in_unowned);
}

void upstream_run(struct upstream *upstream)
{
    if (!upstream->link && !upstream->is_in_doubt)
        seek_owner(upstream);
    if (!upstream->link)
        return;
    struct text unsent = text_after(buffer_text(&upstream->requests), upstream->sent);
    if (unsent.size)
        upstream_tell(upstream, FRAME_REQUESTS, 0, unsent);
    upstream->sent += unsent.size;
    if (upstream->untaken < TAKEN_BYTES_ENOUGH)
        return;
    /* A backlog stays with the owner, but where taking it lets commands run that wait here. */
    const struct session *session = upstream->downstream->session;
    if (buffer_size(&upstream->inbox) < INBOX_BYTES_MAX &&
        (session_takes_job(session) || (upstream->sent && session_needs_results(session)))) {
        upstream_tell(upstream, FRAME_TAKEN, upstream->untaken, TEXT(""));
        upstream->untaken = 0;
    } else {
        list_join(&upstream->downstream->blocked_upstreams, &upstream->in_blocked);
    }
}
