#pragma once

#include "bench/harness/trial.h"

/* Every group, in the order that they run. Each NAME has a file here that defines group_NAME. */
#define EACH_GROUP(GROUP)                                                                          \
    GROUP(put, "durable PUT at 1 x 1, 50 x 1 and 8 x 256 in flight")                               \
    GROUP(replace, "replacing pending jobs")                                                       \
    GROUP(cancel, "cancelling pending jobs")                                                       \
    GROUP(deliver, "delivering and acknowledging a backlog")                                       \
    GROUP(lateness, "how late jobs arrive")                                                        \
    GROUP(ram, "memory for each pending job")                                                      \
    GROUP(restart, "from kill -9 to the first reply")                                              \
    GROUP(webhooks, "signed POSTs to nginx, beside wrk and BullMQ")                                \
    GROUP(commands, "LIST, PURGE and the rest, and how late another queue is meanwhile")           \
    GROUP(clients, "the delayq command and libdelayq")                                             \
    GROUP(ports, "PUT through TLS and HTTP; lateness under a dashboard and scrapes")               \
    GROUP(queues, "putting and firing across 100,000 queues")

#define DECLARE_GROUP(name, summary) void group_##name(struct bench *bench);
EACH_GROUP(DECLARE_GROUP)

#define PEERS_TABLE "Against other delay queues"
#define NO_SLOWER_THAN_REDIS                                                                       \
    {                                                                                              \
        .versus = "redis-sync", .times = 1                                                         \
    }
