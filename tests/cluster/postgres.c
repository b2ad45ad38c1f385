#include "tests/cluster/postgres.h"

#include "tests/support/deadline.h"
#include "tests/support/scratch.h"

#include <libpq-fe.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#define SCRIPT "scripts/postgres"

enum { FIRST_PORT = 10000, FIRST_EPHEMERAL_PORT = 32768 };

int free_port(void)
{
    for (;;) {
        int port = g_random_int_range(FIRST_PORT, FIRST_EPHEMERAL_PORT);
        struct sockaddr_in address = {
            AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}, {0}};
        int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        require(fd >= 0, "cannot make a socket");
        bool is_free = bind(fd, (struct sockaddr *)&address, sizeof address) == 0;
        close(fd);
        if (is_free)
            return port;
    }
}

static const char *port_of(const struct postgres_server *server)
{
    g_autofree char *port = g_strdup_printf("%d", server->port);
    return g_intern_string(port);
}

static void run_script(const char *const *arguments)
{
    struct outcome outcome = child_run(arguments, NULL, TEXT(""));
    require(outcome.status == 0, SCRIPT " %s failed: %.2000s", arguments[1], outcome.err);
    outcome_deinit(&outcome);
}

static void run_server(struct postgres *postgres, int which, const char *ready)
{
    struct postgres_server *server = &postgres->servers[which];
    const char *peer = postgres->has_standby ? port_of(&postgres->servers[!which]) : NULL;
    server->child =
        child_start(STRINGS(SCRIPT, "run", server->folder, port_of(server), peer), NULL);
    g_free(child_await(&server->child, server->child.err_path, ready));
}

static void make_standby(struct postgres *postgres)
{
    int which = !postgres->primary;
    run_script(STRINGS(SCRIPT, "copy", postgres->servers[which].folder,
                       port_of(&postgres->servers[postgres->primary])));
    run_server(postgres, which, "*started streaming WAL*");
}

void postgres_recover(struct postgres *postgres)
{
    run_server(postgres, postgres->primary, "*ready to accept connections*");
}

void postgres_start(struct postgres *postgres)
{
    /* Under root the servers run as another user, who must be able to pass through. */
    const char *folder = scratch_folder();
    chmod(folder, 0711);
    chmod(scratch_path(folder, ".."), 0711);
    postgres->servers[0] = (struct postgres_server){scratch_path(folder, "0"), free_port(), {0}};
    postgres->servers[1] = (struct postgres_server){scratch_path(folder, "1"), free_port(), {0}};
    g_autofree char *ports = g_strdup_printf(postgres->has_standby ? "%d,%d" : "%d",
                                             postgres->servers[0].port, postgres->servers[1].port);
    g_autofree char *conninfo =
        g_strdup_printf("host=127.0.0.1%s port=%s user=delayq dbname=postgres",
                        postgres->has_standby ? ",127.0.0.1" : "", ports);
    postgres->conninfo = g_intern_string(conninfo);

    run_script(STRINGS(SCRIPT, "init", postgres->servers[0].folder));
    postgres_recover(postgres);
    if (postgres->has_standby)
        make_standby(postgres);
}

static void end_server(struct postgres_server *server)
{
    if (!server->child.pid)
        return;
    struct outcome outcome = child_finish(&server->child, SIGQUIT);
    outcome_deinit(&outcome);
}

void postgres_stop(struct postgres *postgres)
{
    end_server(&postgres->servers[0]);
    end_server(&postgres->servers[1]);
}

void postgres_crash(struct postgres *postgres)
{
    end_server(&postgres->servers[postgres->primary]);
}

void postgres_promote(struct postgres *postgres)
{
    postgres->primary = !postgres->primary;
    run_script(STRINGS(SCRIPT, "promote", postgres->servers[postgres->primary].folder));
    make_standby(postgres);
}

void postgres_promote_alone(struct postgres *postgres)
{
    struct postgres_server *standby = &postgres->servers[!postgres->primary];
    run_script(STRINGS(SCRIPT, "promote", standby->folder));
    /* Only a new start makes it stop waiting for a standby of its own. */
    end_server(standby);
    standby->child = child_start(STRINGS(SCRIPT, "run", standby->folder, port_of(standby)), NULL);
    g_free(child_await(&standby->child, standby->child.err_path, "*ready to accept connections*"));
}

const char *sql_ask(const char *conninfo, const char *sql)
{
    PGconn *connection = PQconnectdbParams(STRINGS("dbname", "target_session_attrs"),
                                           STRINGS(conninfo, "read-write"), true);
    PGresult *result = PQexec(connection, sql);
    require(PQresultStatus(result) == PGRES_COMMAND_OK || PQresultStatus(result) == PGRES_TUPLES_OK,
            "%s: %s", sql, PQerrorMessage(connection));
    const char *value = g_intern_string(PQntuples(result) ? PQgetvalue(result, 0, 0) : "");
    PQclear(result);
    PQfinish(connection);
    return value;
}

const char *postgres_ask(const struct postgres *postgres, const char *sql)
{
    return sql_ask(postgres->conninfo, sql);
}

void postgres_await(const struct postgres *postgres, const char *sql)
{
    int64_t deadline_us = steady_now_us() + PATIENCE_US;
    while (!g_str_equal(postgres_ask(postgres, sql), "t"))
        require(steady_now_us() < deadline_us, "this stays false: %s", sql);
}

const char *postgres_conninfo_with(const struct postgres *postgres, const char *settings)
{
    g_autofree char *conninfo = g_strjoin(" ", postgres->conninfo, settings, NULL);
    return g_intern_string(conninfo);
}
