#pragma once

/* One worker's calls to one target: a libcurl multi handle. Connections belong to their lane, so
 * a URL from the wire can never ride on one that a trusted endpoint opened. */

#include "daemon/webhook/caller.h"

struct lane;

/* Transfers that end are added to `finished`. NULL when memory has run out. */
struct lane *lane_create(const struct target *target, long connections_max, struct poller *poller,
                         struct transfer_list *finished);

/* Destroys the transfers that are under way. */
void lane_destroy(struct lane *lane);

/* The call starts at the next lane_advance. */
void lane_add(struct lane *lane, struct transfer *transfer);

/* For the poller, in which the lane is the owner of its sockets. */
void lane_socket_ready(struct lane *lane, int fd, uint32_t events);

/* Do what is due. Gives the time at which more will be, on GLib's monotonic clock, or INT64_MAX. */
int64_t lane_advance(struct lane *lane, int64_t now_us);
