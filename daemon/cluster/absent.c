/* Stands in for the rest of this folder in a build without libpq. */

#include "daemon/cluster/cluster.h"

bool cluster_prepare(const struct options *options, struct event_base *base, struct error *err)
{
    (void)options;
    (void)base;
    return error_set(err, ERROR_UNKNOWN,
                     "this delayqd was built without PostgreSQL support; install libpq-dev and run "
                     "make again");
}

struct service *cluster_create(const struct service_setup *setup, const struct network *network,
                               struct error *err)
{
    (void)network;
    cluster_prepare(setup->options, setup->base, err);
    return NULL;
}
