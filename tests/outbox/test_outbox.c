/* The outbox on a real PostgreSQL. The cases share one, which takes a while to make. */

#include "protocol/commands.h"
#include "tests/outbox/shop.h"
#include "tests/support/scratch.h"

#define LATER "'2099-01-01Z'"
#define REPLACE(id, payload)                                                                       \
    "SELECT delayq.put('q', '" id "', " LATER ", '" payload "', '{\"if-exists\":\"replace\"}');"
#define SERIES_UNTIL_2098                                                                          \
    "'{\"every\":\"1h\",\"until\":\"2098-01-01T00:00:00Z\",\"if-exists\":\"update\"}'"

static void run(PGconn *connection, const char *sql)
{
    PGresult *result = PQexec(connection, sql);
    require(PQresultStatus(result) != PGRES_FATAL_ERROR, "%s: %s", sql, PQerrorMessage(connection));
    PQclear(result);
}

static void commit(const char *sql)
{
    sql_ask(conninfo_of("shop"), sql);
}

static void expect_error(PGconn *connection, const char *pattern, const char *sql)
{
    PGresult *result = PQexec(connection, sql);
    require_match(PQresultErrorMessage(result), pattern);
    PQclear(result);
}

static void relay_all(void)
{
    struct child relay = outbox_start(conninfo_of("relay"), NULL);
    await_relayed();
    outbox_stop(&relay);
}

static void bad_calls_fail_at_once(PGconn *shop)
{
    static const char *const cases[][2] = {
        {"*queue name*", "cancel('a b', 'a')"},
        {"*queue name*", "cancel('a*', 'a')"},
        {"*queue name*", "cancel(repeat('é', 101), 'a')"},
        {"*an id*", "cancel('q', E'a\\nPURGE q')"},
        {"*an id*", "cancel('q', NULL)"},
        {"*due time*", "move('q', 'a', 'infinity')"},
        {"*due time*", "put('q', 'a', NULL, 'x')"},
        {"*payload is NULL*", "put('q', 'a', now(), NULL)"},
        {"*at most 1048576 bytes*", "put('q', 'a', now(), repeat('x', 1048577))"},
        {"*no option 'serial'*", "put('q', 'a', now(), 'x', '{\"serial\":\"s:1\"}')"},
        {"*URL is at most*",
         "put('q', 'a', now(), 'x', jsonb_build_object('url', repeat('x', 2049)))"},
        {"*32 headers*",
         "put('q', 'a', now(), 'x', jsonb_build_object('header', repeat('x', 4097)))"},
        {"*on one line*", "put('q', 'a', now(), 'x', '{\"type\":\"a\\nPURGE q\"}')"},
        {"*an object*", "put('q', 'a', now(), 'x', '[1]')"},
        {"*an object*", "put('q', 'a', now(), 'x', '{\"headers\":{\"X\":[]}}')"},
    };
    for (size_t at = 0; at < G_N_ELEMENTS(cases); at++) {
        g_autofree char *sql = g_strconcat("SELECT delayq.", cases[at][1], NULL);
        expect_error(shop, cases[at][0], sql);
    }
    expect_error(shop, "*permission denied*", "SELECT FROM delayq.outbox_change");
    ck_assert_str_eq(postgres_ask(&database,
                                  "SELECT bool_or(has_function_privilege('public', oid, 'EXECUTE'))"
                                  "FROM pg_proc WHERE pronamespace = 'delayq'::regnamespace"),
                     "f");
}

static void every_option_of_put_is_known(PGconn *shop)
{
    uint64_t own = OPTION_BIT(OPTION_ID) | OPTION_BIT(OPTION_BYTES) | OPTION_BIT(OPTION_SERIAL);
    for (enum option_name option = 0; option < OPTION_COUNT; option++) {
        g_autofree char *sql =
            g_strdup_printf("BEGIN; SELECT delayq.put('q', 'a', now(), '', '{\"%s\":1}'); ROLLBACK",
                            option_specs[option].name.data);
        if (command_specs[VERB_PUT].options & ~own & OPTION_BIT(option))
            run(shop, sql);
    }
}

static void payloads_and_options_stay_data(void)
{
    commit("SELECT delayq.put('q', 'text', " LATER ", E'é\\r\\nPURGE q\\r\\n');"
           "SELECT delayq.put('q', 'json', " LATER ", '{\"a\":1}'::jsonb);"
           "SELECT delayq.put('q', 'verbatim', " LATER ", '{\"a\":1}'::json);"
           "SELECT delayq.put('q', 'bytes', " LATER ", '\\x00ff'::bytea);"
           "SELECT delayq.put('q', '\"id=', " LATER ", '', '{\"attempts\":3,\"group\":null,"
           "  \"headers\":{\"X-A\":\"1\\\" url=\\\"x\"}}');"
           "SELECT delayq.move('q', '\"id=', '2098-01-01 00:00:00.000001Z')");
    relay_all();
    ask("*\"due_ms\":4070908800000,*\"payload\":\"é\\r\\nPURGE q\\r\\n\"}", "GET q text");
    ask("*\"payload\":\"{\\\"a\\\": 1}\"}", "GET q json");
    ask("*\"payload_base64\":\"AP8=\"}", "GET q bytes");
    ask("*2098-01-01T00:00:00.000001Z*\"max_attempts\":3,\"headers\":{\"X-A\":\"1\\\" "
        "url=\\\"x\"},*",
        "GET q \"id=");
    ask("*\"payload\":\"{\\\"a\\\":1}\"}", "GET q verbatim");
    ask("OK 5", "PURGE q");
}

static void the_last_commit_wins(PGconn *first)
{
    run(first, "BEGIN;" REPLACE("plain", "last"));
    commit(REPLACE("plain", "earlier"));
    run(first, "COMMIT");

    run(first, "BEGIN; SET CONSTRAINTS ALL IMMEDIATE;" REPLACE("checked", "last"));
    run(first, "SET CONSTRAINTS ALL IMMEDIATE");
    commit(REPLACE("checked", "earlier"));
    run(first, "COMMIT");

    /* A COMMIT that waits, in a deferred check, for another transaction. */
    PGconn *second = PQconnectdb(conninfo_of("shop"));
    run(first, "CREATE TABLE once (n int UNIQUE DEFERRABLE INITIALLY DEFERRED)");
    run(second, "BEGIN; INSERT INTO once VALUES (1)");
    PQsendQuery(first, REPLACE("blocked", "last") "INSERT INTO once VALUES (1)");
    postgres_await(&database, "SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted)");
    run(second, REPLACE("blocked", "earlier") "DELETE FROM once; COMMIT");
    PQfinish(second);
    run(first, "SELECT");

    /* More than a batch. */
    commit("SELECT delayq.put('big', n::text, now(), '') FROM generate_series(1, 5001) AS n;"
           "SELECT delayq.cancel('big', '1')");
    relay_all();
    for (const char *const *id = STRINGS("plain", "checked", "blocked"); *id; id++)
        ask("*\"payload\":\"last\"}", "GET q %s", *id);
    ask("OK 5000", "PURGE big");
    ask("OK 3", "PURGE q");
}

static void expect_wait(struct child *relay, const char *cause, const char *status)
{
    g_free(child_await(relay, relay->err_path, cause));
    ck_assert_str_eq(
        postgres_ask(&database,
                     "SELECT string_agg(concat_ws(' ', queue, backlog,"
                     "  refused, age > '0'), ', ' ORDER BY queue) FROM delayq.outbox_status"),
        status);
}

/* Such a refusal may be due to the job as it was before an earlier change. */
static void ended_series_are_set_aside_together(void)
{
    ask("OK *", "PUT q id=old every=1h 2099-01-01T00:00:00Z x");
    commit("SELECT delayq.put('q', n::text, " LATER ", 'x', " SERIES_UNTIL_2098 ")"
           "  FROM generate_series(1, 3) AS n;"
           "SELECT delayq.cancel('q', 'old');"
           "SELECT delayq.put('q', 'old', '2097-01-01Z', 'new', " SERIES_UNTIL_2098 ")");
    struct child relay = outbox_start(conninfo_of("relay"), NULL);
    await_relayed();
    g_free(child_await(&relay, relay.err_path, "*set 3 aside*"));
    outbox_stop(&relay);
    ask("*\"payload\":\"new\"}", "GET q old");
    ask("OK 1", "PURGE q");
    postgres_ask(&database, "DELETE FROM delayq.outbox_refused");
}

static void names_are_judged_as_utf8_in_any_encoding(void)
{
    postgres_ask(&database,
                 "CREATE DATABASE bytes ENCODING SQL_ASCII TEMPLATE template0 OWNER relay");
    g_autofree char *conninfo = g_strconcat(conninfo_of("relay"), " dbname=bytes", NULL);
    outbox_install(conninfo, "Installed *");
    PGconn *connection = PQconnectdb(conninfo);
    run(connection, "SELECT delayq.cancel('订单', 'É€\\302\\205')");
    expect_error(connection, "*an id*", "SELECT delayq.cancel('q', E'a\\xc2\\x85')");
    PQfinish(connection);
}

#define TOKEN(name) "DELAYQ_TOKEN=dq_0123456789abcdef0123456789abcdef" name

static void only_a_changes_own_fault_sets_it_aside(void)
{
    const char *tokens =
        scratch_file("tokens", TEXT("dq_0123456789abcdef0123456789abcdefput put prefix=q\n"
                                    "dq_0123456789abcdef0123456789abcdefread read\n"
                                    "dq_0123456789abcdef0123456789abcdefall all\n"));
    server.arguments = STRINGS("--token-file", tokens, "--max-disk", "64MiB");
    scene_restart(CLEAN_STOP);
    ask("OK", "AUTH dq_0123456789abcdef0123456789abcdefall");
    commit("SELECT delayq.put('q', 'a', now(), 'x', '{\"attempts\":\"many\"}');"
           "SELECT delayq.put('q', 'b', now(), 'x', '{\"url\":\"https://example.com/\"}');"
           "SELECT delayq.put('q', 'c', now(), 'x'); SELECT delayq.put('other', 'd', now(), 'x')");
    for (const char *const *token = STRINGS("DELAYQ_TOKEN=", TOKEN("wrong"), TOKEN("read")); *token;
         token++) {
        struct child relay = outbox_start(conninfo_of("relay"), STRINGS(*token));
        expect_wait(&relay, "*waiting: *token*", "other 1 0 t, q 3 0 t");
        outbox_stop(&relay);
    }
    struct child relay = outbox_start(conninfo_of("relay"), STRINGS(TOKEN("put")));
    await_relayed();
    expect_page("LIST q", "c");
    require_match(postgres_ask(&database, "SELECT string_agg(id || ' ' || error, ', ' ORDER BY id)"
                                          "FROM delayq.outbox_refused"),
                  "a syntax: *many*, b denied: *webhook right*, d denied: *start with q*");
    postgres_ask(&database, "DELETE FROM delayq.outbox_refused");

    g_autofree char *ballast = letters(1000 * 1000, 0);
    while (*ask("*", "PUT ballast 1h %s", ballast) == 'O')
        continue;
    commit(
        "SELECT delayq.put('q', 'e', now(), repeat('x', 1000000)); SELECT delayq.cancel('q', 'c')");
    expect_wait(&relay, "*waiting: full: *", "q 2 0 t");
    expect_page("LIST q", "c");
    ask("OK *", "PURGE ballast");
    await_relayed();
    expect_page("LIST q", "e");
    outbox_stop(&relay);
    server.arguments = NULL;
    scene_restart(CLEAN_STOP);
}

START_TEST(committed_changes_reach_the_daemon)
{
    shop_open();
    PGconn *shop = PQconnectdb(conninfo_of("shop"));
    bad_calls_fail_at_once(shop);
    every_option_of_put_is_known(shop);
    payloads_and_options_stay_data();
    the_last_commit_wins(shop);
    PQfinish(shop);
    ended_series_are_set_aside_together();
    names_are_judged_as_utf8_in_any_encoding();
    only_a_changes_own_fault_sets_it_aside();
    run_kills(4, database.servers[0].port);
    shop_close();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_set_timeout(tests, 180);
    tcase_add_test(tests, committed_changes_reach_the_daemon);
}
