#include "client/cli/transfer/job_sender.h"

#include "client/cli/transfer/dry_run.h"
#include "client/lib/decode.h"

#include <stdlib.h>

/* Past so many, a dry run no longer notices an id that the file has twice. */
enum { REMEMBERED_MAX = 1000000 };

enum { HELD_MAX = 1024 };

/* Jobs that need a GET before their PUT, and those after them in the file. They share two round
 * trips and a sync. */
struct held_jobs {
    size_t count, get_count;
    struct held_job {
        struct job_line job;
        struct delayq_command command;
        uint64_t line;
        bool needs_put;
    } jobs[HELD_MAX];
    struct delayq_command gets[HELD_MAX];
    struct delayq_reply found[HELD_MAX];
};

void job_sender_deinit(struct job_sender *sender)
{
    free(sender->held);
    json_decref(sender->endpoints);
    json_decref(sender->ids);
}

static void remember(json_t **set, const char *key)
{
    *set = *set ? *set : json_object();
    if (json_object_size(*set) < REMEMBERED_MAX)
        json_object_set_new(*set, key, json_true());
}

/* False if it is known already. */
static bool remember_id(struct job_sender *sender, const struct delayq_command *command)
{
    char key[QUEUE_NAME_BYTES_MAX + JOB_ID_BYTES_MAX + sizeof " "];
    snprintf(key, sizeof key, "%s %s", command->queue, command->id);
    bool is_new = !json_object_get(sender->ids, key);
    remember(&sender->ids, key);
    return is_new;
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

/* False if the command is invalid. */
static bool try_to_enqueue(struct job_sender *sender, const struct delayq_command *command,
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
    return status != DELAYQ_INVALID;
}

static void enqueue(struct job_sender *sender, const struct delayq_command *command,
                    delayq_handler *handler, struct in_flight job)
{
    if (!try_to_enqueue(sender, command, handler, job))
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
    if (!remember_id(sender, command)) {
        sender->summary->existed++;
        return;
    }
    struct delayq_command get = {.verb = "GET", .queue = command->queue, .id = command->id};
    enqueue(sender, &get, on_looked_up,
            (struct in_flight){line, .due_at_once =
                                         job_line_fires_at_its_time(job) && is_due_at_once(when)});
}

static void on_put(void *context, const struct delayq_reply *reply)
{
    struct job_sender *sender = context;
    struct in_flight job = take_oldest(sender);
    if (reply->status == DELAYQ_OK && job.endpoint)
        remember(&sender->endpoints, job.endpoint);
    summary_reply(sender->summary, job.line, reply);
}

static void restore(struct job_sender *sender, const struct delayq_command *command, uint64_t line)
{
    enqueue(sender, command, on_restored, (struct in_flight){.line = line});
}

/* PUT would replace a dead job, so it is only for ids that a GET has not found. */
static void put_if_absent(struct job_sender *sender, const struct held_job *held,
                          const struct delayq_reply *found)
{
    struct delayq_command put = held->command;
    put.verb = "PUT";
    struct in_flight job = {held->line, .endpoint = job_line_endpoint(&held->job)};
    bool is_absent = found->status == DELAYQ_NOT_FOUND;
    if (!is_absent && found->status != DELAYQ_OK && found->status != DELAYQ_INVALID) {
        await_replies(sender, 0);
        summary_reply(sender->summary, held->line, found);
    } else if (!is_absent || !try_to_enqueue(sender, &put, on_put, job)) {
        restore(sender, &held->command, held->line);
    }
}

void job_sender_release(struct job_sender *sender)
{
    struct held_jobs *held = sender->held;
    if (!held || !held->count)
        return;
    await_replies(sender, 0);
    if (!sender->summary->stopped_at_line)
        delayq_batch(sender->client, held->gets, held->get_count, held->found);
    for (size_t at = 0, get = 0; at < held->count && !sender->summary->stopped_at_line; at++) {
        if (held->jobs[at].needs_put)
            put_if_absent(sender, &held->jobs[at], &held->found[get++]);
        else
            restore(sender, &held->jobs[at].command, held->jobs[at].line);
    }
    await_replies(sender, 0);
    while (held->count)
        job_line_deinit(&held->jobs[--held->count].job);
    held->get_count = 0;
    json_object_clear(sender->ids);
}

void job_sender_flush(struct job_sender *sender)
{
    job_sender_release(sender);
    await_replies(sender, 0);
}

/* It takes the job's texts over. */
static void hold(struct job_sender *sender, struct job_line *job, struct delayq_command command,
                 uint64_t line, bool needs_put)
{
    if (!sender->held) {
        sender->held = allocate(sizeof *sender->held);
        sender->held->count = sender->held->get_count = 0;
    }
    struct held_jobs *held = sender->held;
    /* A GET must see what an earlier line has stored under its id. */
    if (held->count == HELD_MAX || !remember_id(sender, &command)) {
        job_sender_release(sender);
        remember_id(sender, &command);
    }
    struct held_job *last = &held->jobs[held->count++];
    *last = (struct held_job){*job, command, line, needs_put};
    last->command.options = last->job.options;
    *job = (struct job_line){0};
    if (needs_put)
        held->gets[held->get_count++] =
            (struct delayq_command){.verb = "GET", .queue = command.queue, .id = command.id};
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
    /* Only PUT starts a cron job at its next time, adds jitter, and refuses an unknown endpoint. */
    const char *endpoint = job_line_endpoint(job);
    bool needs_put = job_line_needs_put(job) || (endpoint && job_line_is_new(job) &&
                                                 !json_object_get(sender->endpoints, endpoint));
    if (needs_put || (sender->held && sender->held->count))
        hold(sender, job, command, line, needs_put);
    else
        restore(sender, &command, line);
}
