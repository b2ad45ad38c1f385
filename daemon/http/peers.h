#pragma once

/* evhttp bounds neither its connections, nor their bytes together, nor how long a request may take
 * to trickle in. A peer is one of its connections, with those bounds. */

#include "daemon/core/list.h"
#include "daemon/http/hatch.h"
#include "daemon/net/stream.h"

struct peers {
    struct event_base *base;
    struct hatch hatch;
    size_t request_bytes_max;
    bool is_stopping;
    struct list arriving; /* that evhttp has yet to accept */
    struct list all;      /* the others, the longest quiet first */
    size_t count, held_bytes;
};

/* Work on a request that is abandoned if the connection closes before the answer. */
struct errand {
    void (*abandon)(struct errand *errand);
};

struct peer;

/* False, with errno, on failure. The server owns all that it makes. */
bool peers_init(struct peers *peers, struct event_base *base, struct evhttp *server,
                size_t request_bytes_max);

/* Takes the stream over. If it is crowded, connections that have been quiet make way. */
void peers_add(struct peers *peers, struct stream stream);
bool peers_are_crowded(const struct peers *peers);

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
