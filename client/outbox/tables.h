#pragma once

/* The relay's side of schema.sql. Every call waits, and on a failure the connection is of no more
 * use. */

#include "daemon/cluster/database/conninfo.h"

enum { BATCH_ROWS_MAX = 5000, BATCH_BYTES_ENOUGH = 4 * 1024 * 1024 };

extern const char tables_schema[];

struct change {
    int64_t number, due_us; /* Unix time */
    bool has_due;
    const char *verb, *queue, *id; /* the id may be NULL */
    const char *options;           /* a line for each name=value, or "" */
    struct text payload;
};

/* Numbered changes, in order. They point into `result`. */
struct batch {
    PGresult *result;
    const char *source;
    size_t count;
    bool is_full;
    struct change changes[BATCH_ROWS_MAX];
};

/* NULL on failure. The error is ERROR_UNAVAILABLE where waiting may help, here and below. */
PGconn *tables_connect(const char *conninfo, struct error *err);

/* Does nothing if this version is there already. */
bool tables_install(PGconn *database, bool *was_there, struct error *err);
bool tables_check(PGconn *database, struct error *err);

/* Durably number more changes, if any are committed, and give the last number so far. Only the end
 * waits, and the connection can do nothing else in between. */
bool tables_begin_numbering(PGconn *database, struct error *err);
bool tables_end_numbering(PGconn *database, int64_t *last_number, struct error *err);

/* The first changes after that number, but for those of the `skipped` queues, which end with NULL.
 * The caller clears the batch's result. */
bool tables_read(PGconn *database, int64_t after, const char *const *skipped, struct batch *batch,
                 struct error *err);

/* `numbers` is an array of int64_t, in order. */
bool tables_delete(PGconn *database, const GArray *numbers, struct error *err);
/* With an error for each, and then NULL. */
bool tables_set_aside(PGconn *database, const GArray *numbers, const char *const *errors,
                      struct error *err);

bool tables_index_bytes(PGconn *database, int64_t *bytes, struct error *err);
bool tables_vacuum(PGconn *database, struct error *err);
