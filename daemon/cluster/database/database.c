#include "daemon/cluster/database/database.h"

#include "daemon/log/log.h"
#include "daemon/machine/machine.h"

#include <assert.h>
#include <endian.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <stdio.h>

#define LOCK_NOT_AVAILABLE "55P03"
#define CHECK_VIOLATION "23514"
#define SYNTAX_OR_ACCESS_CLASS "42"

enum {
    ARGUMENTS_MAX = 8,
    TIMEOUT_US_MIN = 3 * 1000 * 1000,
    CLOSING_CHECK_MS = 100,
    WARNING_INTERVAL_US = 60 * 1000 * 1000,
    BIGINT_OID = 20,
    BINARY = 1,
};

/* A commit that waits for a lost standby keeps its row locks. Without lock_timeout, our retries
 * would queue behind it and use up the server's connections. Scans are off because statements are
 * planned once, when the tables may still be tiny. */
#define SETTINGS                                                                                   \
    "SET synchronous_commit = on; SET default_transaction_isolation = 'read committed';"           \
    "SET statement_timeout = 0; SET lock_timeout = '1s'; SET client_min_messages = warning;"       \
    "SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;"                        \
    "SET plan_cache_mode = force_generic_plan;"                                                    \
    "SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 1; SET tcp_keepalives_count = 5;"

struct database_target database_target_of(const char *conninfo, int64_t lease_us)
{
    return (struct database_target){.conninfo = conninfo,
                                    .timeout_us = MAX(lease_us, TIMEOUT_US_MIN)};
}

void database_init(struct database *database, struct database_target *target)
{
    *database = (struct database){.target = target, .prepared = g_ptr_array_new()};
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

static bool fail(struct database *database, const char *cause, struct error *err)
{
    error_set(err, ERROR_UNAVAILABLE, "%.*s", (int)strcspn(cause, "\n"), cause);
    disconnect(database);
    return false;
}

static int ms_until(int64_t until_us)
{
    return (int)(MAX(0, until_us - machine_read_clocks().uptime_us + US_PER_MS - 1) / US_PER_MS);
}

/* A replaced primary that still runs shows itself only by commits that never end. */
static bool fail_as_stalled(struct database *database, const char *cause, struct error *err)
{
    atomic_store(&database->target->has_stalled, true);
    return fail(database, cause, err);
}

static void fail_with(struct database *database, const PGresult *error, struct error *err)
{
    const char *state = PQresultErrorField(error, PG_DIAG_SQLSTATE);
    if (g_strcmp0(state, LOCK_NOT_AVAILABLE) == 0) {
        fail_as_stalled(
            database,
            "a row stays locked, as when commits wait for a synchronous standby that is down", err);
        return;
    }
    fail(database, PQresultErrorMessage(error), err);
    if (state &&
        (g_str_has_prefix(state, SYNTAX_OR_ACCESS_CLASS) || g_str_equal(state, CHECK_VIOLATION)))
        err->code = ERROR_IO;
}

/* libpq may read only a part of a large TLS record. poll does not show the rest, which is inside
 * OpenSSL. */
static bool has_buffered_input(PGconn *connection)
{
    const SSL *ssl = PQsslStruct(connection, "OpenSSL");
    return ssl && SSL_pending(ssl);
}

static bool await_result(struct database *database, struct error *err)
{
    PGconn *connection = database->connection;
    for (int64_t heard_us = machine_read_clocks().uptime_us;;) {
        int unsent = PQflush(connection);
        if (unsent < 0)
            return fail(database, PQerrorMessage(connection), err);
        if (!unsent && !PQisBusy(connection))
            return true;
        struct pollfd watched = {PQsocket(connection), unsent ? POLLIN | POLLOUT : POLLIN, 0};
        bool is_ready = has_buffered_input(connection) || poll(&watched, 1, CLOSING_CHECK_MS) != 0;
        int64_t now_us = machine_read_clocks().uptime_us;
        if (atomic_load(&database->is_closing))
            return fail(database, "the daemon is stopping", err);
        if (is_ready && !PQconsumeInput(connection))
            return fail(database, PQerrorMessage(connection), err);
        if (is_ready)
            heard_us = now_us;
        else if (!database->has_no_timeout && now_us - heard_us >= database->target->timeout_us)
            return fail_as_stalled(
                database, "no answer came in time, from it or from its synchronous standby", err);
    }
}

/* The last result of what has just been sent. */
static PGresult *finish(struct database *database, bool was_sent, struct error *err)
{
    if (!was_sent) {
        fail(database, PQerrorMessage(database->connection), err);
        return NULL;
    }
    database->skipped_standby = false;
    g_autoptr(PGresult) last = NULL;
    while (await_result(database, err)) {
        PGresult *next = PQgetResult(database->connection);
        if (!next && !database->skipped_standby)
            return g_steal_pointer(&last);
        PQclear(last);
        last = next;
        if (!next) {
            fail(database, "a commit was interrupted while it waited for the synchronous standby",
                 err);
            break;
        }
        if (PQresultStatus(next) == PGRES_FATAL_ERROR) {
            fail_with(database, next, err);
            break;
        }
    }
    return NULL;
}

static bool succeeds(struct database *database, bool was_sent, struct error *err)
{
    g_autoptr(PGresult) result = finish(database, was_sent, err);
    return result != NULL;
}

/* A commit whose wait for the standby is cancelled reports success, with a warning. That has no
 * SQLSTATE of its own and its text is translated, so it is known by where it comes from. */
static void on_warning(void *context, const PGresult *warning)
{
    struct database *database = context;
    int64_t now_us = machine_read_clocks().uptime_us;
    if (g_strcmp0(PQresultErrorField(warning, PG_DIAG_SOURCE_FUNCTION), "SyncRepWaitForLSN") == 0) {
        database->skipped_standby = true;
    } else if (now_us >= database->next_warning_us) {
        database->next_warning_us = now_us + WARNING_INTERVAL_US;
        log_write(LOG_LEVEL_WARNING, "the database warns: %s",
                  PQresultErrorField(warning, PG_DIAG_MESSAGE_PRIMARY));
    }
}

static bool open_connection(struct database *database, unsigned first_host, struct error *err)
{
    disconnect(database);
    database->first_host = first_host;
    PGconn *connection = database->connection =
        conninfo_connect(database->target->conninfo, first_host);
    if (PQstatus(connection) != CONNECTION_OK || PQsetnonblocking(connection, true) != 0)
        return fail(database, PQerrorMessage(connection), err);
    PQsetNoticeReceiver(connection, on_warning, database);
    return true;
}

/* Each promotion starts a higher timeline, with which the names of WAL files begin. 0 if unknown.
 */
static uint64_t ask_timeline(struct database *database, unsigned first_host)
{
    struct error err;
    if (!open_connection(database, first_host, &err))
        return 0;
    g_autoptr(PGresult) row = finish(
        database,
        PQsendQuery(database->connection, "SELECT left(pg_walfile_name(pg_current_wal_lsn()), 8)"),
        &err);
    return row ? g_ascii_strtoull(PQgetvalue(row, 0, 0), NULL, 16) : 0;
}

/* libpq takes the first server that accepts writes, and a replaced primary still does. */
static void find_newest_primary(struct database *database)
{
    struct database_target *target = database->target;
    unsigned count = conninfo_count_hosts(target->conninfo);
    unsigned current = atomic_load(&target->first_host), best = current;
    uint64_t newest = 0;
    for (unsigned step = 0; count > 1 && step < count; step++) {
        uint64_t timeline = ask_timeline(database, (current + step) % count);
        if (timeline > newest) {
            newest = timeline;
            best = (current + step) % count;
        }
    }
    if (best != current && atomic_compare_exchange_strong(&target->first_host, &current, best))
        log_write(LOG_LEVEL_WARNING, "moving to the promoted database server, on timeline %llu",
                  (unsigned long long)newest);
}

/* The outbox's schema is passed over unless the cluster is in it: for a user named delayq it comes
 * first on the default path, and may have been made after the cluster. */
static const char first_schema[] =
    "SELECT quote_ident(coalesce((SELECT name"
    "  FROM unnest(current_schemas(false)) WITH ORDINALITY AS path (name, place)"
    "  WHERE CASE name WHEN 'delayq' THEN to_regclass('delayq.outbox_change') IS NULL"
    "    OR to_regclass('delayq.delayq_cluster') IS NOT NULL ELSE true END"
    "  ORDER BY place LIMIT 1), current_schema()))";

static bool read_schema(struct database *database, struct error *err)
{
    g_autoptr(PGresult) row =
        finish(database, PQsendQuery(database->connection, first_schema), err);
    if (!row)
        return false;
    if (PQgetisnull(row, 0, 0)) {
        disconnect(database);
        return error_set(err, ERROR_IO,
                         "its search_path has no schema that exists and that this user may use");
    }
    g_strlcpy(database->target->schema, PQgetvalue(row, 0, 0), sizeof database->target->schema);
    return true;
}

static bool connect_if_needed(struct database *database, struct error *err)
{
    struct database_target *target = database->target;
    if (atomic_load(&database->is_closing))
        return error_set(err, ERROR_UNAVAILABLE, "the daemon is stopping");
    if (database->connection && database->first_host == atomic_load(&target->first_host))
        return true;
    if (atomic_exchange(&target->has_stalled, false))
        find_newest_primary(database);
    if (!open_connection(database, atomic_load(&target->first_host), err) ||
        (!*target->schema && !read_schema(database, err)))
        return false;
    g_autofree char *settings = g_strconcat(SETTINGS "SET search_path = ", target->schema,
                                            database->listens ? "; LISTEN delayq" : "", NULL);
    return succeeds(database, PQsendQuery(database->connection, settings), err);
}

PGresult *database_run(struct database *database, struct error *err, const char *sql,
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
    if (!connect_if_needed(database, err))
        return NULL;
    PGconn *connection = database->connection;
    if (!g_ptr_array_find(database->prepared, sql, NULL)) {
        if (!succeeds(database, PQsendPrepare(connection, name, sql, (int)count, types), err))
            return NULL;
        g_ptr_array_add(database->prepared, (void *)sql);
    }
    return finish(database,
                  PQsendQueryPrepared(connection, name, (int)count, values, sizes, formats, BINARY),
                  err);
}

bool database_run_script(struct database *database, const char *sql, struct error *err)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&database->turn);
    return connect_if_needed(database, err) &&
           succeeds(database, PQsendQuery(database->connection, sql), err);
}

static bool take_notifications(struct database *database)
{
    bool has_any = false;
    for (PGnotify *next; (next = PQnotifies(database->connection)); has_any = true)
        PQfreemem(next);
    return has_any;
}

void database_await_notification(struct database *database, int fd, int64_t until_us)
{
    if (take_notifications(database))
        return;
    struct pollfd watched[] = {{PQsocket(database->connection), POLLIN, 0}, {fd, POLLIN, 0}};
    bool has_input = has_buffered_input(database->connection);
    poll(watched, G_N_ELEMENTS(watched), has_input ? 0 : ms_until(until_us));
    if ((has_input || watched[0].revents) && !PQconsumeInput(database->connection))
        disconnect(database);
    take_notifications(database);
}

int database_socket(const struct database *database)
{
    return PQsocket(database->connection);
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
