/* A subscriber's commands. */

#include "daemon/engine/commands/arguments.h"
#include "daemon/engine/commands/handlers.h"
#include "daemon/engine/delivery/detached.h"
#include "daemon/engine/delivery/tags.h"
#include "daemon/engine/state/changes.h"
#include "daemon/engine/state/receipt.h"
#include "daemon/engine/state/sweep.h"

enum step run_sub(struct client *client, const struct request *request)
{
    struct error err;
    return consumers_subscribe(client->scheduler->consumers, &client->consumer, request, &err)
               ? answer_ok(client)
               : answer_error(client, &err);
}

enum step run_unsub(struct client *client, const struct request *request)
{
    consumers_unsubscribe(client->scheduler->consumers, &client->consumer, request);
    return answer_ok(client);
}

/* What a tag or a receipt stands for. */
struct referent {
    struct lease *lease;
    job_handle job; /* for an ACK that comes after its lease: the firing, if that has not ended */
};

static struct referent find_referent(const struct client *client, struct lease_name name,
                                     const struct ending *ending)
{
    struct receipt receipt;
    if (!name.is_receipt)
        return (struct referent){tags_find(&client->consumer, name.tag), 0};
    if (!receipt_read(client->state, name.word, &receipt))
        return (struct referent){0};
    struct lease *lease = receipt_find_lease(client->state, &receipt);
    bool is_late_ack = !lease && ending && ending->kind == ENDING_DONE;
    return (struct referent){lease, is_late_ack ? receipt_find_job(client->state, &receipt) : 0};
}

static void prefetch_tags(const struct client *client, struct text words)
{
    job_handle jobs[WALK_STEP_MAX];
    size_t count = 0;
    struct lease_name name;
    for (size_t at = 0; at < WALK_STEP_MAX && lease_name_take(&words, &name); at++) {
        const struct lease *lease = tags_find(&client->consumer, name.tag);
        if (lease && lease->job)
            jobs[count++] = lease->job;
    }
    prefetch_endings(client->state, jobs, count);
}

/* True when all that the words name can end now. Otherwise the handler returns `*step`. */
static bool can_end(struct client *client, struct text words, const struct ending *ending,
                    enum step *step)
{
    size_t size = 0, count = 0;
    for (struct lease_name name; lease_name_take(&words, &name); count++) {
        /* From the second on: the first was asked for when the command was prepared. */
        if (words.size && count % WALK_STEP_MAX == 0)
            prefetch_tags(client, words);
        struct referent referent = find_referent(client, name, ending);
        if ((referent.lease &&
             !has_room(client, lease_prepare_end(client->state, referent.lease, ending, &size),
                       step)) ||
            (referent.job &&
             (!has_room(client, prepare_acknowledgement(client->state, referent.job, &size),
                        step) ||
              !has_room(client, sweep_job(client->state, referent.job, TEXT("")), step))))
            return false;
    }
    return !size || find_room(client, size, USE_STATUS, step);
}

static void answer_lease(struct state *state, struct lease *lease, const struct ending *ending)
{
    if (!ending && lease->is_detached)
        detached_renew(state, lease);
    else if (!ending)
        tags_renew(lease);
    else if (lease->is_detached)
        detached_remove(state, lease);
    else
        tags_remove(lease);
    if (ending)
        lease_end(state, lease, ending);
}

/* End each lease that the request names or, with no ending, renew it. */
static enum step answer_tags(struct client *client, const struct request *request,
                             const struct ending *ending)
{
    enum step step = STEP_DONE;
    if (ending && !can_end(client, request->words, ending, &step))
        return step;
    struct buffer unknown = {0};
    struct text words = request->words;
    size_t count = 0;
    for (struct lease_name name; lease_name_take(&words, &name); count++) {
        struct referent referent = find_referent(client, name, ending);
        if (referent.lease)
            answer_lease(client->state, referent.lease, ending);
        else if (referent.job)
            acknowledge_late(client->state, referent.job);
        else
            word_add(&unknown, name.word);
    }
    budget_spend(&client->state->budget, count);
    return buffer_size(&unknown) || unknown.failed
               ? answer_buffer(client, (struct result){.status = STATUS_NOT_FOUND}, &unknown)
               : answer_ok(client);
}

enum step run_ack(struct client *client, const struct request *request)
{
    return answer_tags(client, request, &(struct ending){.kind = ENDING_DONE});
}

enum step run_release(struct client *client, const struct request *request)
{
    struct ending ending = {.kind = ENDING_RELEASED};
    struct when when = {WHEN_DELAY, request_number(request, OPTION_DELAY, 0)};
    struct error err;
    if (when.us && !resolve_when(client, when, NULL, &ending.retry, &err))
        return answer_error(client, &err);
    return answer_tags(client, request, &ending);
}

enum step run_touch(struct client *client, const struct request *request)
{
    return answer_tags(client, request, NULL);
}

enum step run_nack(struct client *client, const struct request *request)
{
    struct ending ending = {.kind = ENDING_FAILED, .error = request_text(request, OPTION_REASON)};
    if (!ending.error.size)
        ending.error = TEXT("NACK, with no reason given");
    if (request->when.kind == WHEN_DEAD) {
        ending.kind = ENDING_FATAL;
    } else if (request->when.kind != WHEN_ABSENT) {
        struct error err;
        if (!resolve_when(client, request->when, NULL, &ending.retry, &err))
            return answer_error(client, &err);
        ending.kind = ENDING_DEFERRED;
    }
    return answer_tags(client, request, &ending);
}
