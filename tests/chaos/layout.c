#include "tests/chaos/layout.h"

#include "daemon/cluster/router/upstream.h"

#include <glib.h>

const char *queue_in_shard(enum queue_kind kind, long shard)
{
    static const char *const prefixes[] = {"ordered", SHARED_QUEUES, "hooked"};
    for (int number = 0;; number++) {
        g_autofree char *name = g_strdup_printf("%s%d", prefixes[kind], number);
        if (shard_of(text_of(name), CHAOS_SHARDS) == shard)
            return g_intern_string(name);
    }
}
