#include "daemon/cluster/database/schema.h"

#include "daemon/folder/folder.h"
#include "daemon/log/log.h"

#include <sodium.h>

/* It covers the tables, the way that queues map to shards, and the frames between nodes. */
enum { SCHEMA_VERSION = 1 };

#define HOT_ROWS                                                                                   \
    "WITH (fillfactor = 10, autovacuum_vacuum_scale_factor = 0, vacuum_truncate = false)"

/* The batches' index is made with the table, as CREATE INDEX would lock out the running nodes. */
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
    "DO $$ BEGIN IF to_regclass('delayq_log') IS NULL THEN"
    "  CREATE TABLE delayq_log ("
    "    shard bigint, segment bigint, number bigint, stamp bigint NOT NULL, batch bytea NOT NULL,"
    "    PRIMARY KEY (shard, segment, number))"
    "    WITH (autovacuum_vacuum_scale_factor = 0.02, vacuum_truncate = false);"
    "  ALTER TABLE delayq_log ALTER batch SET STORAGE EXTERNAL;"
    "END IF; END $$";

bool schema_create(struct database *database, int64_t shard_count, const char *webhook_secrets,
                   struct refusal *refusal)
{
    if (!database_run_script(database, tables, refusal))
        return false;
    char secret[crypto_kdf_KEYBYTES];
    randombytes_buf(secret, sizeof secret);
    struct text secret_bytes = {secret, sizeof secret};
    g_autoptr(PGresult) result = database_ask(
        database, refusal,
        "WITH made AS (INSERT INTO delayq_cluster"
        "  (version, journal_format, shards, secret, webhook_secrets)"
        "  SELECT $1, $2, $3, $4, $5 WHERE NOT EXISTS (SELECT FROM delayq_cluster)"
        "  ON CONFLICT DO NOTHING RETURNING shards)"
        "INSERT INTO delayq_shard (shard) SELECT generate_series(0, shards - 1) FROM made",
        NUMBER(SCHEMA_VERSION), NUMBER(FORMAT_VERSION), NUMBER(shard_count), BYTES(secret_bytes),
        BYTES(text_of(webhook_secrets)));
    return result != NULL;
}

static void derive(void *key, size_t size, uint64_t purpose, struct text secret)
{
    uint8_t whole[crypto_kdf_BYTES_MAX];
    crypto_kdf_derive_from_key(whole, sizeof whole, purpose, "delayq 1",
                               (const uint8_t *)secret.data);
    memcpy(key, whole, size);
}

bool schema_read_config(struct database *database, struct cluster_config *config,
                        struct refusal *refusal)
{
    enum { VERSION, FORMAT, SHARDS, SECRET, WEBHOOK_SECRETS };
    g_autoptr(PGresult) row = database_run(
        database, refusal,
        "SELECT version, journal_format, shards, secret, webhook_secrets FROM delayq_cluster", NULL,
        0);
    if (!row)
        return false;
    if (!PQntuples(row) || result_bytes(row, 0, SECRET).size != crypto_kdf_KEYBYTES)
        return refuse(refusal, ERROR_IO, "the table delayq_cluster is damaged");
    if (result_number(row, 0, VERSION) != SCHEMA_VERSION ||
        result_number(row, 0, FORMAT) != FORMAT_VERSION)
        return refuse(refusal, ERROR_IO,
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

bool schema_inspect_server(struct database *database, char **own_host, struct refusal *refusal)
{
    enum { FSYNC, STANDBYS, CLIENT };
    g_autoptr(PGresult) row = database_run(
        database, refusal,
        "SELECT current_setting('fsync'), current_setting('synchronous_standby_names'),"
        "  coalesce(host(inet_client_addr()), '127.0.0.1')",
        NULL, 0);
    if (!row)
        return false;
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
    *own_host = g_strdup(result_bytes(row, 0, CLIENT).data);
    return true;
}
