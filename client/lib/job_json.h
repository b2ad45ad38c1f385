#pragma once

/* Jobs as JSON describes them: whole in a reply to TAKE, and in part at the end of a JOB line. */

#include "client/delayq.h"
#include "protocol/text.h"

/* The room that the strings and headers of one job's JSON need. */
size_t job_json_bytes_max(struct text json);

/* Set the members that the end of a JOB line has, which may be empty. They point into `room`, which
 * is aligned for pointers. */
void job_json_read_meta(struct delayq_job *job, struct text json, void *room);

/* The jobs of a reply to TAKE, and then NULL. The result is NULL without memory, or if it is no
 * such reply. */
struct delayq_job **job_json_read_taken(struct text json);
/* Takes NULL. */
void job_json_free_taken(struct delayq_job **jobs);
