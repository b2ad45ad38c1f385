#pragma once

#include "client/delayq.h"
#include "protocol/text.h"

/* The room that meta_read needs for this JSON. */
size_t meta_bytes_max(struct text json);

/* Set a job's group, headers, firing and max_attempts from the JSON that ends a JOB line, which may
 * be empty. They point into `room`, which is aligned for pointers. */
void meta_read(struct delayq_job *job, struct text json, void *room);
