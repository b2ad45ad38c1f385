/* A subscriber's commands. */

#include "daemon/engine/commands/arguments.h"
#include "daemon/engine/commands/handlers.h"
#include "daemon/engine/delivery/tags.h"

enum { PREFETCHED_TAGS_MAX = 64 };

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

struct tag_list {
    size_t count;
    uint64_t items[TAGS_MAX];
};

static void prefetch_tags(const struct client *client, const struct tag_list *tags, size_t from)
{
    struct digest digests[PREFETCHED_TAGS_MAX];
    size_t count = 0;
    for (size_t at = from; at < tags->count && at < from + PREFETCHED_TAGS_MAX; at++) {
        const struct lease *lease = tags_find(&client->consumer, tags->items[at]);
        if (lease && lease->job)
            digests[count++] = state_job(client->state, lease->job)->digest;
    }
    index_prefetch(&client->state->store.index, digests, count);
}

/* True when all the leases can end now. Otherwise the handler returns `*step`. */
static bool can_end(struct client *client, const struct tag_list *tags, const struct ending *ending,
                    enum step *step)
{
    size_t size = 0;
    for (size_t at = 0; at < tags->count; at++) {
        struct lease *lease = tags_find(&client->consumer, tags->items[at]);
        if (lease &&
            !has_room(client, lease_prepare_end(client->state, lease, ending, &size), step))
            return false;
    }
    return !size || find_room(client, size, USE_STATUS, step);
}

/* End each lease that the request names or, with no ending, renew it. */
static enum step answer_tags(struct client *client, const struct request *request,
                             const struct ending *ending)
{
    struct tag_list tags;
    tags.count = 0;
    uint64_t tag = 0;
    for (struct text words = request->words; request_next_tag(&words, &tag);)
        tags.items[tags.count++] = tag;
    enum step step = STEP_DONE;
    if (ending && !can_end(client, &tags, ending, &step))
        return step;

    struct buffer unknown = {0};
    budget_spend(&client->state->budget, tags.count);
    for (size_t at = 0; at < tags.count; at++) {
        /* From the second on: the first was asked for when the command was prepared. */
        if (ending && at % PREFETCHED_TAGS_MAX == 1)
            prefetch_tags(client, &tags, at);
        struct lease *lease = tags_find(&client->consumer, tags.items[at]);
        if (!lease) {
            tag_add(&unknown, tags.items[at]);
        } else if (ending) {
            tags_remove(lease);
            lease_end(client->state, lease, ending);
        } else {
            tags_renew(lease);
        }
    }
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
