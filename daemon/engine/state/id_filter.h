#pragma once

/* Ids are only in the journal, so a walk in time order that looks for a prefix has to read here and
 * there, once for each job. When many such reads have found no match, a thread goes through the
 * journal from front to back, which costs far less for each job, and fills a Bloom filter with the
 * jobs that match. The walk never waits for that. It skips the reads that the filter rules out. */

#include "daemon/engine/state/state.h"

struct id_query {
    struct text queue, id; /* how each of the names starts */
};

/* Leave out the jobs that are known not to match, and return how many remain. A filter is kept for
 * a while after this, for the next page. */
size_t id_filter_apply(struct state *state, struct id_query query, job_handle *jobs, size_t count);
/* A job was read and did not match. `misses` is the walk's own count, from 0. */
void id_filter_note_miss(struct state *state, struct id_query query, size_t *misses);

/* Whether no thread is reading the oldest segment for one. */
bool id_filters_allow_trim(struct state *state);
/* After the journal has been destroyed. */
void id_filters_discard(struct state *state);
