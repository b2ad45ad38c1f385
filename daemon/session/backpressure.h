#pragma once

/* Holds the bytes of all connections together within their limit. Past it, each is held to a few
 * kilobytes, and those that sit on more without moving are closed. */

#include "protocol/reply.h"

enum { BACKPRESSURE_CHECK_US = 100 * 1000 };

struct backpressure {
    size_t bytes_max; /* of input, and as much again of output */
    size_t input_bytes, output_bytes;
    /* Since the last check. An error brings the total back under at once, and hides the cause. */
    bool input_was_over;
};

/* One connection's part of the totals. Zero it to start. */
struct buffer_usage {
    size_t input_bytes, output_bytes;
    int64_t moved_at; /* when its peer last sent or took bytes, or it held none */
};

void backpressure_count(struct backpressure *totals, struct buffer_usage *usage, size_t input_bytes,
                        size_t output_bytes, int64_t now_us);

/* While it is, check every connection each BACKPRESSURE_CHECK_US, and then end the check. */
bool backpressure_is_on(const struct backpressure *totals);
/* Whether the connection must be closed. */
bool backpressure_is_stalled(const struct backpressure *totals, const struct buffer_usage *usage,
                             size_t unsent_bytes, bool awaits_input, int64_t now_us);
void backpressure_end_check(struct backpressure *totals);

/* The most output that a connection may be behind for its commands to run, or for it to get jobs.
 */
size_t backpressure_reply_backlog_max(const struct backpressure *totals, bool is_admitted);
bool backpressure_allows_delivery(const struct backpressure *totals, size_t backlog_bytes);

/* Whether a connection may keep the start of a command, or go on building a long answer. */
bool backpressure_allows_input(const struct backpressure *totals, size_t size, struct error *err);
bool backpressure_allows_page(const struct backpressure *totals, const struct buffer_usage *usage,
                              size_t size, struct error *err);
