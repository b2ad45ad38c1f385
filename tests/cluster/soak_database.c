/* Set-ups that are too slow or too rare for every run. */

#include "daemon/cluster/database/database.h"
#include "tests/cluster/pgbouncer.h"
#include "tests/cluster/rig.h"
#include "tests/support/scratch.h"
#include "tests/support/suite.h"

#include <signal.h>
#include <unistd.h>

enum { MB = 1000 * 1000 };

static struct rig rig;

static void require_waiting(int node, long count)
{
    struct wire *wire = wire_open(rig.nodes[node].port);
    wire_await(wire, "OK *", "STATS");
    ck_assert_int_eq(member_number(wire_json(wire, "STATS"), "waiting"), count);
    wire_close(wire);
}

static void put_jobs(int node, const char *prefix, int count, int bytes_step)
{
    struct wire *wire = wire_open(rig.nodes[node].port);
    for (int at = 0; at < count; at++) {
        g_autofree char *payload = g_strnfill((size_t)at * (size_t)bytes_step + 1, 'x');
        wire_ask(wire, "OK *", "PUT %s%d 1h %s", prefix, at, payload);
    }
    wire_close(wire);
}

START_TEST(nodes_leave_a_replaced_primary_that_still_runs)
{
    rig = (struct rig){.postgres.has_standby = true, .arguments = STRINGS("--shards", "4")};
    rig_start(&rig, 2);
    put_jobs(0, "before", 20, 0);

    const struct postgres_server *standby = &rig.postgres.servers[1];
    postgres_promote_alone(&rig.postgres);
    int64_t promoted_us = steady_now_us();
    for (int node = 0; node < 2; node++)
        rig_await_log(&rig.nodes[node], "*moving to the promoted database server, on timeline 2*");
    rig_settle(&rig);
    put_jobs(1, "after", 20, 0);
    g_print("served again %.1f s after the promotion\n",
            (double)(steady_now_us() - promoted_us) / US_PER_S);
    rig_start_node(&rig, 2);
    rig_settle(&rig);
    require_waiting(2, 40);

    g_autofree char *promoted =
        g_strdup_printf("host=127.0.0.1 port=%d user=delayq dbname=postgres", standby->port);
    ck_assert_str_eq(sql_ask(promoted, "SELECT count(*) FROM delayq_node"), "3");
    rig_stop(&rig);
}
END_TEST

static void *cancel_waiting_commit(void *postgres)
{
    postgres_await(postgres, "SELECT pg_cancel_backend(pid) FROM pg_stat_activity "
                             "WHERE wait_event = 'SyncRep'");
    return NULL;
}

START_TEST(a_commit_that_the_standby_may_lack_is_a_failure)
{
    struct postgres postgres = {.has_standby = true};
    postgres_start(&postgres);
    struct outcome outcome = child_finish(&postgres.servers[1].child, SIGQUIT);
    outcome_deinit(&outcome);
    struct database_target target = database_target_of(postgres.conninfo, PATIENCE_US);
    struct database database;
    database_init(&database, &target);
    GThread *canceller = g_thread_new("canceller", cancel_waiting_commit, &postgres);
    struct error err;
    ck_assert(!database_run_script(&database, "CREATE TABLE anything ()", &err));
    require_match(err.message, "*interrupted while it waited for the synchronous standby*");
    g_thread_join(canceller);
    database_deinit(&database);
    postgres_stop(&postgres);
}
END_TEST

/* Returns how to connect through the pooler, to be freed. */
static char *start_pooled_database(struct child *pgbouncer)
{
    rig = (struct rig){0};
    postgres_start(&rig.postgres);
    int port = free_port();
    *pgbouncer = pgbouncer_start(&rig.postgres, port, "session");
    return g_strdup_printf("host=127.0.0.1 port=%d user=delayq dbname=postgres sslmode=require",
                           port);
}

START_TEST(a_cluster_works_through_pgbouncer_with_tls)
{
    struct child pgbouncer;
    g_autofree char *conninfo = start_pooled_database(&pgbouncer);
    rig.own_arguments[0] = rig.own_arguments[1] = STRINGS("--postgres", conninfo);
    rig_start(&rig, 2);
    /* Each round loads the shards from logs of other sizes. */
    for (int round = 1; round <= 6; round++) {
        put_jobs(round % 2, "q", 40, 137 * round);
        delayqd_stop(&rig.nodes[round % 2]);
        rig_start_node(&rig, round % 2);
        rig_settle(&rig);
        require_waiting(0, 40L * round);
    }
    for (int node = 0; node < 2; node++) {
        g_autofree char *log = file_contents(rig.nodes[node].child.err_path, NULL);
        require(!strstr(log, "cannot"), "%.3000s", log);
        delayqd_stop(&rig.nodes[node]);
    }
    struct outcome outcome = child_finish(&pgbouncer, SIGKILL);
    outcome_deinit(&outcome);
    rig_stop(&rig);
}
END_TEST

/* A pooler answers differently once it has been in touch with the database. */
START_TEST(a_node_waits_while_only_its_pooler_is_up)
{
    struct child pgbouncer;
    g_autofree char *conninfo = start_pooled_database(&pgbouncer);
    if (_i)
        sql_ask(conninfo, "SELECT 1");
    postgres_crash(&rig.postgres);
    struct child node = rig_spawn(conninfo, 0);
    g_free(child_await(&node, node.err_path, "*waiting for the database*"));
    postgres_recover(&rig.postgres);
    g_free(child_await(&node, node.err_path, "*took shard 0*"));
    struct outcome outcome = child_finish(&node, SIGTERM);
    ck_assert_int_eq(outcome.status, 0);
    outcome_deinit(&outcome);
    outcome = child_finish(&pgbouncer, SIGKILL);
    outcome_deinit(&outcome);
    rig_stop(&rig);
}
END_TEST

START_TEST(the_log_stays_in_proportion_to_the_live_jobs)
{
    enum { CHURN_MB = 1000, TABLE_MB_MAX = 200 };
    rig = (struct rig){.arguments = STRINGS("--shards", "1", "--cluster-lease", "1m")};
    rig_start(&rig, 1);
    struct wire *wire = wire_open(rig.nodes[0].port);
    g_autofree char *payload = g_strnfill(MB, 'x');
    int64_t start_us = steady_now_us();
    for (int churn = 0; churn < CHURN_MB; churn++)
        wire_ask(wire, "OK big *", "PUT q id=big if-exists=replace 1h %s", payload);
    wire_close(wire);
    long table_mb =
        strtol(postgres_ask(&rig.postgres, "SELECT pg_total_relation_size('delayq_log') / 1000000"),
               NULL, 10);
    g_print("after %d MB in %.0f s, delayq_log takes %ld MB\n", CHURN_MB,
            (double)(steady_now_us() - start_us) / US_PER_S, table_mb);
    ck_assert_int_le(table_mb, TABLE_MB_MAX);
    rig_stop(&rig);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_set_timeout(tests, 600);
    tcase_add_test(tests, nodes_leave_a_replaced_primary_that_still_runs);
    tcase_add_test(tests, a_commit_that_the_standby_may_lack_is_a_failure);
    tcase_add_test(tests, a_cluster_works_through_pgbouncer_with_tls);
    tcase_add_loop_test(tests, a_node_waits_while_only_its_pooler_is_up, 0, 2);
    tcase_add_test(tests, the_log_stays_in_proportion_to_the_live_jobs);
}
