#pragma once

/* What a command's handler works with, and how it answers or waits. */

#include "daemon/engine/delivery/scheduler.h"
#include "daemon/engine/state/changes.h"
#include "protocol/serial.h"

/* The serial= of a command whose handler is running. */
struct pending_serial {
    struct serial serial;
    size_t bytes;            /* that find_room adds, so that its record shares the change's batch */
    const struct error *gap; /* if not NULL, the answer in place of any change or success */
};

struct client {
    struct state *state;
    struct scheduler *scheduler;
    struct consumer consumer;       /* has the session and its calls */
    struct list in_waiting;         /* for the disk or for a sweep, or woken from that */
    int64_t read_at, read_doubt_us; /* when its last commands came; a delay counts from then */

    /* Of the command at hand. */
    struct command *command;
    enum verb verb;
    const struct pending_serial *serial; /* NULL if it has none */
    struct taker *taker;   /* of a TAKE that has not been answered; the next command waits for it */
    bool has_taken_effect; /* so it can no longer be answered with an error */
    void *progress;        /* what it has got so far, if it takes several steps */
    void (*deinit_progress)(void *progress);
};

/* A zeroed `client->progress`, freed with the answer. `deinit` may be NULL. */
void *begin_progress(struct client *client, size_t size, void (*deinit)(void *progress));
void end_progress(struct client *client);

/* A handler ends with one of these. They all give STEP_DONE. */
enum step answer(struct client *client, struct result result);
enum step answer_ok(struct client *client);
enum step answer_not_found(struct client *client);
enum step answer_error(struct client *client, const struct error *err);
/* The buffer is left empty. */
enum step answer_buffer(struct client *client, struct result result, struct buffer *data);

enum step wait_on_disk(struct client *client);
enum step wait_on_sweep(struct client *client, struct queue *queue);
/* For a read that is not done: wait for it, or answer with its failure. */
enum step wait_on_read(struct client *client, enum retrieval read, const struct error *err);

/* True for JOURNAL_YES. Otherwise the handler returns `*step`. */
bool has_room(struct client *client, enum journal_answer room, enum step *step);
/* The same, for what journal_reserve answers. */
bool find_room(struct client *client, size_t size, enum journal_use use, enum step *step);
