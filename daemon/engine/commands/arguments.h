#pragma once

/* The parts of a request whose meaning depends on the engine. */

#include "daemon/calendar/calendar.h"
#include "daemon/engine/commands/client.h"

/* Of its tz=, or NULL. If false, the handler returns `*step`. */
bool resolve_zone(struct client *client, const struct request *request, const struct zone **zone,
                  enum step *step);

bool resolve_when(const struct client *client, struct when when, const struct zone *zone,
                  struct instant *instant, struct error *err);

/* Of its url= or endpoint=, with room for the URL's origin. */
bool resolve_route(const struct client *client, const struct request *request,
                   char origin[ORIGIN_BYTES_MAX], struct route *route, struct error *err);

/* Give a PUT an id that has never been made before. */
void make_id(struct state *state, struct command *command);
/* The route after a request that gives `named`. Either of url and endpoint takes the other's place,
 * but clearing one leaves the other. */
struct route route_after(const struct request *request, struct route old, struct route named);
/* A STATE_BIT for each state that a LIST, DUMP, PURGE or REVIVE is about. */
uint32_t states_of(const struct request *request);
