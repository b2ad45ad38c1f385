#include "daemon/webhook/trust.h"

#include <curl/curl.h>
#include <errno.h>
#include <openssl/err.h>
#include <openssl/x509.h>
#include <sys/stat.h>
#include <unistd.h>

static void clear(void *context)
{
    struct trust *trust = context;
    X509_STORE_free(trust->store);
    g_free(trust->path);
}

void trust_release(void *trust)
{
    g_atomic_rc_box_release_full(trust, clear);
}

GHashTable *trusts_create(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, trust_release);
}

static X509_STORE *load(const char *path, struct error *err)
{
    if (access(path, R_OK) != 0) {
        error_set(err, ERROR_IO, "cannot read the CA file %s: %s", path, strerror(errno));
        return NULL;
    }
    X509_STORE *store = X509_STORE_new();
    /* With a partial chain, the file may hold an intermediate certificate without its root. */
    if (store && X509_STORE_load_file(store, path) &&
        X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN))
        return store;
    X509_STORE_free(store);
    ERR_clear_error();
    error_set(err, ERROR_SYNTAX,
              "the CA file %s must hold PEM certificates, each of which starts with "
              "-----BEGIN CERTIFICATE-----",
              path);
    return NULL;
}

X509_STORE *trust_store(struct trust *trust, struct error *err)
{
    pthread_mutex_lock(&trust->lock);
    if (!trust->store)
        trust->store = load(trust->path, err);
    X509_STORE *store = trust->store;
    pthread_mutex_unlock(&trust->lock);
    return store;
}

static const char *system_file(void)
{
    const char *path = curl_version_info(CURLVERSION_NOW)->cainfo;
    return path ? path : X509_get_default_cert_file();
}

struct trust *trust_acquire(GHashTable *trusts, GHashTable *previous, const char *path,
                            struct error *err)
{
    struct trust made = {.lock = PTHREAD_MUTEX_INITIALIZER};
    struct stat file = {0};
    stat(path ? path : system_file(), &file);
    g_snprintf(made.version, sizeof made.version, "%jx-%jx-%jx-%jx.%lx ", (uintmax_t)file.st_dev,
               (uintmax_t)file.st_ino, (uintmax_t)file.st_size, (uintmax_t)file.st_ctim.tv_sec,
               (unsigned long)file.st_ctim.tv_nsec);

    struct trust *trust = g_hash_table_lookup(trusts, made.version);
    if (!trust && previous)
        trust = g_hash_table_lookup(previous, made.version);
    /* Files that are missing all have one version. */
    if (trust && file.st_ino) {
        g_atomic_rc_box_acquire(trust);
    } else {
        made.path = g_strdup(path ? path : system_file());
        trust = g_atomic_rc_box_dup(sizeof made, &made);
    }
    g_hash_table_replace(trusts, trust->version, trust);
    return !path || trust_store(trust, err) ? g_atomic_rc_box_acquire(trust) : NULL;
}
