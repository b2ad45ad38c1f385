#pragma once

#include "client/delayq.h"
#include "protocol/reply.h"

#include <jansson.h>

enum { JOB_FIELDS_MAX = 24 };

/* One job of an export, on its way to becoming a RESTORE. Zero it, and use it for line after line.
 */
struct job_line {
    uint32_t present; /* a bit for each field that is not null */
    struct {
        size_t start, size; /* in `texts`, where its option's "name=" comes just before it */
    } fields[JOB_FIELDS_MAX];
    struct buffer texts, decoded;
    const char *options[JOB_FIELDS_MAX + 1];
};

void job_line_deinit(struct job_line *job);

/* A shortcut for the lines that export writes. False, with no verdict, for a line that has anything
 * unusual in it, such as a \u escape or a mistake: that one is for jansson and job_line_read. */
bool job_line_read_plain(struct job_line *job, struct text line);

bool job_line_read(struct job_line *job, json_t *object, struct refusal *refusal);

/* The command borrows from the job. */
bool job_line_command(struct job_line *job, struct delayq_command *command,
                      struct refusal *refusal);
