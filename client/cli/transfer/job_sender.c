#include "client/cli/transfer/job_sender.h"

#include "client/cli/transfer/dry_run.h"
#include "client/lib/decode.h"

/* Past so many, a dry run no longer notices an id that the file has twice. */
enum { REMEMBERED_MAX = 1000000 };

void job_sender_deinit(struct job_sender *sender)
{
    json_decref(sender->endpoints);
    json_decref(sender->ids);
}

static void remember(json_t **set, const char *key)
{
    *set = *set ? *set : json_object();
    if (json_object_size(*set) < REMEMBERED_MAX)
        json_object_set_new(*set, key, json_true());
}

static struct in_flight take_oldest(struct job_sender *sender)
{
    return sender->in_flight[sender->answered++ % IN_FLIGHT_MAX];
}

static void on_restored(void *context, const struct delayq_reply *reply)
{
    struct job_sender *sender = context;
    summary_reply(sender->summary, take_oldest(sender).line, reply);
}

/* Count the reply to a GET as the reply to RESTORE that it foretells. */
static void on_looked_up(void *context, const struct delayq_reply *reply)
{
    struct job_sender *sender = context;
    struct in_flight job = take_oldest(sender);
    struct delayq_reply foretold = {.status = DELAYQ_OK};
    if (reply->status == DELAYQ_NOT_FOUND) {
        sender->summary->due_at_once += job.due_at_once;
    } else if (reply->status == DELAYQ_OK) {
        json_t *found = json_loadb(reply->json, reply->json_size, JSON_ALLOW_NUL, NULL);
        foretold.status = DELAYQ_EXISTS;
        foretold.ended = (uint8_t)decode_ending(json_text(json_object_get(found, "state")));
        json_decref(found);
    } else {
        summary_stop(sender->summary, job.line, reply);
        return;
    }
    summary_reply(sender->summary, job.line, &foretold);
}

static void await_replies(struct job_sender *sender, size_t pending_max)
{
    while (delayq_pending(sender->client) > pending_max)
        delayq_poll(sender->client, -1);
}

void job_sender_flush(struct job_sender *sender)
{
    await_replies(sender, 0);
}

static void enqueue(struct job_sender *sender, const struct delayq_command *command,
                    delayq_handler *handler, struct in_flight job)
{
    await_replies(sender, IN_FLIGHT_MAX - 1);
    enum delayq_status status = DELAYQ_BUSY;
    while (!sender->summary->stopped_at_line &&
           (status = delayq_send(sender->client, command, handler, sender)) == DELAYQ_BUSY)
        delayq_poll(sender->client, -1);
    if (status == DELAYQ_OK)
        sender->in_flight[sender->sent++ % IN_FLIGHT_MAX] = job;
    else if (status == DELAYQ_NO_MEMORY)
        out_of_memory();
    else if (status == DELAYQ_INVALID)
        summary_bad_line(sender->summary, job.line, delayq_error(sender->client));
}

static void look_up(struct job_sender *sender, const struct job_line *job,
                    const struct delayq_command *command, uint64_t line)
{
    struct error err;
    struct when when;
    if (!dry_run_check(command, &when, &err)) {
        summary_bad_line(sender->summary, line, err.message);
        return;
    }
    char key[QUEUE_NAME_BYTES_MAX + JOB_ID_BYTES_MAX + sizeof " "];
    snprintf(key, sizeof key, "%s %s", command->queue, command->id);
    if (json_object_get(sender->ids, key)) {
        sender->summary->existed++;
        return;
    }
    remember(&sender->ids, key);
    struct delayq_command get = {.verb = "GET", .queue = command->queue, .id = command->id};
    enqueue(sender, &get, on_looked_up,
            (struct in_flight){line, job_line_fires_at_its_time(job) && is_due_at_once(when)});
}

/* Only PUT starts a cron job at the expression's next time, adds jitter, and refuses an unknown
 * endpoint. It would also replace a dead job, so this is false, with nothing done, if the id is
 * taken. */
static bool put_if_absent(struct job_sender *sender, const struct delayq_command *command,
                          const char *endpoint, uint64_t line)
{
    struct delayq_reply reply;
    job_sender_flush(sender);
    if (sender->summary->stopped_at_line)
        return true;
    enum delayq_status found = delayq_get(sender->client, command->queue, command->id, &reply);
    if (found == DELAYQ_OK || found == DELAYQ_INVALID)
        return false;
    if (found == DELAYQ_NOT_FOUND && delayq_put(sender->client, command, &reply) == DELAYQ_OK &&
        endpoint)
        remember(&sender->endpoints, endpoint);
    if (reply.status == DELAYQ_INVALID)
        return false;
    summary_reply(sender->summary, line, &reply);
    return true;
}

void job_sender_send(struct job_sender *sender, struct job_line *job, uint64_t line)
{
    struct error err;
    struct delayq_command command;
    if (!job_line_command(job, &command, &err)) {
        summary_bad_line(sender->summary, line, err.message);
        return;
    }
    if (sender->summary->dry_run) {
        look_up(sender, job, &command, line);
        return;
    }
    const char *endpoint = job_line_endpoint(job);
    bool needs_put = job_line_needs_put(job) || (endpoint && job_line_is_new(job) &&
                                                 !json_object_get(sender->endpoints, endpoint));
    if (!needs_put || !put_if_absent(sender, &command, endpoint, line))
        enqueue(sender, &command, on_restored, (struct in_flight){.line = line});
}
