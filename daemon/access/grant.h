#pragma once

#include "protocol/commands.h"

/* What a client may do, and to which queues. */
struct grant {
    uint32_t rights;
    size_t prefix_size;
    char prefix[QUEUE_NAME_BYTES_MAX];
};

#define GRANT_ALL ((struct grant){.rights = RIGHTS_ALL})

static inline struct text grant_prefix(const struct grant *grant)
{
    return (struct text){grant->prefix, grant->prefix_size};
}

/* QUEUES, and a command for a group in several queues, are narrowed to the grant's prefix rather
 * than refused; the request then points into the grant. */
bool grant_allows(const struct grant *grant, struct request *request, struct error *err);
