#include "bench/servers/postgres.h"

#include "bench/servers/servers.h"
#include "protocol/limits.h"

#include <signal.h>
#include <sys/wait.h>

#define PORT_LABEL " port="

enum { LOOK_AGAIN_US = 20 * 1000, START_S_MAX = 120 };

static bool start(struct postgres_pair *pair, struct server *user)
{
    g_autofree char *script = g_build_filename(user->options->home, "with-postgres", NULL);
    g_autofree char *log_path = g_build_filename(user->folder, "postgres", NULL);
    g_autoptr(GError) error = NULL;
    pair->pid =
        process_start(LIST(script, "sh", "-c", "echo \"$DELAYQ_TEST_POSTGRES\" && exec sleep 1h"),
                      log_path, &error);
    if (error)
        return load_fail(&user->target, "%s", error->message);
    int64_t deadline_us = load_steady_us() + START_S_MAX * US_PER_S;
    while (server_rest(user, LOOK_AGAIN_US)) {
        bool has_failed = process_ended(pair->pid, NULL) || load_steady_us() > deadline_us;
        g_autofree char *log = NULL;
        g_file_get_contents(log_path, &log, NULL, NULL);
        if (has_failed)
            return load_fail(&user->target, "PostgreSQL did not start: %s", log ?: "");
        const char *port = log ? strstr(log, PORT_LABEL) : NULL;
        if (port) {
            pair->url = g_strdup_printf("postgresql://delayq@127.0.0.1:%d/postgres",
                                        (int)g_ascii_strtoll(port + strlen(PORT_LABEL), NULL, 10));
            return true;
        }
    }
    return false;
}

bool postgres_pair_run(const struct postgres_pair *pair, struct server *user, const char *sql)
{
    g_autofree char *output =
        server_run_beside(user, LIST("psql", "--no-psqlrc", "--command", sql, pair->url));
    return output != NULL;
}

bool postgres_pair_reset(struct postgres_pair *pair, struct server *user)
{
    if (!pair->url && !start(pair, user)) {
        postgres_pair_stop(pair);
        return false;
    }
    return postgres_pair_run(pair, user,
                             "DROP SCHEMA IF EXISTS public, delayq, graphile_worker CASCADE;"
                             "CREATE SCHEMA public; CHECKPOINT");
}

/* Not killed, so that the script removes its folder. */
void postgres_pair_stop(struct postgres_pair *pair)
{
    if (pair->pid) {
        kill(-pair->pid, SIGTERM);
        waitpid(pair->pid, NULL, 0);
    }
    g_free(pair->url);
    *pair = (struct postgres_pair){0};
}

static char *pgbench_version(G_GNUC_UNUSED const struct bench_options *options)
{
    return process_first_line(LIST("pgbench", "--version"));
}

static char *graphile_version(const struct bench_options *options)
{
    g_autofree char *worker = g_build_filename(options->home, "graphile", "worker.js", NULL);
    return process_first_line(LIST("node", worker, "--version"));
}

const struct contender bare_inserts = {"inserts", .version = pgbench_version};
const struct contender graphile_worker = {"Graphile", .version = graphile_version};
