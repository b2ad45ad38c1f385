#pragma once

/* The headers of one call, as libcurl wants them, in memory that serves call after call. */

#include "daemon/webhook/transfer.h"

enum { OWN_HEADER_COUNT = 9 };

struct headers {
    struct buffer lines;
    struct curl_slist list[OWN_HEADER_COUNT]; /* leads on to the target's headers */
};

/* Signs the call with the time given. False when memory has run out. */
bool headers_write(struct headers *headers, const struct transfer *transfer, int64_t now_s);
void headers_deinit(struct headers *headers);
