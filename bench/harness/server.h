#pragma once

/* A server that the benchmark runs, on a loopback port and in a scratch folder of its own.
 * What fails here says why in `target.error`. */

#include "bench/harness/options.h"
#include "bench/harness/process.h"
#include "bench/harness/talk.h"

struct server;

/* A program with one choice of settings: a column of the results. */
struct contender {
    const char *name;
    const char *program; /* looked for on PATH; NULL for the project's own */
    bool optional;       /* left out if the program is missing */
    bool subject;        /* delayqd itself, which --peers never leaves out */
    bool is_floor;       /* shows a physical limit, and keeps no jobs */
    const char *const *settings;
    const char *scratch;            /* where its folder goes, if not under --scratch */
    const struct contender *filler; /* fills its data folder faster, or NULL */
    const struct load_dialect *dialect;

    /* Add the command line. NULL for a contender with no server. */
    void (*command)(struct server *server, GStrvBuilder *words);
    /* Optional: after each start, before anything else is sent. */
    bool (*prepare)(struct server *server, struct talk *talk);
    /* Optional: how many jobs it holds in all. */
    bool (*count)(struct talk *talk, uint64_t *jobs);
    /* Its version, to be freed. NULL if `program -v` prints it. */
    char *(*version)(const struct bench_options *options);
};

struct server {
    const struct contender *contender;
    const struct bench_options *options;
    const char *const *arguments; /* more of them for delayqd, or NULL */
    bool will_restart;            /* so it should keep its log short */
    struct load_target target;
    char port[sizeof "65535"];
    char *folder, *log_path;
    GPid pid;
    uint64_t jobs; /* that it should hold */
    int64_t start_took_us;
};

/* Set by a signal. Every wait then fails, and all is cleaned up on the way out. */
extern atomic_bool bench_interrupted;

struct server *server_create(const struct contender *contender,
                             const struct bench_options *options);
void server_destroy(struct server *server);

typedef struct server server_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(server_t, server_destroy)

/* Returns at its first answer, which must show the right number of jobs. */
bool server_start(struct server *server);
void server_kill(struct server *server);

/* Whether its disk can take so many bytes, and a few more. */
bool server_has_room(struct server *server, uint64_t bytes);

/* kill -9, and start again. */
bool server_restart(struct server *server, double *took_ms);
bool server_check_count(struct server *server);

/* Run another program to its successful end. Returns its output, to be freed, or NULL. */
char *server_run_beside(struct server *server, const char *const *arguments);

/* The number after `label` in such output. */
bool server_find_figure(struct server *server, const char *output, const char *label,
                        double *figure);

/* For its host, in its folder. If this fails, whatever reads them names the file that it misses. */
#define CERTIFICATE_NAME "cert.pem"
#define KEY_NAME "key.pem"
void server_make_certificate(struct server *server);

/* Sleep, unless interrupted. */
bool server_rest(struct server *server, int64_t duration_us);

void words_printf(GStrvBuilder *words, const char *format, ...) G_GNUC_PRINTF(2, 3);
