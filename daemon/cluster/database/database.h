#pragma once

/* One connection to PostgreSQL, made when it is needed. Every call waits, up to a deadline, so none
 * is for the loop's thread. Threads that share one take turns. */

#include "daemon/cluster/database/conninfo.h"

#include <stdatomic.h>

/* What a node's connections share, so that all use the same tables on the same server. */
struct database_target {
    const char *conninfo;
    int64_t timeout_us; /* for a server that sends nothing */

    /* The first schema of the search_path, quoted for SQL. The first connection sets it, before
     * there is a second. No other schema is searched, whatever is created or set later. */
    char schema[2 * 64 + 1];
    atomic_uint first_host;
    atomic_bool has_stalled; /* so the next to connect looks for a newer primary */
};

struct database {
    struct database_target *target;
    bool listens; /* for what NOTIFY_NODES sends */
    bool has_no_timeout;
    atomic_bool is_closing; /* calls fail, even those under way */

    /* The rest is private. */
    GMutex turn;
    PGconn *connection;
    unsigned first_host;
    GPtrArray *prepared;
    bool skipped_standby;
    int64_t next_warning_us;
};

/* In a statement: wake every node, once it has committed. */
#define NOTIFY_NODES "pg_notify('delayq', '')"

struct argument {
    enum { ARGUMENT_NUMBER, ARGUMENT_STRING, ARGUMENT_BYTES } kind;
    int64_t number;
    struct text text;
};
#define NUMBER(value)                                                                              \
    {                                                                                              \
        .kind = ARGUMENT_NUMBER, .number = (int64_t)(value)                                        \
    }
#define STRING(value)                                                                              \
    {                                                                                              \
        .kind = ARGUMENT_STRING, .text = text_of(value)                                            \
    }
#define BYTES(value)                                                                               \
    {                                                                                              \
        .kind = ARGUMENT_BYTES, .text = (value)                                                    \
    }

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGresult, PQclear)

struct database_target database_target_of(const char *conninfo, int64_t lease_us);

void database_init(struct database *database, struct database_target *target);
void database_deinit(struct database *database);

/* Run one statement, a literal, as a transaction. With a result it is as durable as the database
 * makes anything. With NULL it may have taken effect, or may still; the error is
 * ERROR_UNAVAILABLE if trying again may help. */
PGresult *database_run(struct database *database, struct error *err, const char *sql,
                       const struct argument *arguments, size_t count);
#define database_ask(database, err, sql, ...)                                                      \
    database_run(database, err, sql, (struct argument[]){__VA_ARGS__},                             \
                 sizeof((struct argument[]){__VA_ARGS__}) / sizeof(struct argument))

/* Several statements with no arguments, as one transaction. */
bool database_run_script(struct database *database, const char *sql, struct error *err);

/* Return at the uptime, or sooner on a notification or once `fd` is readable. Not for one that is
 * shared. */
void database_await_notification(struct database *database, int fd, int64_t until_us);

/* Our end of the connection, right after a call that succeeded. Not for one that is shared. */
int database_socket(const struct database *database);

/* A bigint column, and a text or bytea one. */
int64_t result_number(const PGresult *result, int row, int column);
struct text result_bytes(const PGresult *result, int row, int column);
