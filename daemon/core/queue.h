#pragma once

#include "daemon/core/names.h"
#include "daemon/core/order.h"
#include "daemon/core/schedule.h"
#include "daemon/core/settings.h"
#include "daemon/core/tally.h"

enum { URLS_MIXED = 0 };

/* The jobs of one queue for one destination. Each lane has its own ready jobs, so that a hung
 * endpoint holds up no other. */
struct lane {
    struct name name; /* the destination; empty for the main lane, which follows the settings */
    struct queue *queue;
    uint32_t handle;
    uint32_t job_count;              /* in any state */
    struct order ready[CLOCK_COUNT]; /* but for those that are linked to a group */
    /* The groups whose next job is in this lane and may go now, and a place among them for `ready`.
     */
    struct list groups, turn_of_ready;

    struct list turn;   /* among the lanes that have changed */
    struct list parked; /* among those that wait for the disk, or for their queue to open */
    struct list offers; /* to the subscribers or the endpoint that could take its jobs */
    bool offered;
    bool is_rerouted;  /* its offers are to outlets that are no longer the right ones */
    uint64_t url_hash; /* of the one URL that all its jobs have had, or URLS_MIXED */
};

struct queue {
    struct name name;
    struct lane *main;
    struct names lanes; /* the others */
    /* By state and clock. Those that are ready in the main lane are only there. */
    struct order jobs[STATE_COUNT][CLOCK_COUNT];
    struct order expiring;   /* jobs that have fallen due, by when they expire */
    struct order forgetting; /* jobs that have ended, by when they did */
    struct order started;    /* waiting jobs that would hold their groups, if groups had limits */
    uint32_t label_count, group_count;
    uint32_t lease_count;       /* stale ones too */
    struct list resting_groups; /* that wait for `group-rate`, in order */
    struct tally tally;
    struct recent recent;
    struct settings settings; /* owns its texts */
    record_ref settings_record;
    struct sweep *sweep;
    /* Of any job that it has had: whether that had headers, and the bytes of its id and group. */
    bool has_had_headers;
    uint16_t name_bytes_max;
    int64_t promised_bytes; /* of the journal, to the notices that its jobs may cause */
    struct list in_drained; /* while it is kept only for its counters */
    int64_t drained_at;

    /* The schedule holds queues, not jobs: each has a timer for its next job on either clock. */
    struct queue_timer {
        struct timer timer;
        struct queue *queue;
        struct schedule *schedule; /* that it was last set in */
    } timers[CLOCK_COUNT];
    struct heap_node soonest[CLOCK_COUNT]; /* the time of its first waiting job, for STATS */
    struct heap_node oldest;               /* and of its first ready one */

    /* Waiting jobs up to here have been asked into the page cache. */
    struct key read_ahead_to[CLOCK_COUNT];

    /* For each of the two batches that may not be on disk yet: the earliest steady time that it
     * moved a job to or from. A job at or after that time is not shown until the batch is safe. */
    struct unsynced {
        uint64_t batch;
        int64_t earliest;
    } unsynced[2];

    int64_t rate_next_ns; /* since the daemon started: when `rate` allows a delivery */
    bool rate_is_unsaved;
    struct subscriber_set *subscribers; /* to exactly this name; NULL if there are none */
    struct list parked;                 /* among the queues that wait for the disk */
    struct list closed_lanes, waiting_commands;
};

/* The lane after `lane`, starting from the main one; NULL after the last. */
static inline struct lane *queue_next_lane(const struct queue *queue, const struct lane *lane)
{
    struct name *name = names_next(&queue->lanes, TEXT(""), lane->name.text);
    return name ? OWNER(name, struct lane, name) : NULL;
}

static inline struct text lane_destination(const struct lane *lane)
{
    return lane->name.text.size ? lane->name.text : lane->queue->settings.destination;
}

static inline bool lane_has_ready_jobs(const struct lane *lane)
{
    return lane->ready[STEADY_CLOCK].count || lane->ready[WALL_CLOCK].count ||
           !list_is_empty(&lane->groups);
}

static inline bool queue_is_in_use(const struct queue *queue)
{
    return queue->main->job_count || queue->lanes.count || queue->settings_record ||
           queue->subscribers || queue->sweep || queue->lease_count || queue->group_count;
}
