#include "daemon/cluster/shards/log.h"

#include "daemon/machine/machine.h"

#include <errno.h>

enum { FETCH_ROWS_MAX = 4096, FETCH_BYTES_ENOUGH = SEGMENT_BYTES_MAX };

enum fetch_result shard_fetch(const struct shard_log *log, struct cache *cache, struct error *err)
{
    enum { SEGMENT, BATCH_NUMBER, STAMP, BATCH };
    struct log_place last = cache->last;
    g_autoptr(PGresult) rows = database_ask(
        log->database, err,
        "SELECT segment, number, stamp, CASE WHEN number > $3 THEN batch END FROM ("
        "  SELECT *, sum(length(batch)) OVER (ORDER BY number) - length(batch) AS before FROM ("
        "    SELECT * FROM delayq_log WHERE shard = $1 AND (segment, number) >= ($2, $3)"
        "      AND number <= (SELECT head FROM delayq_shard WHERE shard = $1)"
        "    ORDER BY segment, number LIMIT $4) AS first) AS sized "
        "WHERE before < $5 ORDER BY number",
        NUMBER(log->shard), NUMBER(last.segment), NUMBER(last.number), NUMBER(FETCH_ROWS_MAX),
        NUMBER(FETCH_BYTES_ENOUGH));
    if (!rows)
        return FETCH_FAILED;
    if (last.number && (!PQntuples(rows) || result_number(rows, 0, BATCH_NUMBER) != last.number ||
                        result_number(rows, 0, STAMP) != last.stamp))
        return FETCH_STALE_CACHE;

    for (int row = last.number != 0; row < PQntuples(rows); row++) {
        struct log_place place = {result_number(rows, row, SEGMENT),
                                  result_number(rows, row, BATCH_NUMBER),
                                  result_number(rows, row, STAMP)};
        int error = cache_extend(cache, place, result_bytes(rows, row, BATCH));
        if (error) {
            error_set(err, ERROR_IO, "cannot copy batch %lld of delayq_log to %s: %s",
                      (long long)place.number, cache->folder,
                      error == EBADMSG ? "it is damaged, or the one before it is missing"
                                       : strerror(error));
            return FETCH_FAILED;
        }
    }
    return FETCH_DONE;
}

bool shard_claim(const struct shard_log *log, int64_t node, int64_t epoch, struct claim *claim,
                 struct error *err)
{
    g_autoptr(PGresult) row =
        database_ask(log->database, err,
                     "UPDATE delayq_shard SET epoch = epoch + 1, owner = $2, heir = NULL "
                     "WHERE shard = $1 AND epoch = $3 AND (owner IS NULL OR owner = $2) "
                     "RETURNING epoch, head, floor, " NOTIFY_NODES,
                     NUMBER(log->shard), NUMBER(node), NUMBER(epoch));
    *claim = (struct claim){0};
    if (row && PQntuples(row))
        *claim = (struct claim){node, result_number(row, 0, 0), result_number(row, 0, 1),
                                result_number(row, 0, 2), machine_read_clocks().uptime_us};
    return row != NULL;
}

bool shard_release(const struct shard_log *log, int64_t node, int64_t epoch, struct error *err)
{
    g_autoptr(PGresult) result = database_ask(
        log->database, err,
        "UPDATE delayq_shard SET owner = NULL WHERE shard = $1 AND owner = $2 AND epoch = $3 "
        "RETURNING " NOTIFY_NODES,
        NUMBER(log->shard), NUMBER(node), NUMBER(epoch));
    return result != NULL;
}

bool shard_set_heir(const struct shard_log *log, int64_t node, bool is_ready, struct error *err)
{
    g_autoptr(PGresult) result =
        database_ask(log->database, err,
                     "UPDATE delayq_shard SET heir = CASE WHEN $3 > 0 THEN $2 END "
                     "WHERE shard = $1 AND ($3 > 0 OR heir = $2) RETURNING " NOTIFY_NODES,
                     NUMBER(log->shard), NUMBER(node), NUMBER(is_ready));
    return result != NULL;
}

/* It needs no fence: the floor is raised only by a fenced append, which holds all that was still
 * alive below it. */
bool shard_trim(const struct shard_log *log, bool *found_one, struct error *err)
{
    g_autoptr(PGresult) result =
        database_ask(log->database, err,
                     "DELETE FROM delayq_log WHERE shard = $1"
                     "  AND segment = (SELECT min(segment) FROM delayq_log WHERE shard = $1)"
                     "  AND segment < (SELECT floor FROM delayq_shard WHERE shard = $1)",
                     NUMBER(log->shard));
    *found_one = result && !g_str_equal(PQcmdTuples(result), "0");
    return result != NULL;
}
