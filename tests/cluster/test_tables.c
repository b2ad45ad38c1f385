/* Which tables a node uses, what rights it needs on them, and their upgrade. */

#include "tests/cluster/rig.h"
#include "tests/support/export.h"
#include "tests/support/scratch.h"
#include "tests/support/suite.h"

#include <signal.h>

#define IN_FRESH "options=-csearch_path=fresh,public"
#define RELEASED_JOIN                                                                              \
    "INSERT INTO delayq_node (id, address, lease_us, takes_shards) VALUES (1, 'x:1', 1, true)"

static struct postgres postgres;

static void set_up(void)
{
    postgres_start(&postgres);
}

static void tear_down(void)
{
    postgres_stop(&postgres);
}

/* Start a node with these settings, ask it one thing, and stop it. */
static void ask_once(const char *settings, const char *log, const char *reply, const char *command)
{
    struct delayqd node = {.arguments = STRINGS("--shards", "1", "--postgres",
                                                postgres_conninfo_with(&postgres, settings))};
    delayqd_start(&node);
    rig_await_log(&node, log);
    rig_await_log(&node, "*took shard 0*");
    struct wire *wire = wire_open(node.port);
    wire_ask(wire, reply, "%s", command);
    wire_close(wire);
    delayqd_stop(&node);
}

static void a_second_cluster_keeps_to_its_own_schema(void)
{
    static const char fingerprint[] =
        "SELECT md5(string_agg(l::text, '' ORDER BY number)) FROM public.delayq_log l";
    ask_once("", "*new cluster in schema public*", "OK a *", "PUT q id=a 1h first");
    const char *before = postgres_ask(&postgres, fingerprint);
    postgres_ask(&postgres, "CREATE SCHEMA fresh");
    ask_once(IN_FRESH, "*new cluster in schema fresh*", "OK a *", "PUT q id=a 1h second");
    ck_assert_str_eq(postgres_ask(&postgres, fingerprint), before);
    ask_once(IN_FRESH, "*", "OK {*\"second\"*", "GET q a");
}

/* As release 0.1.0 left them: the second's rows lie in the first's log, past its head. */
static void clusters_that_share_a_log_are_named(void)
{
    postgres_ask(&postgres, "INSERT INTO delayq_log SELECT shard, segment, number + "
                            "  (SELECT head FROM delayq_shard), stamp, batch FROM fresh.delayq_log;"
                            "CREATE SCHEMA aside; ALTER TABLE fresh.delayq_log SET SCHEMA aside");
    rig_expect_refusal(postgres_conninfo_with(&postgres, IN_FRESH), scratch_folder(),
                       "*cluster in schema fresh has no delayq_log of its own*public*");
    ask_once("", "*warning: the cluster in schema fresh has no delayq_log*in public*", "OK b *",
             "PUT q id=b 1h kept");
    ask_once("", "*", "OK {*\"waiting\":2,*", "STATS q");

    postgres_ask(&postgres, "ALTER TABLE aside.delayq_log SET SCHEMA fresh");
    ask_once(IN_FRESH, "*", "OK {*\"second\"*", "GET q a");
}

static void only_the_first_start_needs_create(void)
{
    postgres_ask(&postgres,
                 "CREATE USER guest; GRANT USAGE ON SCHEMA aside TO guest;"
                 "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO guest");
    ask_once("user=guest", "*", "OK", "CANCEL q b");
    rig_expect_refusal(postgres_conninfo_with(&postgres, "user=guest options=-csearch_path=aside"),
                       scratch_folder(), "*permission denied for schema aside*");
    rig_expect_refusal(postgres_conninfo_with(&postgres, "options=-csearch_path=absent"),
                       scratch_folder(), "*search_path has no schema that exists*");
}

static void tables_of_a_later_version_are_refused(void)
{
    postgres_ask(&postgres, "UPDATE delayq_cluster SET version = 99");
    rig_expect_refusal(postgres.conninfo, scratch_folder(), "*tables are in version 99.*");
}

START_TEST(a_cluster_uses_its_own_tables)
{
    a_second_cluster_keeps_to_its_own_schema();
    clusters_that_share_a_log_are_named();
    only_the_first_start_needs_create();
    tables_of_a_later_version_are_refused();
}
END_TEST

static struct outcome run_psql(const char *script)
{
    return child_run(STRINGS("sh", "-c", script, "-", postgres.conninfo), NULL, TEXT(""));
}

/* The dump has the row of a node, whose lease is one second. */
static void no_upgrade_while_a_released_node_beats(void)
{
    struct child node = rig_spawn(postgres.conninfo, 0);
    g_free(child_await(&node, node.err_path, "*every node of the earlier release*127.0.0.1:*"));
    postgres_ask(&postgres, "DO $$ BEGIN FOR beats IN 1..30 LOOP"
                            "  UPDATE delayq_node SET beat = beat + 1; COMMIT;"
                            "  PERFORM pg_sleep(0.05); END LOOP; END $$");
    struct outcome outcome = child_finish(&node, SIGTERM);
    outcome_deinit(&outcome);
    ck_assert_str_eq(postgres_ask(&postgres, "SELECT version FROM delayq_cluster"), "1");
}

static void restore_tables(int version)
{
    g_autofree char *script = g_strdup_printf(
        "zcat tests/cluster/stored/version-%d.sql.gz | psql -qX -v ON_ERROR_STOP=1 \"$1\"",
        version);
    struct outcome outcome = run_psql(script);
    require(outcome.status == 0, "%s", outcome.err);
    outcome_deinit(&outcome);
}

static void expect_stored_jobs(int version)
{
    g_autofree char *path = g_strdup_printf("tests/cluster/stored/version-%d.jsonl", version);
    struct delayqd node = {.arguments = STRINGS("--postgres", postgres.conninfo)};
    for (int start = 0; start < 2; start++) {
        delayqd_start(&node);
        rig_await_log(&node, "*took shard*took shard*took shard*took shard*");
        export_require_kept(&node, path);
        delayqd_stop(&node);
    }
}

START_TEST(tables_of_version_2_open_whole)
{
    restore_tables(2);
    expect_stored_jobs(2);
}
END_TEST

START_TEST(released_tables_are_upgraded_and_open_whole)
{
    restore_tables(1);
    no_upgrade_while_a_released_node_beats();
    expect_stored_jobs(1);

    /* A released node checks the version at its start, and one that was frozen joins again. */
    ck_assert_str_eq(postgres_ask(&postgres, "SELECT version > 1 FROM delayq_cluster"), "t");
    struct outcome outcome = run_psql("psql -qX \"$1\" -c \"" RELEASED_JOIN "\"");
    require_match(outcome.err, "*null value in column \"version\"*");
    outcome_deinit(&outcome);
    ck_assert_str_eq(postgres_ask(&postgres,
                                  "SELECT count(*) FROM pg_class main JOIN pg_class toast"
                                  "  ON toast.oid = main.reltoastrelid "
                                  "WHERE main.relname IN ('delayq_log', 'delayq_node')"
                                  "  AND 'vacuum_truncate=false' = ANY (toast.reloptions)"),
                     "2");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_cluster_uses_its_own_tables);
    tcase_add_test(tests, tables_of_version_2_open_whole);
    tcase_add_test(tests, released_tables_are_upgraded_and_open_whole);
}
