#include "client/lib/client.h"
#include "client/lib/decode.h"
#include "client/lib/job_json.h"
#include "client/lib/system.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/param.h>

/* A batch reads replies as it goes, or the server would stop reading its commands. */
enum { COMMANDS_PER_STEP = 512 };

struct batch {
    struct delayq *client;
    struct delayq_reply *replies; /* DELAYQ_BUSY marks one that is awaited */
    size_t next;                  /* no reply before this one is awaited */
    size_t awaited;
    bool broken;
};

void delayq_poll(struct delayq *client, int timeout_ms)
{
    struct delayq_wait wait = delayq_wait_for(client);
    struct pollfd watched = pollfd_of(wait);
    timeout_ms = sooner(wait.timeout_ms, timeout_ms);
    if (timeout_ms != 0)
        poll(&watched, 1, timeout_ms);
    delayq_step(client);
}

void delayq_close(struct delayq *client)
{
    if (!client)
        return;
    delayq_unsubscribe(client, NULL);
    while (delayq_pending(client))
        delayq_poll(client, -1);
    delayq_destroy(client);
}

static void on_reply(void *context, const struct delayq_reply *reply)
{
    struct batch *batch = context;
    while (batch->replies[batch->next].status != DELAYQ_BUSY)
        batch->next++;
    struct delayq_reply *copy = &batch->replies[batch->next++];
    reply_copy(copy, reply);
    batch->awaited--;
    batch->broken |= reply->status == DELAYQ_UNKNOWN || reply->status == DELAYQ_UNREACHABLE ||
                     batch->client->exchange.connector.token_refused;

    struct buffer *kept = &batch->client->kept;
    if (reply->json)
        buffer_add(kept, (struct text){reply->json, reply->json_size + 1});
    if (kept->failed)
        reply_set(copy, DELAYQ_UNKNOWN, "there was no memory for the reply");
    kept->failed = false;
}

static void send_one(struct batch *batch, const struct delayq_command *command,
                     struct delayq_reply *reply)
{
    enum delayq_status status = DELAYQ_BUSY;
    while (!batch->broken &&
           (status = delayq_send(batch->client, command, on_reply, batch)) == DELAYQ_BUSY)
        delayq_poll(batch->client, -1);
    if (batch->broken) {
        exchange_explain(&batch->client->exchange, reply);
    } else if (status != DELAYQ_OK) {
        client_explain(batch->client, status, reply);
    } else {
        reply->status = DELAYQ_BUSY;
        batch->awaited++;
    }
}

enum delayq_status delayq_batch(struct delayq *client, const struct delayq_command *commands,
                                size_t count, struct delayq_reply *replies)
{
    /* The commands may point into the last call's answers, so those go only afterwards. */
    struct buffer earlier = client->kept;
    client->kept = (struct buffer){0};
    struct batch batch = {.client = client, .replies = replies};
    for (size_t i = 0; i < count; i++) {
        send_one(&batch, &commands[i], &replies[i]);
        if ((i + 1) % COMMANDS_PER_STEP == 0)
            delayq_step(client);
    }
    buffer_deinit(&earlier);
    while (batch.awaited)
        delayq_poll(client, -1);

    enum delayq_status status = DELAYQ_OK;
    const char *json = buffer_text(&client->kept).data;
    for (size_t i = 0; i < count; i++) {
        if (replies[i].json) {
            replies[i].json = json;
            json += replies[i].json_size + 1;
        }
        status = status == DELAYQ_OK ? replies[i].status : status;
    }
    return status;
}

enum delayq_status delayq_call(struct delayq *client, const struct delayq_command *command,
                               struct delayq_reply *reply)
{
    /* The command may point into `reply`, or into the last answer, until its last try. */
    struct buffer earlier = client->kept;
    client->kept = (struct buffer){0};
    struct delayq_reply own;
    int64_t last_try_ms = monotonic_ms() + client->exchange.timeout_ms - UNAVAILABLE_RETRY_MS;
    while (delayq_batch(client, command, 1, &own) == DELAYQ_UNAVAILABLE &&
           monotonic_ms() < last_try_ms)
        delayq_poll(client, UNAVAILABLE_RETRY_MS);
    buffer_deinit(&earlier);
    if (reply)
        reply_copy(reply, &own);
    return own.status;
}

enum delayq_status delayq_put(struct delayq *client, const struct delayq_command *job,
                              struct delayq_reply *reply)
{
    struct delayq_command command = *job;
    command.verb = "PUT";
    return delayq_call(client, &command, reply);
}

enum delayq_status delayq_update(struct delayq *client, const struct delayq_command *change,
                                 struct delayq_reply *reply)
{
    struct delayq_command command = *change;
    command.verb = "UPDATE";
    return delayq_call(client, &command, reply);
}

static enum delayq_status call_on_job(struct delayq *client, const char *verb, const char *queue,
                                      const char *id, const char *when, struct delayq_reply *reply)
{
    struct delayq_command command = {.verb = verb, .queue = queue, .id = id, .when = when};
    return delayq_call(client, &command, reply);
}

enum delayq_status delayq_cancel(struct delayq *client, const char *queue, const char *id,
                                 struct delayq_reply *reply)
{
    return call_on_job(client, "CANCEL", queue, id, NULL, reply);
}

enum delayq_status delayq_move(struct delayq *client, const char *queue, const char *id,
                               const char *when, struct delayq_reply *reply)
{
    return call_on_job(client, "MOVE", queue, id, when, reply);
}

enum delayq_status delayq_get(struct delayq *client, const char *queue, const char *id,
                              struct delayq_reply *reply)
{
    return call_on_job(client, "GET", queue, id, NULL, reply);
}

enum delayq_status delayq_history(struct delayq *client, const char *queue, const char *id,
                                  const char *const *options, struct delayq_reply *reply)
{
    struct delayq_command command = {
        .verb = "HISTORY", .queue = queue, .id = id, .options = options};
    return delayq_call(client, &command, reply);
}

static void call_take(struct delayq *client, const struct delayq_take_options *take,
                      struct delayq_reply *reply)
{
    enum { OPTION_BYTES_MAX = 32 };
    char count[OPTION_BYTES_MAX], wait[OPTION_BYTES_MAX], lease[OPTION_BYTES_MAX];
    snprintf(count, sizeof count, "count=%" PRIu32, MAX(take->count, 1));
    snprintf(wait, sizeof wait, "wait=%dms", take->wait_ms);
    snprintf(lease, sizeof lease, "lease=%" PRId64 "ms", take->lease_ms);
    const char *options[] = {count, wait, take->lease_ms ? lease : NULL, NULL};
    int timeout_ms = client->exchange.timeout_ms;
    client->exchange.timeout_ms += MIN(MAX(take->wait_ms, 0), INT_MAX - timeout_ms);
    delayq_call(client,
                &(struct delayq_command){
                    .verb = "TAKE", .queue = take->queue ? take->queue : "", .options = options},
                reply);
    client->exchange.timeout_ms = timeout_ms;
}

enum delayq_status delayq_take_jobs(struct delayq *client, const struct delayq_take_options *take,
                                    const struct delayq_job *const **jobs,
                                    struct delayq_reply *reply)
{
    static const struct delayq_job *const none[] = {NULL};
    struct delayq_reply unwanted;
    reply = reply ? reply : &unwanted;
    call_take(client, take, reply);
    job_json_free_taken(client->taken);
    client->taken =
        reply->json ? job_json_read_taken((struct text){reply->json, reply->json_size}) : NULL;
    if (reply->status == DELAYQ_OK && !client->taken)
        reply_set(
            reply, DELAYQ_UNKNOWN,
            "the jobs could not be read, for lack of memory or as the reply is not delayqd's");
    *jobs = client->taken ? (const struct delayq_job *const *)client->taken : none;
    while ((*jobs)[reply->count])
        reply->count++;
    return reply->status;
}
