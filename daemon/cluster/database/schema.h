#pragma once

#include "daemon/cluster/database/database.h"
#include "daemon/journal/record.h"
#include "daemon/journal/storage.h"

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
                   struct refusal *refusal);

bool schema_read_config(struct database *database, struct cluster_config *config,
                        struct refusal *refusal);

/* Log what the database's settings let it survive. `own_host` gets our address as it sees it. */
bool schema_inspect_server(struct database *database, char **own_host, struct refusal *refusal);
