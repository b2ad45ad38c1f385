/* Each transaction also writes what it implies into the tables `timer` and `errand`, so the
 * database itself says what the daemon should have. It locks a timer's row only after it has called
 * the outbox, so the order of the calls is often not that of the commits. */

#include "tests/outbox/shop.h"
#include "tests/support/dice.h"

#include <signal.h>
#include <stdatomic.h>

enum { CLIENTS = 6, RELAYS = 2, BUSY_TIMERS = 3, TRANSACTIONS_PER_TIMER = 4, RETRY_US = 20000 };

static const char tables[] = "CREATE TABLE timer (id int PRIMARY KEY, due bigint, payload text);"
                             "CREATE TABLE errand (name text PRIMARY KEY)";

static const char *shop_conninfo, *relay_conninfos[RELAYS];
static atomic_long begun, commits, rollbacks;
static atomic_bool is_closing;
static struct child relays[RELAYS];
static GHashTable *finished; /* the names of errands whose ACK was answered */

static void add_timer_change(struct dice *dice, long id, long number, GString *calls, GString *rows)
{
    long due = 4000000000 + number, kind = dice_below(dice, 4);
    g_string_append_printf(rows, "INSERT INTO timer VALUES (%ld) ON CONFLICT DO NOTHING;", id);
    if (kind == 0) {
        g_string_append_printf(calls, "SELECT delayq.cancel('timers', '%ld');", id);
        g_string_append(rows, "UPDATE timer SET due = NULL, payload = NULL");
    } else if (kind == 1) {
        g_string_append_printf(calls, "SELECT delayq.move('timers', '%ld', to_timestamp(%ld));", id,
                               due);
        g_string_append_printf(rows, "UPDATE timer SET due = due * 0 + %ld", due);
    } else {
        g_string_append_printf(
            calls, "SELECT delayq.put('timers', '%ld', to_timestamp(%ld), 'p%ld', %s);", id, due,
            number, kind == 2 ? "NULL" : "'{\"if-exists\":\"replace\"}'");
        g_string_append_printf(rows,
                               kind == 2 ? "UPDATE timer SET due = coalesce(due, %ld),"
                                           "payload = coalesce(payload, 'p%ld')"
                                         : "UPDATE timer SET due = %ld, payload = 'p%ld'",
                               due, number);
    }
    g_string_append_printf(rows, " WHERE id = %ld;", id);
}

/* A lost connection is expected, and any other error is not. */
static bool run_sql(PGconn *connection, const char *sql)
{
    PGresult *result = PQexec(connection, sql);
    bool is_done = PQresultStatus(result) != PGRES_FATAL_ERROR;
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    if (state && !g_str_has_prefix(state, "57") && !g_str_has_prefix(state, "08"))
        g_error("%s: %s", sql, PQresultErrorMessage(result));
    PQclear(result);
    return is_done;
}

static bool run_transaction(PGconn *connection, struct dice *dice)
{
    long number = begun++, first = number / TRANSACTIONS_PER_TIMER;
    g_autoptr(GString) calls = g_string_new("BEGIN;"), rows = g_string_new("");
    if (!dice_below(dice, 4))
        g_string_append(calls, "SAVEPOINT s; SELECT delayq.put('errands', NULL, now(), 'undone');"
                               "ROLLBACK TO s;");
    /* With no id, only its serial number keeps a repeat from being another job. */
    g_string_append_printf(calls, "SELECT delayq.put('errands', NULL, now(), 'e%ld');", number);
    g_string_append_printf(rows, "INSERT INTO errand VALUES ('e%ld');", number);
    for (long id = first; id < first + BUSY_TIMERS; id++)
        while (!dice_below(dice, 3))
            add_timer_change(dice, id, number, calls, rows);
    if (!dice_below(dice, 8))
        g_string_append(calls, "SET CONSTRAINTS ALL IMMEDIATE;");
    if (!dice_below(dice, 2))
        g_string_append_printf(calls, "SELECT pg_sleep(0.00%ld)", dice_below(dice, 10));
    bool is_kept = dice_below(dice, 5);
    bool is_done = run_sql(connection, calls->str) && run_sql(connection, rows->str) &&
                   run_sql(connection, is_kept ? "COMMIT" : "ROLLBACK");
    *(is_kept ? &commits : &rollbacks) += is_done;
    return is_done;
}

static void ignore_notice(G_GNUC_UNUSED void *context, G_GNUC_UNUSED const char *message)
{
}

static void *run_client(void *seed)
{
    struct dice dice = dice_seeded(GPOINTER_TO_SIZE(seed));
    while (!is_closing) {
        PGconn *connection = PQconnectdb(shop_conninfo);
        PQsetNoticeProcessor(connection, ignore_notice, NULL);
        while (!is_closing && run_transaction(connection, &dice))
            continue;
        PQfinish(connection);
        g_usleep(RETRY_US);
    }
    return NULL;
}

static void await_commits(long count)
{
    int64_t deadline_us = steady_now_us() + PATIENCE_US;
    for (long end = commits + count; commits < end; g_usleep(500))
        require(steady_now_us() < deadline_us, "the application is held up");
}

static void finish_errands(void)
{
    size_t count = 0;
    do {
        json_t *jobs = json_object_get(wire_json(worker, "TAKE errands count=100"), "jobs");
        g_autoptr(GString) receipts = g_string_new("");
        count = json_array_size(jobs);
        for (size_t at = 0; at < count; at++) {
            const char *name = member_string(json_array_get(jobs, at), "payload");
            require(g_hash_table_add(finished, g_strdup(name)), "%s came back", name);
            g_string_append_printf(receipts, " %s",
                                   member_string(json_array_get(jobs, at), "receipt"));
        }
        if (count)
            work("OK", "ACK%s", receipts->str);
    } while (count == 100);
}

static void kill_relay(int which)
{
    struct outcome outcome = child_finish(&relays[which], SIGKILL);
    require(outcome.status == 128 + SIGKILL, "a relay had ended: %.2000s", outcome.err);
    outcome_deinit(&outcome);
}

static void start_relay(int which)
{
    relays[which] = outbox_start(relay_conninfos[which], NULL);
    g_free(child_await(&relays[which], relays[which].err_path, "*: relaying\n*"));
}

/* Jobs end while their rows may still be in the outbox. */
static void kill_relays(struct dice *dice, int first, int end)
{
    for (int which = first; which < end; which++)
        kill_relay(which);
    await_commits(dice_below(dice, 20));
    finish_errands();
    for (int which = first; which < end; which++)
        start_relay(which);
}

static void kill_something(struct dice *dice, int round)
{
    int relay = (int)dice_below(dice, RELAYS);
    if (round % 4 == 0) {
        kill_relays(dice, 0, RELAYS);
    } else if (round % 4 == 1) {
        /* It wakes with a batch that the other has long sent. */
        kill(relays[relay].pid, SIGSTOP);
        kill_relays(dice, !relay, !relay + 1);
        await_commits(20);
        finish_errands();
        kill(relays[relay].pid, SIGCONT);
    } else if (round % 4 == 2) {
        scene_restart(CRASH);
    } else {
        postgres_crash(&database);
        finish_errands();
        postgres_recover(&database);
    }
}

static void check_jobs(void)
{
    PGconn *connection = PQconnectdb(database.conninfo);
    PGresult *timers =
        PQexec(connection, "SELECT id, due * 1000, payload FROM timer WHERE due IS NOT NULL");
    for (int row = 0; row < PQntuples(timers); row++) {
        g_autofree char *job =
            g_strdup_printf("OK {*\"due_ms\":%s,*\"payload\":\"%s\"}", PQgetvalue(timers, row, 1),
                            PQgetvalue(timers, row, 2));
        ask(job, "GET timers %s", PQgetvalue(timers, row, 0));
    }
    ck_assert_int_gt(PQntuples(timers), 0);
    ck_assert_int_eq(member_number(wire_json(producer, "STATS timers"), "waiting"),
                     PQntuples(timers));
    finish_errands();
    PGresult *errands = PQexec(connection, "SELECT name FROM errand");
    for (int row = 0; row < PQntuples(errands); row++)
        require(g_hash_table_contains(finished, PQgetvalue(errands, row, 0)), "%s is lost",
                PQgetvalue(errands, row, 0));
    ck_assert_int_eq(g_hash_table_size(finished), PQntuples(errands));
    ck_assert_int_ge(PQntuples(errands), commits);
    ck_assert_str_eq(postgres_ask(&database, "SELECT count(*) FROM delayq.outbox_refused"), "0");
    PQclear(timers);
    PQclear(errands);
    PQfinish(connection);
}

static const char *through(int port, const char *role)
{
    g_autofree char *settings = g_strdup_printf("port=%d user=%s", port, role);
    return postgres_conninfo_with(&database, settings);
}

void run_kills(int count, int port)
{
    struct dice dice = dice_seeded(0);
    GThread *clients[CLIENTS];
    finished = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    shop_conninfo = through(port, "shop");
    relay_conninfos[0] = conninfo_of("relay");
    relay_conninfos[1] = through(port, "relay");
    sql_ask(shop_conninfo, tables);
    for (int which = 0; which < RELAYS; which++)
        start_relay(which);
    for (size_t at = 0; at < CLIENTS; at++)
        clients[at] = g_thread_new("client", run_client, GSIZE_TO_POINTER(at + 1));
    for (int round = 0; round < count; round++) {
        await_commits(20 + dice_below(&dice, 100));
        kill_something(&dice, round);
    }
    is_closing = true;
    for (size_t at = 0; at < CLIENTS; at++)
        g_thread_join(clients[at]);
    await_relayed();
    for (int which = 0; which < RELAYS; which++)
        outbox_stop(&relays[which]);
    check_jobs();
    g_print("%d kills, %ld commits and %ld rollbacks\n", count, (long)commits, (long)rollbacks);
    g_hash_table_unref(finished);
}
