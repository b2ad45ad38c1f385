#include "daemon/cluster/database/schema.h"

#include "daemon/folder/folder.h"
#include "daemon/log/log.h"
#include "daemon/machine/machine.h"

#include <sodium.h>

#define HOT_ROWS                                                                                   \
    "WITH (fillfactor = 10, autovacuum_vacuum_scale_factor = 0, vacuum_truncate = false)"

/* Version 1. New tables are made so, and then upgraded like any others. */
static const char tables[] =
    "SET LOCAL lock_timeout = 0;"
    "SELECT pg_advisory_xact_lock(hashtext('delayq'));"
    "CREATE TABLE IF NOT EXISTS delayq_cluster ("
    "  only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),"
    "  version bigint NOT NULL, journal_format bigint NOT NULL, shards bigint NOT NULL,"
    "  secret bytea NOT NULL, webhook_secrets bytea NOT NULL,"
    "  clock_steps_us bigint NOT NULL DEFAULT 0);"
    "CREATE TABLE IF NOT EXISTS delayq_node ("
    "  id bigint PRIMARY KEY, joined timestamptz NOT NULL DEFAULT now(), address text NOT NULL,"
    "  lease_us bigint NOT NULL, beat bigint NOT NULL DEFAULT 0,"
    "  takes_shards boolean NOT NULL, figures json NOT NULL DEFAULT '{}') " HOT_ROWS ";"
    "CREATE TABLE IF NOT EXISTS delayq_shard ("
    "  shard bigint PRIMARY KEY, epoch bigint NOT NULL DEFAULT 0,"
    "  head bigint NOT NULL DEFAULT 0, floor bigint NOT NULL DEFAULT 0,"
    "  owner bigint REFERENCES delayq_node ON DELETE SET NULL, heir bigint) " HOT_ROWS ";"
    "CREATE TABLE IF NOT EXISTS delayq_log ("
    "  shard bigint, segment bigint, number bigint, stamp bigint NOT NULL, batch bytea NOT NULL,"
    "  PRIMARY KEY (shard, segment, number))"
    "  WITH (autovacuum_vacuum_scale_factor = 0.02, vacuum_truncate = false);"
    "ALTER TABLE delayq_log ALTER batch SET STORAGE EXTERNAL";

/* From any earlier version; running it twice does no harm. Adding the column fails unless
 * delayq_node is empty, and from then on no node of another version can join. Truncation by vacuum
 * would lock out commits. The timeout is longer than autovacuum takes to give way. */
static const char upgrade_format[] =
    "SET LOCAL lock_timeout = '2s';"
    "ALTER TABLE delayq_node DROP IF EXISTS version, ADD version bigint NOT NULL"
    "  CONSTRAINT node_is_of_the_release_that_the_tables_are_for CHECK (version = %d),"
    "  SET (toast.vacuum_truncate = false, toast.autovacuum_vacuum_scale_factor = 0);"
    "ALTER TABLE delayq_log"
    "  SET (toast.vacuum_truncate = false, toast.autovacuum_vacuum_scale_factor = 0.02);"
    "CREATE TABLE IF NOT EXISTS delayq_history ("
    "  shard bigint, number bigint, version bigint NOT NULL, bytes bytea NOT NULL,"
    "  PRIMARY KEY (shard, number))"
    "  WITH (vacuum_truncate = false, toast.vacuum_truncate = false);"
    "ALTER TABLE delayq_history ALTER bytes SET STORAGE EXTERNAL;"
    "UPDATE delayq_cluster SET version = %d, journal_format = %d";

static bool insert_first_rows(struct database *database, int64_t shard_count,
                              const char *webhook_secrets, struct error *err)
{
    char secret[crypto_kdf_KEYBYTES];
    randombytes_buf(secret, sizeof secret);
    struct text secret_bytes = {secret, sizeof secret};
    g_autoptr(PGresult) result = database_ask(
        database, err,
        "WITH made AS (INSERT INTO delayq_cluster"
        "  (version, journal_format, shards, secret, webhook_secrets)"
        "  SELECT 1, 1, $1, $2, $3 WHERE NOT EXISTS (SELECT FROM delayq_cluster)"
        "  ON CONFLICT DO NOTHING RETURNING shards)"
        "INSERT INTO delayq_shard (shard) SELECT generate_series(0, shards - 1) FROM made",
        NUMBER(shard_count), BYTES(secret_bytes), BYTES(text_of(webhook_secrets)));
    return result != NULL;
}

/* Release 0.1.0 made no delayq_log if a later schema on the search_path had one, and used that. */
static bool check_tables(struct database *database, bool *has_tables, struct error *err)
{
    enum { OWN_TABLES, OWN_LOGS, WITH_LOG, WITHOUT_LOG };
    g_autoptr(PGresult) row = database_run(
        database, err,
        "SELECT count(*) FILTER (WHERE is_own AND has_cluster),"
        "  count(*) FILTER (WHERE is_own AND has_log),"
        "  string_agg(name, ', ') FILTER (WHERE has_log),"
        "  string_agg(name, ', ') FILTER (WHERE NOT has_log) "
        "FROM (SELECT quote_ident(nspname) AS name, nspname = current_schema() AS is_own,"
        "    bool_or(relname = 'delayq_cluster') AS has_cluster,"
        "    bool_or(relname = 'delayq_log') AS has_log"
        "  FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace"
        "  WHERE relname IN ('delayq_cluster', 'delayq_log') GROUP BY nspname) AS schemas",
        NULL, 0);
    if (!row)
        return false;
    const char *schema = database->target->schema;
    *has_tables = result_number(row, 0, OWN_TABLES);
    if (*has_tables && !result_number(row, 0, OWN_LOGS))
        return error_set(
            err, ERROR_IO,
            "the cluster in schema %s has no delayq_log of its own, and may have stored "
            "its jobs in another's (schemas with one: %s); see \"Two clusters in one "
            "log\" in docs/cluster.md",
            schema, PQgetisnull(row, 0, WITH_LOG) ? "none" : PQgetvalue(row, 0, WITH_LOG));
    if (*has_tables && !PQgetisnull(row, 0, WITHOUT_LOG))
        log_write(LOG_LEVEL_WARNING,
                  "the cluster in schema %s has no delayq_log of its own, and may write into this "
                  "one's, in %s; see \"Two clusters in one log\" in docs/cluster.md",
                  PQgetvalue(row, 0, WITHOUT_LOG), schema);
    return true;
}

bool schema_create(struct database *database, int64_t shard_count, const char *webhook_secrets,
                   struct error *err)
{
    bool has_tables = false;
    if (!check_tables(database, &has_tables, err))
        return false;
    if (!has_tables) {
        if (!database_run_script(database, tables, err))
            return false;
        log_write(LOG_LEVEL_INFO, "made the tables of a new cluster in schema %s",
                  database->target->schema);
    }
    return insert_first_rows(database, shard_count, webhook_secrets, err);
}

bool schema_upgrade(struct database *database, struct old_nodes *seen, struct error *err)
{
    enum { BEATS, LEASE, ADDRESSES };
    g_autoptr(PGresult) row = database_ask(
        database, err,
        "SELECT n.* FROM delayq_cluster c, (SELECT coalesce(sum(id + beat), 0)::bigint,"
        "  coalesce(max(lease_us), 0), string_agg(address, ', ') FROM delayq_node) AS n "
        "WHERE c.version <= $1 AND journal_format <= $2 AND (c.version, journal_format) <> ($1, "
        "$2)",
        NUMBER(SCHEMA_VERSION), NUMBER(FORMAT_VERSION));
    if (!row || !PQntuples(row))
        return row != NULL;
    int64_t now_us = machine_read_clocks().uptime_us;
    if (result_number(row, 0, BEATS) != seen->beats)
        *seen = (struct old_nodes){result_number(row, 0, BEATS), now_us};
    if (now_us - seen->since_us < result_number(row, 0, LEASE))
        return error_set(
            err, ERROR_UNAVAILABLE,
            "its tables are upgraded once every node of the earlier release has stopped: "
            "%s",
            PQgetvalue(row, 0, ADDRESSES));
    g_autoptr(PGresult) evicted =
        database_ask(database, err,
                     "DELETE FROM delayq_node WHERE (SELECT sum(id + beat) FROM delayq_node) = $1",
                     NUMBER(seen->beats));
    g_autofree char *upgrade =
        g_strdup_printf(upgrade_format, SCHEMA_VERSION, SCHEMA_VERSION, FORMAT_VERSION);
    if (!evicted || !database_run_script(database, upgrade, err))
        return false;
    log_write(LOG_LEVEL_INFO, "the tables are now in version %d.%d, which earlier releases refuse",
              SCHEMA_VERSION, FORMAT_VERSION);
    return true;
}

static void derive(void *key, size_t size, uint64_t purpose, struct text secret)
{
    uint8_t whole[crypto_kdf_BYTES_MAX];
    crypto_kdf_derive_from_key(whole, sizeof whole, purpose, "delayq 1",
                               (const uint8_t *)secret.data);
    memcpy(key, whole, size);
}

bool schema_read_config(struct database *database, struct cluster_config *config, struct error *err)
{
    enum { VERSION, FORMAT, SHARDS, SECRET, WEBHOOK_SECRETS };
    g_autoptr(PGresult) row = database_run(
        database, err,
        "SELECT version, journal_format, shards, secret, webhook_secrets FROM delayq_cluster", NULL,
        0);
    if (!row)
        return false;
    if (!PQntuples(row) || result_bytes(row, 0, SECRET).size != crypto_kdf_KEYBYTES)
        return error_set(err, ERROR_IO, "the table delayq_cluster is damaged");
    if (result_number(row, 0, VERSION) != SCHEMA_VERSION ||
        result_number(row, 0, FORMAT) != FORMAT_VERSION)
        return error_set(err, ERROR_IO,
                         "its tables are in version %lld.%lld, and this release knows only version "
                         "%d.%d; run the release that made them, or a later one",
                         (long long)result_number(row, 0, VERSION),
                         (long long)result_number(row, 0, FORMAT), SCHEMA_VERSION, FORMAT_VERSION);

    struct text secret = result_bytes(row, 0, SECRET);
    config->shard_count = (uint32_t)result_number(row, 0, SHARDS);
    derive(config->link_key, sizeof config->link_key, 1, secret);
    derive(config->digest_key, sizeof config->digest_key, 2, secret);
    derive(config->clock_id, sizeof config->clock_id, 3, secret);
    derive(&config->salt, sizeof config->salt, 4, secret);
    g_strlcpy(config->webhook_secrets, result_bytes(row, 0, WEBHOOK_SECRETS).data,
              sizeof config->webhook_secrets);
    return true;
}

void schema_log_durability(struct database *database)
{
    enum { FSYNC, STANDBYS };
    struct error err;
    g_autoptr(PGresult) row = database_run(
        database, &err,
        "SELECT current_setting('fsync'), current_setting('synchronous_standby_names')", NULL, 0);
    if (!row) {
        log_write(LOG_LEVEL_WARNING, "cannot read the database's settings: %s", err.message);
        return;
    }
    if (!text_equal(result_bytes(row, 0, FSYNC), TEXT("on")))
        log_write(LOG_LEVEL_WARNING, "the database runs with fsync=off: a power cut there can lose "
                                     "jobs that were answered; set fsync=on");
    if (result_bytes(row, 0, STANDBYS).size)
        log_write(LOG_LEVEL_INFO, "the database has a synchronous standby: answered jobs survive "
                                  "the loss of any node, and of the primary");
    else
        log_write(LOG_LEVEL_WARNING,
                  "the database has no synchronous standby: answered jobs survive the loss of any "
                  "node, but maybe not of the primary; set synchronous_standby_names");
}
