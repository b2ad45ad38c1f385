#pragma once

/* A job on its way into the journal, for PUT, RESTORE and UPDATE. */

#include "daemon/calendar/calendar.h"
#include "daemon/engine/commands/client.h"
#include "daemon/engine/state/job.h"

struct draft {
    struct record record;
    struct job_options options; /* the record points to these, if it has any */
    char origin[ORIGIN_BYTES_MAX];
    struct text last_error;
    char last_error_room[ERROR_TEXT_BYTES_MAX];
};

/* Set or clear the options that the request names. */
bool draft_take_options(const struct client *client, const struct request *request,
                        const struct zone *zone, struct draft *draft, struct error *err);
/* Of a draft with options, once it has its payload. */
bool draft_check(const struct client *client, const struct request *request,
                 const struct draft *draft, struct error *err);
/* Whether the draft's present firing comes before its series' end. */
bool draft_check_end(struct state *state, const struct draft *draft, struct error *err);

/* Have the draft go on with the job's present firing, whose time has `jitter_us` in it. */
void draft_keep_firing(struct state *state, struct draft *draft, job_handle job, int64_t jitter_us);

/* The room that storing it takes, beside its own record. */
size_t draft_extra_bytes(const struct draft *draft);
/* After the job's own record. */
void draft_store_last_error(struct state *state, const struct draft *draft, job_handle job);
