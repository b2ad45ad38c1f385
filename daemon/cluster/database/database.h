#pragma once

/* One connection to PostgreSQL, made when it is needed. Every call waits, up to a deadline, so none
 * is for the loop's thread. Threads that share one take turns. */

#include "protocol/reply.h"

#include <glib.h>
#include <libpq-fe.h>
#include <stdatomic.h>

struct database {
    const char *conninfo;
    int64_t timeout_us;
    bool listens; /* for the news that NOTIFY_NODES sends */
    atomic_bool is_closing;

    /* The rest is private. */
    GMutex turn;
    PGconn *connection;
    GPtrArray *prepared;
    bool was_warned;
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

/* Refuses what libpq could not use, and never quotes it. */
bool conninfo_check(const char *conninfo, struct refusal *refusal);

void database_init(struct database *database, const char *conninfo, int64_t lease_us);
void database_deinit(struct database *database);

/* Run one statement, a literal, as a transaction. With a result it is as durable as the database
 * makes anything. With NULL it may have taken effect, or may still. */
PGresult *database_run(struct database *database, struct refusal *refusal, const char *sql,
                       const struct argument *arguments, size_t count);
#define database_ask(database, refusal, sql, ...)                                                  \
    database_run(database, refusal, sql, (struct argument[]){__VA_ARGS__},                         \
                 sizeof((struct argument[]){__VA_ARGS__}) / sizeof(struct argument))

/* Several statements with no arguments, as one transaction. */
bool database_run_script(struct database *database, const char *sql, struct refusal *refusal);

/* Return at the uptime, or sooner on news or once `fd` is readable. Not for one that is shared. */
void database_await_notification(struct database *database, int fd, int64_t until_us);

/* A bigint column, and a text or bytea one. */
int64_t result_number(const PGresult *result, int row, int column);
struct text result_bytes(const PGresult *result, int row, int column);
