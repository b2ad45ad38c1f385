#include "daemon/cluster/shards/history_table.h"

#include "daemon/folder/segment.h"
#include "daemon/log/log.h"

#include <errno.h>

/* The lock makes a new owner wait for what an old one has under way. It is not on delayq_shard,
 * where it would hold up the journal's commits. */
#define IS_OWNER                                                                                   \
    "EXISTS (SELECT FROM delayq_history WHERE shard = $1 AND number = 0 AND version = $2 FOR "     \
    "SHARE)"

static struct history_table *table_of(struct history_files *files)
{
    return (struct history_table *)files;
}

/* Never one that would pass for damage. */
static int errno_of(struct history_table *table, const PGresult *result, const struct error *err)
{
    if (!result && !table->has_failed && !atomic_load(&table->database->is_closing))
        log_write(LOG_LEVEL_WARNING, "cannot use the history of shard %u: %s", table->shard,
                  err->message);
    table->has_failed = !result;
    return result ? 0 : EAGAIN;
}

static int list_rows(struct history_files *files, struct buffer *numbers)
{
    struct history_table *table = table_of(files);
    struct error err;
    g_autoptr(PGresult) claimed = database_ask(
        table->database, &err,
        "INSERT INTO delayq_history AS h VALUES ($1, 0, $2, '') ON CONFLICT (shard, number)"
        "  DO UPDATE SET version = greatest(h.version, excluded.version)",
        NUMBER(table->shard), NUMBER(table->epoch));
    g_autoptr(PGresult) rows = !claimed ? NULL
                                        : database_ask(table->database, &err,
                                                       "SELECT number FROM delayq_history WHERE "
                                                       "shard = $1 AND number > 0 ORDER BY number",
                                                       NUMBER(table->shard));
    for (int row = 0; row < PQntuples(rows); row++) {
        uint32_t number = (uint32_t)result_number(rows, row, 0);
        buffer_add(numbers, BYTES_OF(number));
    }
    return errno_of(table, rows, &err);
}

static int read_row(struct history_files *files, uint32_t number, size_t offset, char *data,
                    size_t size)
{
    struct history_table *table = table_of(files);
    struct error err;
    g_autoptr(PGresult) row =
        database_ask(table->database, &err,
                     "SELECT substr(bytes, $3::int + 1, $4::int) FROM delayq_history WHERE shard = "
                     "$1 AND number = $2",
                     NUMBER(table->shard), NUMBER(number), NUMBER(offset), NUMBER(size));
    if (row && (!PQntuples(row) || result_bytes(row, 0, 0).size != size))
        return EBADMSG;
    if (row)
        text_put(data, result_bytes(row, 0, 0));
    return errno_of(table, row, &err);
}

/* A statement whose answer was lost may still take effect, and must not undo a later one. */
static int write_row(struct history_files *files, uint32_t number, uint64_t version,
                     struct text bytes)
{
    struct history_table *table = table_of(files);
    struct error err;
    g_autoptr(PGresult) row = database_ask(
        table->database, &err,
        "INSERT INTO delayq_history AS h SELECT $1, $3, $4, $5::bytea WHERE " IS_OWNER
        "  ON CONFLICT (shard, number) DO UPDATE SET version = excluded.version, bytes = "
        "excluded.bytes"
        "  WHERE h.version <= excluded.version RETURNING number",
        NUMBER(table->shard), NUMBER(table->epoch), NUMBER(number), NUMBER(version), BYTES(bytes));
    return row && !PQntuples(row) ? ESTALE : errno_of(table, row, &err);
}

static int remove_row(struct history_files *files, uint32_t number)
{
    struct history_table *table = table_of(files);
    struct error err;
    g_autoptr(PGresult) result =
        database_ask(table->database, &err,
                     "DELETE FROM delayq_history WHERE shard = $1 AND number = $3 AND " IS_OWNER,
                     NUMBER(table->shard), NUMBER(table->epoch), NUMBER(number));
    return errno_of(table, result, &err);
}

struct history_table history_table_of(struct database *database, uint32_t shard)
{
    return (struct history_table){
        {false, list_rows, read_row, write_row, remove_row}, database, .shard = shard};
}
