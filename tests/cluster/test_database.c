/* A node and its database: a late start, warnings, errors, and a proxy in between. */

#include "daemon/cluster/database/database.h"
#include "tests/cluster/rig.h"
#include "tests/cluster/tls_proxy.h"
#include "tests/support/scratch.h"
#include "tests/support/suite.h"

#include <signal.h>

static struct postgres postgres;

static void stop_node(struct child *node)
{
    struct outcome outcome = child_finish(node, SIGTERM);
    require(outcome.status == 0 && !strstr(outcome.err, "hunter"), "%.3000s", outcome.err);
    outcome_deinit(&outcome);
}

static void a_node_waits_for_its_database_unless_it_is_turned_away(void)
{
    postgres_crash(&postgres);
    const char *conninfo = postgres_conninfo_with(&postgres, "password=hunter2");
    int port = free_port();
    struct child patient = rig_spawn(conninfo, port), stopped = rig_spawn(conninfo, 0);
    g_free(child_await(&patient, patient.err_path, "*waiting for the database*refused*"));
    g_free(child_await(&stopped, stopped.err_path, "*waiting for the database*"));
    kill(patient.pid, SIGHUP);
    stop_node(&stopped);

    postgres_recover(&postgres);
    struct wire *wire = wire_open(port);
    wire_await(wire, "OK *", "STATS");
    wire_ask(wire, "OK a *", "PUT q id=a 1h x");
    wire_close(wire);
    stop_node(&patient);
    rig_expect_refusal(postgres_conninfo_with(&postgres, "user=nobody password=hunter2"),
                       scratch_folder(), "*role \"nobody\" does not exist*");
}

static void a_warning_is_logged_and_fails_no_commit(void)
{
    postgres_ask(
        &postgres,
        "CREATE FUNCTION warn() RETURNS trigger LANGUAGE plpgsql AS"
        "  $$ BEGIN RAISE WARNING 'must be vacuumed soon'; RETURN NULL; END $$;"
        "CREATE TRIGGER warn AFTER UPDATE ON delayq_shard EXECUTE FUNCTION warn();"
        "CREATE TRIGGER warn AFTER INSERT OR UPDATE ON delayq_node EXECUTE FUNCTION warn()");
    struct delayqd node = {.arguments = STRINGS("--postgres", postgres.conninfo)};
    delayqd_start(&node);
    rig_await_log(&node, "*the database warns: must be vacuumed soon*took shard 0*");
    struct wire *wire = wire_open(node.port);
    wire_ask(wire, "OK b *", "PUT q id=b 1h x");
    wire_close(wire);
    delayqd_stop(&node);
    postgres_ask(&postgres, "SET client_min_messages = warning; DROP FUNCTION warn CASCADE");
}

static void a_shard_that_cannot_be_loaded_says_why(void)
{
    postgres_ask(&postgres, "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS"
                            "  $$ BEGIN RAISE 'no room on the server'; END $$;"
                            "CREATE TRIGGER fail BEFORE UPDATE OF epoch ON delayq_shard"
                            "  EXECUTE FUNCTION fail()");
    struct delayqd node = {.arguments = STRINGS("--postgres", postgres.conninfo)};
    delayqd_start(&node);
    rig_await_log(&node, "*cannot load shard 0: *no room on the server*");
    postgres_ask(&postgres, "DROP TRIGGER fail ON delayq_shard");
    rig_await_log(&node, "*took shard 0*with 2 jobs*");
    delayqd_stop(&node);
}

/* Whether libpq leaves bytes behind depends on where the last record ends in its buffer. */
static void no_part_of_a_large_record_is_missed(const char *conninfo)
{
    struct database_target target = database_target_of(conninfo, 0);
    for (int size = 9000; size < 100000; size += 3500) {
        struct database database;
        database_init(&database, &target);
        struct error err;
        g_autoptr(PGresult) rows =
            database_ask(&database, &err,
                         "SELECT repeat('x', 7000) FROM generate_series(1, $1 / 7000) "
                         "UNION ALL SELECT repeat('x', ($1 % 7000)::int)",
                         NUMBER(size));
        require(rows, "for %d bytes: %s", size, err.message);
        ck_assert_int_eq(PQntuples(rows), size / 7000 + 1);
        database_deinit(&database);
    }
}

/* A lone node dials nobody. */
static void a_node_does_not_advertise_the_proxy(const char *conninfo)
{
    struct delayqd node = {.arguments =
                               STRINGS("--postgres", conninfo, "--cluster-listen", "0.0.0.0:0")};
    delayqd_start(&node);
    g_autofree char *host = g_strdup(postgres_ask(
        &postgres, "SELECT substring(address FROM '^\\[?(.*[^]])\\]?:') FROM delayq_node"));
    delayqd_stop(&node);
    struct outcome own = child_run(STRINGS("hostname", "-I"), NULL, TEXT(""));
    g_auto(GStrv) hosts = g_strsplit(*g_strstrip(own.out) ? own.out : "127.0.0.1", " ", 0);
    require(g_strv_contains((const char *const *)hosts, host), "%s is not among %s", host, own.out);
    outcome_deinit(&own);
}

START_TEST(a_node_copes_with_its_database)
{
    postgres_start(&postgres);
    a_node_waits_for_its_database_unless_it_is_turned_away();
    a_warning_is_logged_and_fails_no_commit();
    a_shard_that_cannot_be_loaded_says_why();
    struct tls_proxy proxy;
    const char *conninfo = tls_proxy_start(&proxy, postgres.servers[0].port);
    no_part_of_a_large_record_is_missed(conninfo);
    a_node_does_not_advertise_the_proxy(conninfo);
    tls_proxy_stop(&proxy);
    postgres_stop(&postgres);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_node_copes_with_its_database);
}
