/* What comes before a node starts: the tables, and the secret that all nodes sign webhooks with. */

#include "daemon/cluster/cluster.h"
#include "daemon/cluster/database/schema.h"
#include "daemon/cluster/database/wait.h"
#include "daemon/folder/segment.h"
#include "daemon/webhook/signer.h"

#include <sodium.h>

enum { NEW_KEY_BYTES = 32 };

/* A node ignores a single daemon's journal, whose jobs would then seem to be gone. */
static bool check_folder(const char *path, struct error *err)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (segment_number(name))
            return error_set(
                err, ERROR_IO,
                "%s holds the journal of a daemon that ran alone; give this node a --data "
                "of its own, and move the jobs with delayq export and import",
                path);
    return true;
}

static char *make_secret(void)
{
    unsigned char key[NEW_KEY_BYTES];
    randombytes_buf(key, sizeof key);
    g_autofree char *encoded = g_base64_encode(key, sizeof key);
    return g_strconcat(SECRET_PREFIX, encoded, "\n", NULL);
}

static bool open_tables(const struct options *options, struct event_base *base, const char *secrets,
                        struct cluster_config *config, struct error *err)
{
    struct database_target target =
        database_target_of(options->postgres, options->cluster_lease_us);
    struct database database;
    database_init(&database, &target);
    struct database_wait wait = {.base = base};
    struct old_nodes old_nodes = {0};
    bool exists = false, is_open = false;
    do {
        exists = exists || schema_create(&database, options->shards, secrets, err);
        is_open = exists && schema_upgrade(&database, &old_nodes, err) &&
                  schema_read_config(&database, config, err);
    } while (!is_open && database_wait(&wait, &target, err));
    database_deinit(&database);
    return is_open;
}

bool cluster_prepare(const struct options *options, struct event_base *base, struct error *err)
{
    /* A secret that is in the first node's folder becomes the cluster's. */
    g_autofree char *path = g_build_filename(options->data, "webhook-secret", NULL);
    g_autofree char *secrets = NULL;
    bool has_file = g_file_get_contents(path, &secrets, NULL, NULL);
    if (!has_file)
        secrets = make_secret();
    struct cluster_config config;
    if (!conninfo_check(options->postgres, err) || !check_folder(options->data, err) ||
        !open_tables(options, base, secrets, &config, err))
        return false;
    if (options->webhooks.secret_file)
        return true;
    if (has_file)
        return g_str_equal(secrets, config.webhook_secrets) ||
               error_set(
                   err, ERROR_IO,
                   "%s is not the cluster's webhook secret; remove it, or give every node the "
                   "same --webhook-secret-file",
                   path);
    g_autoptr(GError) error = NULL;
    return g_file_set_contents_full(path, config.webhook_secrets, -1,
                                    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                    0600, &error) ||
           error_set(err, ERROR_IO, "cannot write %s: %s", path, error->message);
}
