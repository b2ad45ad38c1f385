#pragma once

#include "bench/harness/server.h"

#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* The object of the `OK {...}` that was read last, to be released; or NULL. */
json_t *delayqd_json(struct talk *talk);

/* Wait until the queue has only so many jobs. It must have a setting, to outlast them. */
bool delayqd_await_count(struct server *server, struct talk *talk, const char *queue,
                         uint64_t jobs);

static inline bool delayqd_await_empty(struct server *server, struct talk *talk, const char *queue)
{
    return delayqd_await_count(server, talk, queue, 0);
}

/* In place of a contender's `command`: each sync takes 2 ms at least. */
void delayqd_command_on_slow_disk(struct server *server, GStrvBuilder *words);
