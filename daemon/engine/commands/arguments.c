#include "daemon/engine/commands/arguments.h"

#include "daemon/engine/state/clock.h"

bool resolve_zone(struct client *client, const struct request *request, const struct zone **zone,
                  enum step *step)
{
    struct state *state = client->state;
    struct text name = request_text(request, OPTION_TZ);
    struct error err;
    *zone = NULL;
    if (name.size && state->setup.notify_fd &&
        !zones_preload(state->zones, name, state->setup.notify_fd)) {
        *step = wait_on_disk(client);
        return false;
    }
    if (!name.size || zones_find(state->zones, name, zone, &err))
        return true;
    *step = answer_error(client, &err);
    return false;
}

bool resolve_when(const struct client *client, struct when when, const struct zone *zone,
                  struct instant *instant, struct error *err)
{
    if (when.kind == WHEN_DELAY) {
        /* The clock was rounded down, and a due time is rounded up. */
        int64_t delay = when.us ? when.us + 1 + client->read_doubt_us : 0;
        *instant = (struct instant){client->read_at + delay, STEADY_CLOCK};
        return true;
    }
    int64_t wall = when_needs_zone(when)
                       ? zone_resolve_when(zone, when, client->state->now[WALL_CLOCK])
                       : when.us;
    *instant = (struct instant){wall, WALL_CLOCK};
    return wall - client->state->now[WALL_CLOCK] <= DURATION_US_MAX ||
           error_set(
               err, ERROR_RANGE,
               "that time is over 100 years ahead; Unix time is in seconds, as in @1803862800, "
               "unless it ends in ms");
}

bool resolve_route(const struct client *client, const struct request *request,
                   char origin[ORIGIN_BYTES_MAX], struct route *route, struct error *err)
{
    const struct state *state = client->state;
    const struct webhook_transport *transport = &state->setup.transport;
    *route =
        (struct route){request_text(request, OPTION_URL), request_text(request, OPTION_ENDPOINT)};
    if (route->url.size) {
        if (!transport->check_url(transport->context, route->url, origin, err))
            return false;
        route->destination = text_of(origin);
        return true;
    }
    /* The same answer for a name that the config lacks, so that names cannot be probed. */
    if (route->destination.size && request->token_prefix.size &&
        !transport->lists_queue(transport->context, route->destination, request->queue))
        return error_set(err, ERROR_DENIED,
                         "a token with a prefix may use an endpoint only for the queues that its "
                         "section lists; add queues = %.*s* under [endpoint %.*s] in the daemon's "
                         "config file",
                         TEXT_ARGS(request->token_prefix), TEXT_ARGS(route->destination));
    /* A restored job is kept like any other whose endpoint has left the config. */
    return request->verb == VERB_RESTORE || !webhooks_lacks(state, route->destination) ||
           error_set(err, ERROR_UNKNOWN,
                     "there is no endpoint %.*s; add an [endpoint %.*s] section to the daemon's "
                     "config file, or use url=",
                     TEXT_ARGS(route->destination), TEXT_ARGS(route->destination));
}

struct route route_after(const struct request *request, struct route old, struct route named)
{
    return named.destination.size ||
                   request_has(request, old.url.size ? OPTION_URL : OPTION_ENDPOINT)
               ? named
               : old;
}

uint32_t states_of(const struct request *request)
{
    if (request_has(request, OPTION_STATE))
        return STATE_BIT(request_number(request, OPTION_STATE, 0));
    return request->verb == VERB_REVIVE  ? STATE_BIT(STATE_DEAD)
           : request->verb == VERB_PURGE ? STATES_PENDING
                                         : STATES_ALL;
}

void make_id(struct state *state, struct command *command)
{
    /* Crockford's base 32 of a sequence number, so ids sort by time. */
    uint64_t number = take_sequence(state);
    for (int at = MADE_ID_BYTES; at--; number /= 32)
        command->made_id[at] = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"[number % 32];
    command->request.id = (struct text){command->made_id, MADE_ID_BYTES};
    command->digest = digest_of(state, command->request.queue, command->request.id);
}
