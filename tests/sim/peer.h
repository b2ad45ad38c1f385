#pragma once

/* One client and its connection, served as daemon/io serves a socket. */

#include "daemon/session/sessions.h"
#include "tests/sim/model/model.h"

enum { PEERS_MAX = 5 };

struct peer {
    struct session *session; /* NULL while it is not connected */
    struct session_owner owner;
    struct model_client *client;
    GString *unsent, *unread;
    bool is_listened_to, has_output;
    bool wants_to_end, has_ended, was_dropped;
    long owed, misplaced; /* replies to come, and how many of them the parser gives */
    bool has_begun;       /* the command at hand */

    GArray *tags;      /* that it has seen, and not answered */
    GPtrArray *heard;  /* each line that came, if a test has set this */
    int pattern_style; /* which patterns it subscribes to */
    char *paging;      /* its last LIST or DUMP */
};

extern struct peer sim_peers[PEERS_MAX];

void peer_connect(struct peer *peer, struct sessions *sessions);
void peer_close(struct peer *peer);

/* One command, with its line end. */
void peer_say(struct peer *peer, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* These move at most `size` bytes, and are true if anything happened. */
bool peer_send(struct peer *peer, size_t size, struct reading reading);
bool peer_read(struct peer *peer, size_t size);
