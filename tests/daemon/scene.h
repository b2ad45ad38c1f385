#pragma once

#include "tests/support/delayqd.h"
#include "tests/support/suite.h"
#include "tests/support/wire.h"

/* What most tests need: a daemon, a connection that gives commands and one that takes jobs. */
extern struct delayqd server;
extern struct wire *producer, *worker;

void scene_begin(void);
void scene_end(void);

/* A loop test over 0..ENDING_COUNT runs once for each way to go down. */
enum ending { CLEAN_STOP, CRASH, ENDING_COUNT };

void scene_go_down(enum ending ending);
void scene_restart(enum ending ending);

/* Close the worker's connection, and open another. */
void replace_worker(void);

#define ask(...) wire_ask(producer, __VA_ARGS__)
#define work(...) wire_ask(worker, __VA_ARGS__)

/* Pipeline a command `count` times, with each `#` in it standing for 0, 1, 2... in turn. */
void ask_many(long count, const char *pattern, const char *command);

/* The due time in a reply such as `OK <id> <due>`. */
long due_in(const char *reply);

/* The worker's next job, which must be this one. */
const struct wire_job *expect_job(const char *id, long attempt);

/* These jobs come in this order, as first attempts, and each is acknowledged: "a b c". */
void expect_jobs(const char *ids);

/* No job reaches the worker in the time that one would need. */
void expect_no_job(void);

/* Put a job that has one attempt, and fail it. */
void put_dead_job(const char *queue, const char *id);

void expect_state(const char *queue, const char *id, const char *state);
void await_state(const char *queue, const char *id, const char *state);

/* STATS has these numbers: expect_stats("q", "waiting=1 ready=0"). The queue may be "". */
void expect_stats(const char *queue, const char *numbers);

/* The ids or names on a page of LIST or QUEUES, as "a b c". */
void expect_page(const char *command, const char *names);

/* The cursor of the page last asked for, or NULL. It need not be freed. */
const char *next_cursor(void);

/* A text of `size` letters that differs with `variant`. Release it with g_free. */
char *letters(size_t size, long variant);

/* PUT with bytes=, whose reply is left to be read. `words` is all but that option: "q id=a". */
void send_counted_put(struct wire *wire, const char *words, const char *when, struct text payload);

/* Comes to use no processor time at all, for this long. */
void expect_daemon_to_sleep(int64_t duration_us);
