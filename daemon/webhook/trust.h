#pragma once

/* The certificates of one CA file, parsed once for all threads, endpoints and reloads. libcurl
 * would parse them again whenever calls with different files alternate, and keep a megabyte for
 * each connection. */

#include "protocol/reply.h"

#include <glib.h>
#include <openssl/types.h>
#include <pthread.h>

enum { TRUST_VERSION_BYTES_MAX = 96 };

struct trust {
    char version[TRUST_VERSION_BYTES_MAX]; /* differs between files, and after a change to one */
    char *path;
    pthread_mutex_t lock;
    X509_STORE *store; /* NULL until it has been read */
};

/* A set of trusts. Release it with g_hash_table_unref. */
GHashTable *trusts_create(void);

/* Adds the file's trust to `trusts`, taking it from `previous` (which may be NULL) if the file has
 * not changed. A NULL path stands for the system's file, which is read at its first use, as that
 * takes long. Release the result with trust_release. NULL on failure. */
struct trust *trust_acquire(GHashTable *trusts, GHashTable *previous, const char *path,
                            struct error *err);
void trust_release(void *trust);

/* From any thread. NULL if the file cannot be read. */
X509_STORE *trust_store(struct trust *trust, struct error *err);
