#pragma once

#include "bench/harness/server.h"

#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* The object of the `OK {...}` that was read last, to be released; or NULL. */
json_t *delayqd_json(struct talk *talk);

/* Wait until the queue has no job left. It must have a setting, so that it outlasts them. */
bool delayqd_await_empty(struct server *server, struct talk *talk, const char *queue);
