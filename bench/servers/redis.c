#include "bench/servers/redis_dialect.h"
#include "bench/servers/servers.h"

static void command(struct server *server, GStrvBuilder *words)
{
    /* Rewriting the log slows every rate, but shortens a restart. */
    g_strv_builder_add_many(words, server->contender->program, "--bind", server->target.host,
                            "--port", server->port, "--dir", server->folder, "--save", "",
                            "--auto-aof-rewrite-percentage", server->will_restart ? "100" : "0",
                            NULL);
}

#define LOGGING(policy) .settings = LIST("--appendonly", "yes", "--appendfsync", policy)
#define AS_A_DELAY_QUEUE                                                                           \
    .dialect = &redis_dialect, .command = command, .prepare = redis_load_scripts,                  \
    .count = redis_count
#define REDIS .program = "redis-server"
#define VALKEY .program = "valkey-server", .optional = true

const struct contender redis_sync = {"redis-sync", REDIS, LOGGING("always"), AS_A_DELAY_QUEUE};
const struct contender redis_lazy = {"redis-lazy", REDIS, LOGGING("everysec"), AS_A_DELAY_QUEUE};
const struct contender valkey_sync = {"valkey-sync", VALKEY, LOGGING("always"), AS_A_DELAY_QUEUE};
const struct contender valkey_lazy = {"valkey-lazy", VALKEY, LOGGING("everysec"), AS_A_DELAY_QUEUE};

static char *bullmq_version(const struct bench_options *options)
{
    g_autofree char *worker = g_build_filename(options->home, "bullmq", "worker.js", NULL);
    g_autofree char *own = process_first_line(LIST("node", worker, "--version"));
    g_autofree char *redis = process_first_line(LIST(bullmq_worker.program, "-v"));
    return g_strdup_printf("%s, with %s", own, redis);
}

const struct contender bullmq_worker = {"BullMQ", REDIS, LOGGING("always"), .command = command,
                                        .version = bullmq_version};
