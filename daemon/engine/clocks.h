#pragma once

/* The steady and the wall clock, and the mark that carries them over a restart. */

#include "daemon/engine/state.h"

/* Append the mark if it is stale. */
enum journal_answer mark_save(struct engine *engine);

/* Whether a delivery of the job, or of one that it replaced, has or may have started. */
bool may_have_started(const struct engine *engine, const struct job *job);

struct session;
struct zone;

/* The instant of a <when> in the session's command. */
bool when_resolve(const struct session *session, struct when when, const struct zone *zone,
                  struct instant *instant, struct refusal *refusal);
