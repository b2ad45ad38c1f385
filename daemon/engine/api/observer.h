#pragma once

/* Is told the moment at which an engine decides each thing, which replies alone leave open. The
 * simulator checks an engine this way. */

#include "daemon/engine/api/client.h"

/* What the engine is doing. */
enum activity {
    ACTIVITY_SCHEDULE,
    ACTIVITY_COMMAND,
    ACTIVITY_SWEEP,
    ACTIVITY_COMPACTION,
    ACTIVITY_START /* marking a firing as started */
};

struct ending;

struct observer {
    void (*appended)(const struct record *record, enum activity activity, uint64_t batch);
    /* Around each step of a command. */
    void (*executing)(struct session *session, const struct request *request);
    void (*executed)(struct session *session, const struct request *request, enum step step);
    void (*poll_answered)(struct session *session); /* after its last step */
    void (*sweep_started)(struct session *session, struct text queue);
    void (*delivered)(struct session *session, const struct job_frame *frame);
    void (*isolation_changed)(struct session *session, enum isolation isolation);
    void (*lease_extended)(struct session *session, uint64_t tag, int64_t until);
    /* These two are for what no command ends. */
    void (*tag_ended)(struct session *session, uint64_t tag, bool has_left);
    void (*lease_ending)(struct digest digest, const struct ending *ending);
    /* Of a lease with a receipt: no connection holds it any more; it ends unasked; and it has
     * been taken up from the run before. */
    void (*lease_detached)(uint64_t delivery, int64_t until);
    void (*detached_ending)(uint64_t delivery, const struct ending *ending);
    void (*lease_restored)(uint64_t delivery, int64_t until);
};
