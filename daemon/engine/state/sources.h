#pragma once

/* For each queue, the last serial number that each source has sent it. These outlast the queue. */

#include "daemon/engine/state/state.h"
#include "protocol/serial.h"

/* 0 for a source that is not known. */
int64_t source_last_number(const struct state *state, struct text queue, struct text source);

/* The caller has reserved room for it. */
void source_advance(struct state *state, struct text queue, const struct serial *serial);
static inline size_t source_bytes_max(struct text queue, const struct serial *serial)
{
    return RECORD_PLAIN_BYTES_MAX + queue.size + serial->source.size;
}

void apply_source(struct state *state, const struct record *record, record_ref ref);
/* For compaction, which is also where a long silent one is forgotten. False if it must wait. */
bool copy_source_if_live(struct state *state, const struct record *record, record_ref ref);
void sources_discard(struct state *state);
