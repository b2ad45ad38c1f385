#include "daemon/engine/commands/arguments.h"
#include "daemon/engine/commands/handlers.h"
#include "daemon/engine/commands/search.h"

#include <errno.h>

/* Nothing has happened in the future, so a delay counts back. */
static bool resolve_bound(const struct client *client, const struct request *request,
                          enum option_name option, int64_t *unix_us, struct error *err)
{
    struct when when = request_when(request, option);
    struct instant instant = {client->read_at - when.us, STEADY_CLOCK};
    if (when.kind == WHEN_ABSENT)
        return true;
    if (when.kind != WHEN_DELAY && !resolve_when(client, when, NULL, &instant, err))
        return false;
    *unix_us = as_wall(client->state, instant);
    return true;
}

static void end_search(void *progress)
{
    history_search_end(*(struct history_search **)progress);
}

static bool start_search(struct client *client, const struct request *request, struct error *err)
{
    char position[CURSOR_DATA_BYTES_MAX];
    struct query query = {
        .queue = request->queue,
        .id = request->id,
        .group = request_text(request, OPTION_GROUP),
        .queue_is_prefix = request->queue_is_prefix,
        .kind = request_number(request, OPTION_EVENT, -1),
        .from_us = INSTANT_US_MIN,
        .to_us = INSTANT_US_MAX,
        .limit = request_number(request, OPTION_LIMIT, PAGE_SIZE_DEFAULT),
        .after.data = position,
        .shows_answers = request->rights & RIGHT_WEBHOOK,
    };
    struct text cursor = request_text(request, OPTION_AFTER);
    if (cursor.size &&
        !(cursor_decode(cursor, position, &query.after.size) && is_position(query.after)))
        return refuse_cursor(err);
    if (!resolve_bound(client, request, OPTION_FROM, &query.from_us, err) ||
        !resolve_bound(client, request, OPTION_TO, &query.to_us, err))
        return false;
    struct history_search **search = begin_progress(client, sizeof(void *), end_search);
    *search = history_search_start(client->state->history, &query);
    return true;
}

enum step run_history(struct client *client, const struct request *request)
{
    struct state *state = client->state;
    struct error err;
    if (!keeps_history(state))
        return answer_ok(client);
    if (!client->progress && !start_search(client, request, &err))
        return answer_error(client, &err);
    assert(client->progress);
    struct lookup *lookup = history_search_result(*(struct history_search **)client->progress);
    if (!lookup)
        return wait_on_disk(client);
    if (lookup->error) {
        error_set(&err, lookup->error == ENOMEM ? ERROR_FULL : ERROR_IO,
                  "history cannot be read: %s", strerror(lookup->error));
        return answer_error(client, &err);
    }
    if (!client->consumer.calls->may_buffer(client->consumer.session, buffer_size(&lookup->entries),
                                            &err))
        return answer_error(client, &err);
    spend_bytes(state, buffer_size(&lookup->entries));
    struct result result = {.has_more = lookup->has_more,
                            .number =
                                as_wall(state, (struct instant){lookup->since_us, STEADY_CLOCK})};
    return answer_buffer(client, result, &lookup->entries);
}
