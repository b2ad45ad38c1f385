#pragma once

/* The one budget for file descriptors. Each part keeps within its share, so none starves another.
 */

#include "daemon/io/ports.h"

struct descriptor_budget {
    size_t clients, journal_files, webhooks;
};

/* Raises the process's limit as far as it may, and divides it. */
struct descriptor_budget descriptors_divide(const struct options *options,
                                            const struct ports *ports, bool has_tls);
