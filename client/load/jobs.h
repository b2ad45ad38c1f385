#pragma once

/* Makes a plan's jobs from their numbers, and recognises them again. */

#include "client/load/load.h"
#include "protocol/buffer.h"
#include "protocol/limits.h"

struct load_job {
    const struct load_plan *plan;
    uint64_t number;
    struct text queue, id, payload;
    int64_t delay_us;
    int64_t due_us; /* if not 0, the Unix time that the delay stands for */
};

/* The job that it holds is good until the next call. */
struct load_maker {
    struct load_job job;
    size_t prefix_bytes;
    int64_t began_us;
    char queue[QUEUE_NAME_BYTES_MAX + 1];
    char id[JOB_ID_BYTES_MAX + 1];
    char *payload;
};

/* Refuses a plan that is out of range. Call load_maker_deinit whatever the outcome. */
bool load_maker_init(struct load_maker *maker, struct load_target *target,
                     const struct load_plan *plan);
void load_maker_deinit(struct load_maker *maker);

/* The number at this place in the plan's series. */
uint64_t load_number(const struct load_plan *plan, uint64_t place);

/* Only the job's number and id, which is all that a reply is checked against. */
struct load_job *load_make_id(struct load_maker *maker, uint64_t number);
struct load_job *load_make(struct load_maker *maker, uint64_t number);

/* False unless the payload, and the id if there is one, are byte for byte those of a job. Where
 * neither can tell which job it is, `number` is left as it was. */
bool load_recognise(struct load_maker *maker, struct text id, struct text payload,
                    uint64_t *number);
