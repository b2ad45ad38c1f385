#pragma once

/* The headers of one call, as libcurl wants them, in memory that serves call after call. */

#include "daemon/webhook/transfer.h"

struct headers {
    struct buffer lines, nodes;
    struct curl_slist *list; /* in those two */
};

/* Signs the call with the time given. False when memory has run out. */
bool headers_write(struct headers *headers, const struct transfer *transfer, int64_t now_s);
void headers_deinit(struct headers *headers);
