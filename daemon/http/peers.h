#pragma once

/* evhttp bounds neither its connections, nor their bytes together, nor how long a request may take
 * to trickle in. A peer is one of its connections, with those bounds. */

#include "daemon/core/list.h"

#include <event2/bufferevent.h>
#include <event2/http.h>
#include <stdint.h>

struct peers {
    struct event_base *base;
    size_t request_bytes_max;
    bool is_stopping;
    struct list all; /* the longest quiet first */
    size_t count, held_bytes;
};

/* Work on a request that is abandoned if the connection closes before the answer. */
struct errand {
    void (*abandon)(struct errand *errand);
};

struct peer;

/* For a stream that is about to be handed to evhttp. False when memory runs out. */
bool peers_add(struct peers *peers, struct bufferevent *stream);

bool peers_are_crowded(const struct peers *peers);
/* Close the strangers that have been quiet for a while, and others while it is still crowded. */
void peers_make_room(struct peers *peers);

void peers_stop(struct peers *peers);
void peers_close_all(struct peers *peers);

/* A whole request has come. It must get one peer_answer or peer_hang_up. NULL if it is not ours. */
struct peer *peers_take_request(struct peers *peers, struct evhttp_request *request);

struct evhttp_request *peer_request(const struct peer *peer);
/* It has shown that it may use the daemon, and so is given more time. */
void peer_trust(struct peer *peer);
void peer_set_errand(struct peer *peer, struct errand *errand);

/* Send the request's output headers and buffer. Neither call abandons the errand. */
void peer_answer(struct peer *peer, int status);
void peer_hang_up(struct peer *peer);
