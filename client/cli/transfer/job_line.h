#pragma once

#include "client/delayq.h"
#include "protocol/reply.h"

#include <jansson.h>

enum { JOB_MEMBERS_MAX = 48 };

/* One job of an export, on its way to becoming a RESTORE. Zero it, and use it for line after line.
 */
struct job_line {
    uint64_t present; /* a bit for each field that is not null */
    struct {
        size_t start, size; /* in `texts`, where its option's "name=" comes just before it */
    } fields[JOB_MEMBERS_MAX];
    struct buffer texts, decoded;
    const char *options[JOB_MEMBERS_MAX + HEADERS_MAX + 1];
};

void job_line_deinit(struct job_line *job);

/* A shortcut for the lines that export writes. False, with no verdict, for a line that has anything
 * unusual in it, such as headers or a mistake: that one is for jansson and job_line_read. */
bool job_line_read_plain(struct job_line *job, struct text line);

bool job_line_read(struct job_line *job, json_t *object, struct error *err);

/* Whether it has no member that tells of a past, such as "state", and so is read as PUT reads. */
bool job_line_is_new(const struct job_line *job);

/* False for a new cron job, a retry, and a job that is dead or has ended. */
bool job_line_fires_at_its_time(const struct job_line *job);

/* Whether it is new, and PUT would give it another time than RESTORE. */
bool job_line_needs_put(const struct job_line *job);

/* NULL if it names none. */
const char *job_line_endpoint(const struct job_line *job);

/* Read 3, 3.0 or "3". */
bool json_whole_number(const json_t *value, int64_t *number);

/* The command borrows from the job. */
bool job_line_command(struct job_line *job, struct delayq_command *command, struct error *err);
