/* The log in the database: its fence, its trimming, and what is done when it cannot be trusted. */

#include "tests/cluster/rig.h"
#include "tests/support/scratch.h"
#include "tests/support/suite.h"

enum { CHURN_BYTES = 1000 * 1000, CHURNS = 90 };

static struct rig rig;

static struct wire *dial(int node)
{
    return wire_open(rig.nodes[node].port);
}

/* The row is locked, so the node cannot learn of the new epoch before its write is under way. */
static void a_write_of_an_old_epoch_is_neither_stored_nor_answered(void)
{
    struct wire *wire = dial(0);
    wire_ask(wire, "OK old *", "PUT q id=old 1h the oldest job");
    struct child rival = child_start(STRINGS("psql", "-qAtX", rig.postgres.conninfo), NULL);
    child_write(&rival, TEXT("BEGIN; UPDATE delayq_shard SET epoch = epoch + 1; SELECT 'held';\n"));
    g_free(child_await(&rival, rival.out_path, "*held*"));
    wire_send(wire, "PUT q id=fenced 1h x");
    postgres_await(&rig.postgres, "SELECT count(*) > 0 FROM pg_locks WHERE NOT granted");
    child_write(&rival, TEXT("COMMIT;\n"));
    child_close_input(&rival);
    struct outcome outcome = child_finish(&rival, 0);
    outcome_deinit(&outcome);
    wire_expect_end(wire);
    wire_close(wire);

    wire = dial(0);
    wire_await(wire, "OK {*", "GET q old");
    wire_ask(wire, "NOT_FOUND", "GET q fenced");
    wire_close(wire);
}

static void closed_database_connections_go_unnoticed(void)
{
    struct wire *wire = dial(0);
    postgres_ask(&rig.postgres, "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity "
                                "WHERE application_name = 'delayqd'");
    wire_ask(wire, "OK again *", "PUT q id=again 1h x");
    wire_close(wire);
}

static void garbage_is_deleted_and_a_new_node_starts_from_the_rest(void)
{
    struct wire *wire = dial(0);
    g_autofree char *payload = g_strnfill(CHURN_BYTES, 'x');
    for (int churn = 0; churn < CHURNS; churn++)
        wire_ask(wire, "OK big *", "PUT q id=big if-exists=replace 1h %s", payload);
    wire_close(wire);
    postgres_await(&rig.postgres, "SELECT min(segment) > 2 FROM delayq_log");
    postgres_await(&rig.postgres, "SELECT pg_stat_get_vacuum_count(reltoastrelid) > 0 "
                                  "FROM pg_class WHERE relname = 'delayq_log'");

    rig_start_node(&rig, 1);
    delayqd_stop(&rig.nodes[0]);
    wire = dial(1);
    wire_await(wire, "OK {*the oldest job*", "GET q old");
    ck_assert_str_eq(member_string(wire_json(wire, "GET q big"), "payload"), payload);
    ck_assert_int_eq(member_number(wire_json(wire, "STATS q"), "waiting"), 3);
    wire_close(wire);

    g_autofree char *first = file_contents(scratch_path(rig.nodes[0].data, "webhook-secret"), NULL);
    g_autofree char *second =
        file_contents(scratch_path(rig.nodes[1].data, "webhook-secret"), NULL);
    ck_assert_str_eq(first, second);
}

static void a_node_stops_when_the_database_has_lost_answered_writes(void)
{
    struct wire *wire = dial(1);
    wire_ask(wire, "OK lost *", "PUT q id=lost 1h x");
    postgres_ask(&rig.postgres,
                 "UPDATE delayq_shard SET head = head - 1;"
                 "DELETE FROM delayq_log WHERE number > (SELECT head FROM delayq_shard)");
    wire_send(wire, "PUT q 1h x");
    wire_expect_end(wire);
    wire_close(wire);
    struct child *child = &rig.nodes[1].child;
    g_free(child_await(child, child->err_path, "*has lost writes that it had confirmed*"));
    delayqd_finish(&rig.nodes[1], 0, 1);
}

START_TEST(the_log_decides)
{
    /* A lease that no slow test outlasts. */
    rig = (struct rig){.arguments = STRINGS("--shards", "1", "--cluster-lease", "1m")};
    rig_start(&rig, 1);
    a_write_of_an_old_epoch_is_neither_stored_nor_answered();
    closed_database_connections_go_unnoticed();
    garbage_is_deleted_and_a_new_node_starts_from_the_rest();
    a_node_stops_when_the_database_has_lost_answered_writes();
    rig_stop(&rig);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_log_decides);
}
