#pragma once

#include "bench/harness/trial.h"

/* Every group, in the order that they run. A file here defines group_NAME for each. */
#define EACH_GROUP(GROUP)                                                                          \
    GROUP(put, "durable PUT at 1 x 1, 50 x 1 and 8 x 256 in flight")                               \
    GROUP(replace, "replacing pending jobs")                                                       \
    GROUP(cancel, "cancelling pending jobs")                                                       \
    GROUP(deliver, "delivering and acknowledging a backlog")                                       \
    GROUP(lateness, "how late jobs arrive")                                                        \
    GROUP(ram, "memory for each pending job")                                                      \
    GROUP(restart, "from kill -9 to the first reply")                                              \
    GROUP(scale, "costs with --large jobs pending beside those with --jobs, and the tail")         \
    GROUP(drain, "whether memory goes back after a backlog")                                       \
    GROUP(cold, "lateness with payloads that are not in the page cache")                           \
    GROUP(width, "other ids, payloads, times and subscribers, beside the syncing peers")           \
    GROUP(mixed, "a mix as in production, on a disk whose syncs take 2 ms")                        \
    GROUP(languages, "PUT, delivery and lateness from each client, beside BullMQ")                 \
    GROUP(webhooks, "signed POSTs to nginx, beside wrk and BullMQ")                                \
    GROUP(commands, "LIST, PURGE and the rest, and how late another queue is meanwhile")           \
    GROUP(grouped, "jobs with groups: rates, memory, look-ups and fairness")                       \
    GROUP(history,                                                                                 \
          "rates with history on and off; look-ups, memory and a restart when it is full")         \
    GROUP(clients, "the delayq command and libdelayq")                                             \
    GROUP(ports, "PUT through TLS and HTTP; lateness under a dashboard and scrapes")               \
    GROUP(api, "the JSON API: single jobs, batches and TAKE, by the generator and by wrk")         \
    GROUP(cluster, "nodes on PostgreSQL, beside Graphile Worker; the loss of an owner")            \
    GROUP(outbox, "transactions with a job beside Graphile Worker; the relay's delay and rate")    \
    GROUP(queues, "putting and firing across 100,000 queues")

/* These run only when --only names them. */
#define EACH_GROUP_ON_REQUEST(GROUP)                                                               \
    GROUP(huge, "ten times --large jobs; only when named")                                         \
    GROUP(overflow, "cold payloads in a journal of --times-ram; only when named")

#define DECLARE_GROUP(name, summary) void group_##name(struct bench *bench);
EACH_GROUP(DECLARE_GROUP)
EACH_GROUP_ON_REQUEST(DECLARE_GROUP)

#define PEERS_TABLE "Against other delay queues"
#define NOT_BEHIND                                                                                 \
    {                                                                                              \
        SYNCING_PEERS, .times = 1                                                                  \
    }
#define NO_SLOWER_THAN_REDIS                                                                       \
    {                                                                                              \
        .versus = "redis-sync", .times = 1                                                         \
    }
