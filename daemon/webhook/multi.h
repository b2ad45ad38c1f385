#pragma once

/* One worker's calls and kept connections: a libcurl multi handle. */

#include "daemon/webhook/easy.h"

struct multi;

/* Transfers that end are added to `finished`. NULL when memory has run out. */
struct multi *multi_create(struct poller *poller, struct transfer_list *finished);

/* Destroys the transfers that are under way. Takes NULL. */
void multi_destroy(struct multi *multi);

/* Past this many idle connections, those of the least recently used endpoint are closed. */
void multi_limit_idle(struct multi *multi, size_t count_max);

/* The call starts at the next multi_advance. */
void multi_add(struct multi *multi, struct transfer *transfer);

/* For the poller, in which the multi is the owner of its sockets. */
void multi_socket_ready(struct multi *multi, int fd, uint32_t events);

/* Do what is due. Returns the milliseconds until more will be, or -1. */
int multi_advance(struct multi *multi);
