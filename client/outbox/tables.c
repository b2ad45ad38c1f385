#include "client/outbox/tables.h"

#include <inttypes.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGresult, PQclear)

/* Where PostgreSQL's times count from. */
#define YEAR_2000_US (946684800 * US_PER_S)

enum { SCHEMA_VERSION = 1, SILENCE_MS_MAX = 10000 };

const char tables_schema[] =
#include "outbox_schema.inc"
    ;

/* For one transaction only, since a pooler may give the session to the application next. The tables
 * swing between empty and huge faster than their statistics, so plans are pinned to the indexes. */
#define SETTINGS                                                                                   \
    "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL search_path = pg_catalog;"          \
    "SET LOCAL statement_timeout = 0; SET LOCAL jit = off; SET LOCAL enable_seqscan = off;"        \
    "SET LOCAL enable_bitmapscan = off; SET LOCAL enable_hashjoin = off;"                          \
    "SET LOCAL enable_mergejoin = off; SET LOCAL enable_sort = off;"                               \
    "SET LOCAL enable_material = off; SET LOCAL max_parallel_workers_per_gather = 0;"              \
    "SET LOCAL plan_cache_mode = force_generic_plan;"
/* What the daemon has been told must outlast a crash, whatever the role's settings. */
#define DURABLY                                                                                    \
    "SELECT set_config('synchronous_commit', 'on', true)"                                          \
    "  WHERE current_setting('synchronous_commit') IN ('off', 'local');"

/* Takes the result, and gives it back if it is a success. */
static PGresult *checked(PGconn *database, PGresult *result, struct error *err)
{
    if (PQresultStatus(result) == PGRES_COMMAND_OK || PQresultStatus(result) == PGRES_TUPLES_OK)
        return result;
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *cause =
        PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY) ?: PQerrorMessage(database);
    /* Class 42 is for a missing right or object. */
    error_set(err, state && g_str_has_prefix(state, "42") ? ERROR_DENIED : ERROR_UNAVAILABLE,
              "database: %.*s", (int)strcspn(cause, "\n"), cause);
    PQclear(result);
    return NULL;
}

/* Statements that share a transaction. Gives the result of the last. */
G_GNUC_PRINTF(3, 4)
static PGresult *ask(PGconn *database, struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sql = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return checked(database, PQexec(database, sql), err);
}

static bool succeeded(PGresult *result)
{
    bool is_success = result != NULL;
    PQclear(result);
    return is_success;
}

static int64_t number_at(const PGresult *result, int row, int column)
{
    int64_t number = 0;
    if (PQgetlength(result, row, column) == sizeof number)
        memcpy(&number, PQgetvalue(result, row, column), sizeof number);
    return GINT64_FROM_BE(number);
}

/* Takes the result, which is text. */
static bool take_number(PGresult *result, int64_t *number)
{
    if (result)
        *number = g_ascii_strtoll(PQgetvalue(result, 0, 0), NULL, 10);
    return succeeded(result);
}

/* As an SQL expression. The caller frees it. */
static char *array_of(PGconn *database, const char *const *items)
{
    GString *array = g_string_new("ARRAY[");
    for (const char *const *item = items; *item; item++) {
        char *literal = PQescapeLiteral(database, *item, strlen(*item));
        g_string_append_printf(array, "%s%s", item == items ? "" : ",", literal ?: "''");
        PQfreemem(literal);
    }
    return g_string_free(g_string_append(array, "]::text[]"), false);
}

static void ignore_notice(G_GNUC_UNUSED void *context, G_GNUC_UNUSED const char *message)
{
}

PGconn *tables_connect(const char *conninfo, struct error *err)
{
    g_autoptr(PGconn) database = conninfo_connect(conninfo, 0);
    if (PQstatus(database) != CONNECTION_OK) {
        if (!conninfo_is_rejected(conninfo, err))
            checked(database, NULL, err);
        return NULL;
    }
    /* Keepalives do not cover a server that vanishes just before a query. */
    setsockopt(PQsocket(database), IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){SILENCE_MS_MAX},
               sizeof(int));
    PQsetNoticeProcessor(database, ignore_notice, NULL);
    if (PQsetClientEncoding(database, "UTF8") == 0)
        return g_steal_pointer(&database);
    checked(database, NULL, err);
    return NULL;
}

/* False for another version. */
static bool find_schema(PGconn *database, bool *is_there, struct error *err)
{
    int64_t count = 0, version = SCHEMA_VERSION;
    if (!take_number(ask(database, err, "SELECT count(to_regproc('delayq.outbox_version'))"),
                     &count) ||
        (count && !take_number(ask(database, err, "SELECT delayq.outbox_version()"), &version)))
        return false;
    *is_there = count;
    return version == SCHEMA_VERSION ||
           error_set(err, ERROR_UNKNOWN,
                     "the outbox is in version %" PRId64 ", and this release knows only version %d",
                     version, SCHEMA_VERSION);
}

bool tables_install(PGconn *database, bool *was_there, struct error *err)
{
    return succeeded(ask(database, err,
                         "BEGIN ISOLATION LEVEL READ COMMITTED;"
                         "SELECT pg_advisory_xact_lock(hashtext('delayq-outbox'))")) &&
           find_schema(database, was_there, err) &&
           succeeded(ask(database, err, "%sCOMMIT", *was_there ? "" : tables_schema));
}

bool tables_check(PGconn *database, struct error *err)
{
    bool is_there = false;
    return find_schema(database, &is_there, err) &&
           (is_there || error_set(err, ERROR_UNKNOWN,
                                  "this database has no outbox; run delayq-outbox --install"));
}

bool tables_begin_numbering(PGconn *database, struct error *err)
{
    g_autofree char *sql = g_strdup_printf(SETTINGS DURABLY "SELECT delayq.outbox_number(%d, %d)",
                                           BATCH_ROWS_MAX, BATCH_BYTES_ENOUGH);
    return PQsendQuery(database, sql) || checked(database, NULL, err);
}

bool tables_end_numbering(PGconn *database, int64_t *last_number, struct error *err)
{
    PGresult *last = NULL;
    for (PGresult *result; (result = PQgetResult(database)); last = result)
        PQclear(last);
    return take_number(checked(database, last, err), last_number);
}

bool tables_read(PGconn *database, int64_t after, const char *const *skipped, struct batch *batch,
                 struct error *err)
{
    enum { NUMBER, DUE, VERB, QUEUE, ID, OPTIONS, PAYLOAD, SOURCE };
    g_autofree char *queues = array_of(database, skipped);
    PGresult *rows = batch->result = ask(
        database, err,
        SETTINGS
        "DECLARE batch BINARY NO SCROLL CURSOR FOR SELECT number, due, verb, queue, id,"
        "  CASE WHEN options IS NOT NULL THEN (SELECT string_agg(name || '=' || value, E'\\n')"
        "    FROM delayq.outbox_options(options)) END,"
        "  payload, (SELECT name FROM delayq.outbox_source) "
        "FROM (SELECT *, sum(octet_length(payload)) OVER (ORDER BY number ROWS UNBOUNDED PRECEDING)"
        "      - coalesce(octet_length(payload), 0) AS before"
        "    FROM delayq.outbox_numbered WHERE number > %" PRId64 " AND queue <> ALL (%s)"
        "    ORDER BY number LIMIT %d) AS changes "
        "WHERE coalesce(before, 0) < %d ORDER BY number; FETCH ALL FROM batch",
        after, queues, BATCH_ROWS_MAX, BATCH_BYTES_ENOUGH);
    if (!rows)
        return false;
    size_t bytes = 0;
    batch->count = (size_t)PQntuples(rows);
    for (int row = 0; row < PQntuples(rows); row++) {
        batch->source = PQgetvalue(rows, row, SOURCE);
        batch->changes[row] = (struct change){
            .number = number_at(rows, row, NUMBER),
            .due_us = number_at(rows, row, DUE) + YEAR_2000_US,
            .has_due = !PQgetisnull(rows, row, DUE),
            .verb = PQgetvalue(rows, row, VERB),
            .queue = PQgetvalue(rows, row, QUEUE),
            .id = PQgetisnull(rows, row, ID) ? NULL : PQgetvalue(rows, row, ID),
            .options = PQgetvalue(rows, row, OPTIONS),
            .payload = {PQgetvalue(rows, row, PAYLOAD), (size_t)PQgetlength(rows, row, PAYLOAD)},
        };
        bytes += batch->changes[row].payload.size;
    }
    batch->is_full = batch->count == BATCH_ROWS_MAX || bytes >= BATCH_BYTES_ENOUGH;
    return true;
}

static void list_add(GString *list, int64_t number)
{
    g_string_append_printf(list, "%s%" PRId64, list->len ? "," : "", number);
}

/* It does not wait for the disk: rows that a crash brings back are skipped as repeats. */
bool tables_delete(PGconn *database, const GArray *numbers, struct error *err)
{
    g_autoptr(GString) firsts = g_string_new(""), lasts = g_string_new("");
    const int64_t *all = (const int64_t *)numbers->data;
    for (guint at = 0; at < numbers->len; at++) {
        if (!at || all[at - 1] + 1 != all[at])
            list_add(firsts, all[at]);
        if (at + 1 == numbers->len || all[at] + 1 != all[at + 1])
            list_add(lasts, all[at]);
    }
    return !numbers->len ||
           succeeded(ask(database, err,
                         SETTINGS
                         "SET LOCAL synchronous_commit = off;"
                         "DELETE FROM delayq.outbox_numbered"
                         "  USING unnest('{%s}'::bigint[], '{%s}'::bigint[]) AS run (first, last)"
                         "  WHERE number BETWEEN first AND last",
                         firsts->str, lasts->str));
}

bool tables_set_aside(PGconn *database, const GArray *numbers, const char *const *errors,
                      struct error *err)
{
    g_autoptr(GString) list = g_string_new("");
    for (guint at = 0; at < numbers->len; at++)
        list_add(list, g_array_index(numbers, int64_t, at));
    g_autofree char *texts = array_of(database, errors);
    return !numbers->len ||
           succeeded(ask(database, err,
                         SETTINGS DURABLY
                         "WITH removed AS (DELETE FROM delayq.outbox_numbered AS change"
                         "  USING unnest('{%s}'::bigint[], %s) AS refusal (number, error)"
                         "  WHERE change.number = refusal.number RETURNING change.*, now(), error)"
                         "INSERT INTO delayq.outbox_refused SELECT * FROM removed",
                         list->str, texts));
}

bool tables_index_bytes(PGconn *database, int64_t *bytes, struct error *err)
{
    return take_number(ask(database, err,
                           "SELECT pg_indexes_size('delayq.outbox_change')"
                           "  + pg_indexes_size('delayq.outbox_commit')"
                           "  + pg_indexes_size('delayq.outbox_numbered')"),
                       bytes);
}

bool tables_vacuum(PGconn *database, struct error *err)
{
    return succeeded(ask(database, err,
                         "VACUUM (SKIP_LOCKED, INDEX_CLEANUP ON) delayq.outbox_change,"
                         "  delayq.outbox_commit, delayq.outbox_numbered, delayq.outbox_source"));
}
