#pragma once

#include "bench/harness/server.h"

extern const struct contender delayqd_server, floor_server;
extern const struct contender redis_sync, redis_lazy, valkey_sync, valkey_lazy;
extern const struct contender beanstalkd_sync, beanstalkd_lazy;
extern const struct contender wrk_client, bullmq_worker, bare_inserts, graphile_worker;

#define EACH_SYNCING_PEER &redis_sync, &valkey_sync, &beanstalkd_sync
#define EVERY_PEER EACH_SYNCING_PEER, &redis_lazy, &valkey_lazy, &beanstalkd_lazy

/* For work in which syncing plays no part: of each program, a mode that outlasts kill -9. */
#define ONE_MODE_OF_EACH_PEER &redis_sync, &valkey_sync, &beanstalkd_lazy
