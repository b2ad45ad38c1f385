#include "tests/support/delayqd.h"

#include "tests/cluster/postgres.h"
#include "tests/support/scratch.h"
#include "tests/support/wire.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define READY "listening on 127.0.0.1:"

static const char *loopback_address(int port)
{
    g_autofree char *address = g_strdup_printf("127.0.0.1:%d", port);
    return g_intern_string(address);
}

/* Returns its port. */
static int launch(const struct delayqd *daemon, struct child *child, int port, const char *data,
                  const char *const *more)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, built_program("delayqd"), "--listen", loopback_address(port),
                            "--data", data, NULL);
    if (daemon->arguments)
        g_strv_builder_addv(builder, (const char **)daemon->arguments);
    if (more)
        g_strv_builder_addv(builder, (const char **)more);
    g_auto(GStrv) arguments = g_strv_builder_end(builder);

    *child = child_start((const char *const *)arguments, daemon->variables);
    scratch_show_if_left(child->err_path);
    g_autofree char *log = child_await(child, child->err_path, "*" READY "*\n*");
    return (int)strtol(strstr(log, READY) + strlen(READY), NULL, 10);
}

/* Each data folder has a user of its own, and so a schema: a pooler may not pass a search_path on.
 * No node of an earlier start is alive, so there is no lease to wait out. */
static int launch_cluster(struct delayqd *daemon, const char *server)
{
    unsigned user = g_str_hash(daemon->data);
    g_autofree char *conninfo = g_strdup_printf("%s user=u%u", server, user);
    g_autofree char *sql = g_strdup_printf(
        "DO $$ BEGIN IF to_regrole('u%u') IS NULL THEN CREATE USER u%u SUPERUSER; CREATE SCHEMA "
        "AUTHORIZATION u%u; ELSE DELETE FROM u%u.delayq_node; END IF; END $$",
        user, user, user, user);
    sql_ask(server, sql);
    int port = launch(daemon, &daemon->owner, 0, scratch_folder(), STRINGS("--postgres", conninfo));
    struct wire *wire = wire_open(port);
    wire_await(wire, "OK *", "STATS");
    wire_close(wire);
    return launch(daemon, &daemon->child, daemon->port, daemon->data,
                  STRINGS("--postgres", conninfo, "--cluster-role", "router"));
}

void delayqd_start(struct delayqd *daemon)
{
    if (!daemon->data)
        daemon->data = scratch_path(scratch_folder(), "data");
    const char *server = getenv("DELAYQ_TEST_POSTGRES");
    daemon->port = server ? launch_cluster(daemon, server)
                          : launch(daemon, &daemon->child, daemon->port, daemon->data, NULL);
    daemon->address = loopback_address(daemon->port);
}

static void finish(struct child *child, int signal_number, int status)
{
    struct outcome outcome = child_finish(child, signal_number);
    require(outcome.status == status, "delayqd ended with status %d, not %d; its log follows",
            outcome.status, status);
    outcome_deinit(&outcome);
    unlink(child->err_path);
}

void delayqd_finish(struct delayqd *daemon, int signal_number, int status)
{
    if (daemon->owner.pid && signal_number == SIGKILL)
        finish(&daemon->owner, SIGKILL, status);
    finish(&daemon->child, signal_number, status);
    if (daemon->owner.pid)
        finish(&daemon->owner, SIGTERM, 0);
}

void delayqd_stop(struct delayqd *daemon)
{
    delayqd_finish(daemon, SIGTERM, 0);
}

void delayqd_kill(struct delayqd *daemon)
{
    delayqd_finish(daemon, SIGKILL, 128 + SIGKILL);
}
