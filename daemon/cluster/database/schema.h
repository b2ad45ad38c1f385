#pragma once

#include "daemon/cluster/database/database.h"
#include "daemon/journal/record.h"
#include "daemon/journal/storage.h"

/* It covers the tables, the way that queues map to shards, and the frames between nodes. The tables
 * hold FORMAT_VERSION beside it, and are upgraded when either is behind. */
enum { SCHEMA_VERSION = 2 };

enum { LINK_KEY_BYTES = 32, WEBHOOK_SECRETS_BYTES_MAX = 16 * 1024 };

/* What was fixed when the cluster's tables were made. */
struct cluster_config {
    uint32_t shard_count;
    uint8_t link_key[LINK_KEY_BYTES];
    uint8_t digest_key[DIGEST_KEY_BYTES];
    uint8_t clock_id[BOOT_ID_BYTES]; /* the cluster's steady clock never starts again */
    uint64_t salt;
    char webhook_secrets[WEBHOOK_SECRETS_BYTES_MAX + 1];
};

/* Make the tables unless they are there. The shards and the secrets count only for new ones. */
bool schema_create(struct database *database, int64_t shard_count, const char *webhook_secrets,
                   struct error *err);

/* What earlier tries at an upgrade saw of the nodes' rows. Zero it to start. */
struct old_nodes {
    int64_t beats, since_us;
};

/* Bring the tables of an earlier release up to date. Its nodes could not read what ours store, so
 * this is ERROR_UNAVAILABLE until they have left, or have been silent for their lease. */
bool schema_upgrade(struct database *database, struct old_nodes *seen, struct error *err);

/* Refuses tables of any other version. */
bool schema_read_config(struct database *database, struct cluster_config *config,
                        struct error *err);

/* Log what the database's settings let it survive. */
void schema_log_durability(struct database *database);
