#pragma once

#include "daemon/cluster/router/downstream.h"

/* Make one result out of every shard's, by their kind. Its data goes into `data`. `limit`
 * is that of a page. */
struct result merge_results(const struct router *router, struct result *parts, uint32_t limit,
                            struct buffer *data);
