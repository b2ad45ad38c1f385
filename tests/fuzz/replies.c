/* Whatever a server sends, and however it is split, the library tells each handler exactly once,
 * tells it the same, and hands out only terminated strings. The first byte chooses the splits. */

#include "client/lib/client.h"
#include "tests/fuzz/targets.h"

#include <unistd.h>

enum { COMMANDS = 6 };

struct listener {
    struct buffer heard;
    size_t replies, unknown_outcomes, answers;
    bool is_subscribed, was_dropped;
};

static void hear_reply(void *context, const struct delayq_reply *reply)
{
    struct listener *listener = context;
    listener->replies++;
    listener->unknown_outcomes += reply->status == DELAYQ_UNKNOWN;
    must(strnlen(reply->id, sizeof reply->id) < sizeof reply->id);
    must(strnlen(reply->code, sizeof reply->code) < sizeof reply->code);
    must(strnlen(reply->message, sizeof reply->message) < sizeof reply->message);
    must(!reply->json || (reply->json[0] == '{' && !reply->json[reply->json_size]));
    must(reply->status != DELAYQ_UNREACHABLE);
    buffer_printf(&listener->heard, "%d %d %d %lld %llu %s %s %s\n", reply->status, reply->replaced,
                  reply->late, (long long)reply->due_ms, (unsigned long long)reply->count,
                  reply->id, reply->code, reply->json ? reply->json : "");
}

static void hear_change(void *context, const struct delayq_reply *reply)
{
    ((struct listener *)context)->is_subscribed = reply->status == DELAYQ_OK;
}

static void hear_answer(void *context, const struct delayq_reply *reply)
{
    (void)reply;
    ((struct listener *)context)->answers--;
}

static void take_jobs(struct delayq *client, struct listener *listener)
{
    for (const struct delayq_job *job; (job = delayq_take(client));) {
        must(job->payload_size <= PAYLOAD_BYTES_MAX && !job->payload[job->payload_size]);
        if (listener->is_subscribed)
            buffer_printf(&listener->heard, "%s %s %lld %u %s\n", job->queue, job->id,
                          (long long)job->due_ms, job->attempt, job->payload);
        listener->answers += delayq_answer_job(client, job, &(struct delayq_answer){0}, hear_answer,
                                               listener) == DELAYQ_OK;
    }
}

/* The client is handed one end of a socket pair, and is not stepped once it has closed that, so it
 * never dials. */
static struct listener listen_to(struct text bytes, uint8_t cuts)
{
    int ends[2];
    must(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    struct delayq *client = delayq_create(&(struct delayq_options){.timeout_ms = INT32_MAX}, NULL);
    struct connector *connector = &client->exchange.connector;
    struct transport *transport = &connector->transport;
    transport->name = connector->names;
    connector->ready = true;
    transport->fd = ends[0];
    transport->state = TRANSPORT_OPEN;

    struct listener listener = {0};
    struct delayq_subscription all = {"*", 9, INT32_MAX, hear_change, &listener};
    must(delayq_subscribe(client, &all) == DELAYQ_OK);
    delayq_step(client);
    for (int i = 0; i < COMMANDS; i++)
        must(delayq_send(client, &(struct delayq_command){.verb = "PING"}, hear_reply, &listener) ==
             DELAYQ_OK);
    delayq_step(client);
    while (bytes.size && transport->state == TRANSPORT_OPEN) {
        struct text piece = input_piece(&bytes, cuts);
        must(write(ends[1], piece.data, piece.size) == (ssize_t)piece.size);
        delayq_step(client);
    }
    listener.was_dropped = transport->state != TRANSPORT_OPEN;
    take_jobs(client, &listener);
    delayq_destroy(client);
    close(ends[1]);
    must(listener.replies == COMMANDS && !listener.answers);
    return listener;
}

int fuzz_replies(const uint8_t *data, size_t size)
{
    struct text bytes = {(const char *)data, size};
    uint8_t cuts = (uint8_t)input_number(&bytes, 1);
    struct listener whole = listen_to(bytes, 0), split = listen_to(bytes, cuts);
    /* A reply too many drops the connection and its jobs, unless the client has had time between
     * two pieces to send a command of its own. */
    if (whole.was_dropped && !whole.unknown_outcomes)
        must(text_starts_with(buffer_text(&split.heard), buffer_text(&whole.heard)));
    else
        must(text_equal(buffer_text(&whole.heard), buffer_text(&split.heard)));
    buffer_deinit(&whole.heard);
    buffer_deinit(&split.heard);
    return 0;
}
