#include "daemon/cluster/database/database.h"

#include "daemon/machine/machine.h"

#include <assert.h>
#include <endian.h>
#include <poll.h>
#include <stdio.h>

#define LOCK_NOT_AVAILABLE "55P03"

enum { ARGUMENTS_MAX = 8, PATIENCE_US_MIN = 3 * 1000 * 1000, BIGINT_OID = 20, BINARY = 1 };

/* The locks that we wait for are held by a commit that waits for a lost standby: giving up keeps
 * our retries from using up the server's connections. Our tables start small and grow fast, which
 * a plan made at the start must not be fooled by. */
#define SETTINGS                                                                                   \
    "SET synchronous_commit = on; SET default_transaction_isolation = 'read committed';"           \
    "SET statement_timeout = 0; SET lock_timeout = '1s'; SET client_min_messages = warning;"       \
    "SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;"                        \
    "SET plan_cache_mode = force_generic_plan;"                                                    \
    "SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 1; SET tcp_keepalives_count = 5;"

/* A password with an unescaped @ or / in a URI ends up in other fields, which errors do quote. */
static bool is_misread(const PQconninfoOption *option)
{
    if (!option->val || !*option->val)
        return false;
    if (g_str_equal(option->keyword, "port"))
        return option->val[strspn(option->val, "0123456789, ")] != '\0';
    if (g_str_equal(option->keyword, "host"))
        return strchr(option->val + 1, '@') != NULL;
    return g_str_equal(option->keyword, "dbname") && strchr(option->val, '@');
}

bool conninfo_check(const char *conninfo, struct refusal *refusal)
{
    PQconninfoOption *options = PQconninfoParse(conninfo, NULL);
    bool is_sound = options != NULL;
    for (const PQconninfoOption *option = options; is_sound && option->keyword; option++)
        is_sound = !is_misread(option);
    PQconninfoFree(options);
    return is_sound ||
           refuse(refusal, ERROR_SYNTAX,
                  "--postgres is not a connection string (it is not shown, as it may hold a "
                  "password); write \"host=HOST dbname=NAME user=USER\" or "
                  "postgresql://USER@HOST/NAME, with any @ or / of a password as %%40 or %%2F");
}

void database_init(struct database *database, const char *conninfo, int64_t lease_us)
{
    *database = (struct database){.conninfo = conninfo,
                                  .timeout_us = MAX(lease_us, PATIENCE_US_MIN),
                                  .prepared = g_ptr_array_new()};
    g_mutex_init(&database->turn);
}

static void disconnect(struct database *database)
{
    g_clear_pointer(&database->connection, PQfinish);
    g_ptr_array_set_size(database->prepared, 0);
}

void database_deinit(struct database *database)
{
    disconnect(database);
    g_ptr_array_unref(database->prepared);
    g_mutex_clear(&database->turn);
}

static bool fail(struct database *database, const char *cause, struct refusal *refusal)
{
    refuse(refusal, ERROR_UNAVAILABLE, "%.*s", (int)strcspn(cause, "\n"), cause);
    disconnect(database);
    return false;
}

static int ms_until(int64_t until_us)
{
    return (int)(MAX(0, until_us - machine_read_clocks().uptime_us + US_PER_MS - 1) / US_PER_MS);
}

static bool await_result(struct database *database, int64_t until_us, struct refusal *refusal)
{
    PGconn *connection = database->connection;
    for (;;) {
        int unsent = PQflush(connection);
        if (unsent < 0)
            return fail(database, PQerrorMessage(connection), refusal);
        if (!unsent && !PQisBusy(connection))
            return true;
        struct pollfd watched = {PQsocket(connection), unsent ? POLLIN | POLLOUT : POLLIN, 0};
        if (poll(&watched, 1, ms_until(until_us)) == 0)
            return fail(database, "no answer came in time, from it or from its synchronous standby",
                        refusal);
        if (!PQconsumeInput(connection))
            return fail(database, PQerrorMessage(connection), refusal);
    }
}

static const char *describe_error(const PGresult *result)
{
    if (g_strcmp0(PQresultErrorField(result, PG_DIAG_SQLSTATE), LOCK_NOT_AVAILABLE) == 0)
        return "a row stays locked, as when commits wait for a synchronous standby that is down";
    return PQresultErrorMessage(result);
}

/* The last result of what has just been sent. Never cancelled: a commit that is interrupted while
 * it waits for the standby reports success, with a warning. */
static PGresult *finish(struct database *database, bool was_sent, struct refusal *refusal)
{
    if (!was_sent) {
        fail(database, PQerrorMessage(database->connection), refusal);
        return NULL;
    }
    database->was_warned = false;
    int64_t until_us = machine_read_clocks().uptime_us + database->timeout_us;
    g_autoptr(PGresult) last = NULL;
    while (await_result(database, until_us, refusal)) {
        PGresult *next = PQgetResult(database->connection);
        if (!next && !database->was_warned)
            return g_steal_pointer(&last);
        PQclear(last);
        last = next;
        if (!next || PQresultStatus(next) == PGRES_FATAL_ERROR) {
            fail(database, next ? describe_error(next) : "a commit came with a warning", refusal);
            break;
        }
    }
    return NULL;
}

static bool succeeds(struct database *database, bool was_sent, struct refusal *refusal)
{
    g_autoptr(PGresult) result = finish(database, was_sent, refusal);
    return result != NULL;
}

static void note_warning(void *database, const char *message)
{
    (void)message;
    ((struct database *)database)->was_warned = true;
}

static bool connect_if_needed(struct database *database, struct refusal *refusal)
{
    if (atomic_load(&database->is_closing))
        return refuse(refusal, ERROR_UNAVAILABLE, "the daemon is stopping");
    if (database->connection)
        return true;
    /* What stands before dbname is a default, and what follows it is not. */
    const char *keys[] = {
        "connect_timeout",           "keepalives_idle", "keepalives_interval",  "keepalives_count",
        "fallback_application_name", "dbname",          "target_session_attrs", NULL};
    const char *values[] = {"2", "5", "1", "5", "delayqd", database->conninfo, "read-write", NULL};
    PGconn *connection = database->connection = PQconnectdbParams(keys, values, true);
    if (PQstatus(connection) != CONNECTION_OK || PQsetnonblocking(connection, true) != 0)
        return fail(database, PQerrorMessage(connection), refusal);
    PQsetNoticeProcessor(connection, note_warning, database);
    return succeeds(
        database, PQsendQuery(connection, database->listens ? SETTINGS "LISTEN delayq" : SETTINGS),
        refusal);
}

PGresult *database_run(struct database *database, struct refusal *refusal, const char *sql,
                       const struct argument *arguments, size_t count)
{
    assert(count <= ARGUMENTS_MAX);
    uint64_t numbers[ARGUMENTS_MAX];
    const char *values[ARGUMENTS_MAX] = {0};
    int sizes[ARGUMENTS_MAX] = {0};
    int formats[ARGUMENTS_MAX] = {0};
    Oid types[ARGUMENTS_MAX] = {0};
    for (size_t at = 0; at < count; at++) {
        bool is_number = arguments[at].kind == ARGUMENT_NUMBER;
        numbers[at] = htobe64((uint64_t)arguments[at].number);
        values[at] = is_number ? (const char *)&numbers[at] : arguments[at].text.data;
        sizes[at] = (int)(is_number ? sizeof numbers[at] : arguments[at].text.size);
        formats[at] = arguments[at].kind != ARGUMENT_STRING;
        types[at] = is_number ? BIGINT_OID : 0;
    }
    char name[32];
    snprintf(name, sizeof name, "%p", (const void *)sql);

    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&database->turn);
    if (!connect_if_needed(database, refusal))
        return NULL;
    PGconn *connection = database->connection;
    if (!g_ptr_array_find(database->prepared, sql, NULL)) {
        if (!succeeds(database, PQsendPrepare(connection, name, sql, (int)count, types), refusal))
            return NULL;
        g_ptr_array_add(database->prepared, (void *)sql);
    }
    return finish(database,
                  PQsendQueryPrepared(connection, name, (int)count, values, sizes, formats, BINARY),
                  refusal);
}

bool database_run_script(struct database *database, const char *sql, struct refusal *refusal)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&database->turn);
    return connect_if_needed(database, refusal) &&
           succeeds(database, PQsendQuery(database->connection, sql), refusal);
}

static bool take_news(struct database *database)
{
    bool has_news = false;
    for (PGnotify *news; (news = PQnotifies(database->connection)); has_news = true)
        PQfreemem(news);
    return has_news;
}

void database_await_notification(struct database *database, int fd, int64_t until_us)
{
    if (take_news(database))
        return;
    struct pollfd watched[] = {{PQsocket(database->connection), POLLIN, 0}, {fd, POLLIN, 0}};
    poll(watched, G_N_ELEMENTS(watched), ms_until(until_us));
    if (watched[0].revents && !PQconsumeInput(database->connection))
        disconnect(database);
    take_news(database);
}

int64_t result_number(const PGresult *result, int row, int column)
{
    uint64_t number = 0;
    assert(PQgetlength(result, row, column) == sizeof number);
    memcpy(&number, PQgetvalue(result, row, column), sizeof number);
    return (int64_t)be64toh(number);
}

struct text result_bytes(const PGresult *result, int row, int column)
{
    return (struct text){PQgetvalue(result, row, column), (size_t)PQgetlength(result, row, column)};
}
