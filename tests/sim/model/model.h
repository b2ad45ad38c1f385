#pragma once

/* What the daemon should hold and say, in plain arrays. It is told when the engine acts and what it
 * chose where it has a choice, works out the rest by itself, and ends the run at a difference. */

#include "daemon/engine/api/notice.h"
#include "daemon/engine/state/attempts.h"
#include "tests/sim/world.h"

#include <glib.h>

/* A job and those that it replaced. What a client has seen cannot be undone by a crash. */
struct lineage {
    bool was_seen;
    struct firing *last_firing; /* that went out by webhook */
};

/* One due time of one job. */
struct firing {
    bool went_out;
    bool began_unordered; /* in its last run, it first went out before the queue had strict order */
    const char *webhook_id;
    /* If it went out in strict order: in which group, under which settings, and in which run. */
    const char *held_group;
    uint64_t strict_since, run;
};

/* Texts in the model are interned, so they compare as pointers. NULL is none. */
struct model_route {
    const char *url, *destination;
};

/* Stands for any text that the daemon words itself. */
extern const char *const model_some_error;

struct model_job {
    struct model_queue *queue;
    const char *id;

    bool exists;
    enum job_state state; /* WAITING also for a job that is ready or leased */
    uint64_t put_number, payload_hash;
    size_t payload_size;
    struct model_route route;
    int64_t attempts_max, expires_us, every_us;
    struct instant anchor;
    const char *cron, *zone, *group, *backoff;
    int64_t jitter_us, offset_us; /* the option, and the job's part of it */
    int64_t until_us, firings_max, fired, missed;
    bool is_stored_as_started;

    struct instant due, time; /* they differ while it is retrying */
    bool is_retrying, has_lapsed, is_suspect;
    int64_t attempts, put_at, since;
    const char *error;
    struct firing *firing;
    struct lineage *lineage;
    uint64_t timed_batch; /* holds the time that a user gave it */

    struct model_lease *lease;
    struct model_lease *stale_lease; /* of what had its id before; it waits for that to be over */
    bool was_leased, was_in_crash;
    bool was_in_step; /* its expiry may count on the wall clock as it was, or as it is */
    struct model_client *put_by;
    uint64_t put_reply;
};

struct model_settings {
    int64_t attempts, backoff_us, max_backoff_us, expires_us, retain_us, grace_us;
    int64_t concurrency, group_concurrency, priority;
    uint64_t strict_since; /* tells apart each time that group-concurrency became 1 */
    struct rate rate, group_rate;
    const char *on_dead;
    struct model_route route;
    bool paused;
    int64_t last_serial;
    uint64_t batch;
};

enum { MODEL_GROUPS = 3 }; /* g0, g1 and so on */

struct model_queue {
    const char *name;
    GPtrArray *jobs;
    GPtrArray *leases; /* of this run */
    int64_t group_delivered_at[MODEL_GROUPS];
    uint64_t reordered_in; /* the last run in which a command changed a job */
    struct model_settings settings;
    uint64_t batch;   /* holds its last change */
    uint64_t version; /* counts its changes, stored or not */
    int64_t delivered_at, rate_set_at;
    struct model_client *sweeper; /* whose PURGE or REVIVE is about to take effect */
};

struct model_subscription {
    const char *name;
    bool is_prefix, is_auto, has_meta, has_ended;
    int64_t prefetch, lease_us;
    uint64_t reply;
};

struct model_lease {
    struct model_job *job; /* it is stale unless the job points back */
    struct model_client *client;
    struct model_subscription *subscription;
    uint64_t tag;
    int64_t deadline, lease_us;
    const char *destination;
    const char *group;
    unsigned later_groups; /* a bit for each that an update has put its job in */
    bool was_limited;      /* groups had limits when it began */
    bool has_ending, is_over, is_alone, is_detached;
    struct ending ending; /* its error is interned */
};

struct model_receipt {
    const char *text;
    uint64_t delivery;
    struct model_lease *lease;
    struct firing *firing;
    int64_t since; /* of its job, which tells whether that has been revived */
    bool is_known; /* a client could have it */
};

/* A reply or a frame that has been decided, and has not reached its client. */
struct parcel {
    char *line; /* NULL for any reply that starts with OK */
    uint64_t batch, after_reply, payload_hash;
    struct lineage *lineage;
};

struct model_client {
    int number;
    GPtrArray *subscriptions, *leases;
    GQueue replies, frames;
    uint64_t replies_decided, replies_seen, last_tag;
    int64_t read_at;
    bool is_leaving, is_stalled, has_quit, is_isolated, has_waited_for_isolation;
    int64_t held_when_lost;
    uint64_t lapsed_tag; /* its last one when a lease ran out that was not held up */
    int64_t swept;
    /* Its TAKE that has not been answered, if `queue` is set. */
    struct {
        struct model_queue *queue;
        int64_t count, lease_us, deadline;
        GPtrArray *receipts;
        uint64_t batch;
    } take;

    /* How things stood when the command at hand began. */
    uint64_t began_version, began_event_count;
    int64_t began_at[CLOCK_COUNT];
    /* The last page that it got. */
    struct {
        const char *cursor;
        uint64_t version;
        int64_t at[CLOCK_COUNT];
        size_t shown;
    } page;
};

struct model {
    int64_t now[CLOCK_COUNT]; /* the engine's, which clocks.c holds against the true time */
    int64_t started_at;
    uint64_t batch; /* holds the last record */
    uint64_t puts, run;
    bool is_stopping, is_cut_off;
    bool is_listening; /* a test with more jobs than plain arrays can hold turns this off */
    GPtrArray *queues, *clients, *calls, *receipts, *events;
    uint64_t event_count;
    int64_t steady_max;               /* a reboot can set the steady clock back from this */
    int64_t history_kept_at;          /* when history was first seen to have a file; or 0 */
    GHashTable *failing_destinations; /* with the steady time of the last failure */
};

extern struct model model;

/* What came of a command. */
struct outcome {
    const char *reply; /* NULL if it was lost for lack of memory */
    bool was_stored;
    uint64_t serial_batch;    /* that its serial number went into, or 0 */
    struct job_status status; /* the last that it stored, for the engine's own choices */
};

/* state.c */

void model_begin(void);
void model_end(void);
/* Zeroed, and freed by model_end. */
void *model_allocate(size_t size);
const char *model_intern(struct text text);
uint64_t model_hash(struct text text);
struct model_queue *model_queue(struct text name);
struct model_job *model_job(struct model_queue *queue, struct text id);
struct model_client *model_connect(void);
void model_disconnect(struct model_client *client);

/* Call these before a change, so that a crash can undo it. */
void model_touch_job(struct model_job *job);
/* The same, for a change that leaves its lease as it is. */
void model_touch_firing(struct model_job *job);
void model_touch_settings(struct model_queue *queue);
/* The last batch that takes away a job which `job` would otherwise overtake; else 0. */
uint64_t model_batch_that_clears_way(const struct model_job *job);
void model_synced(uint64_t batch);
/* A new process has found the journal up to this batch. */
void model_restart(uint64_t batch, bool stopped_cleanly);

// NOLINTBEGIN(bugprone-macro-parentheses): it declares `item`
#define EACH(type, item, array)                                                                    \
    for (guint item##_at = 0; item##_at < (array)->len; item##_at++)                               \
        for (type *item = (array)->pdata[item##_at]; item; item = NULL)
// NOLINTEND(bugprone-macro-parentheses)

/* serials.c. False if the command was turned away as a repeat, or for a gap. */
bool model_serial(const struct request *request, const struct outcome *outcome);

/* clocks.c */

void model_clocks_begin(void);
void model_wall_steps(int64_t step_us);
void model_reboots(void);
void model_clocks_start(const int64_t now[CLOCK_COUNT]);
void model_clocks_read(const int64_t now[CLOCK_COUNT]);
/* What is stored after the engine has read the clocks also stores how they stand. */
void model_clocks_stored(void);
void model_clocks_synced(uint64_t batch);
int64_t model_steady(struct instant instant);
int64_t model_wall(struct instant instant);
long long model_wall_ms(struct instant instant);
bool model_has_come(struct instant instant);

/* rules.c: the life of a job */

enum job_state model_state(const struct model_job *job);
const char *model_destination(const struct model_job *job);
/* NEVER for a job that does not expire. */
int64_t model_expiry(const struct model_job *job);
/* Whether delivering `job` now would break the order, as `other` has to go first. */
bool model_overtakes(const struct model_job *job, const struct model_job *other);
bool model_is_before(const struct model_job *a, const struct model_job *b);
/* Check that the daemon may call the job late, or not late. */
void model_check_late(const struct model_job *job, bool is_late);
void model_refire(struct model_job *job, struct instant time);
void model_revive(struct model_job *job);
void model_end_job(struct model_job *job, enum job_state state);
/* `stored` has the engine's choices: the time of a retry, and whether the error's text fitted. */
void model_settle(struct model_job *job, const struct ending *ending,
                  const struct job_status *stored);
void model_acknowledge_late(struct model_job *job);
bool model_is_blocked(const struct model_job *job);
/* The engine has changed a job unasked. `status` is NULL if it has dropped it. */
void model_job_changes(struct model_job *job, const struct job_status *status);

/* series.c */
int64_t model_cron_after(const struct model_job *job, int64_t wall);
/* The first firing after this time, on the series' clock. */
int64_t model_time_after(const struct model_job *job, int64_t after);
struct instant model_next_firing(const struct model_job *job, bool was_skipped);
bool model_series_includes(const struct model_job *job, struct instant time, int64_t fired);
/* NEVER for a firing that cannot be skipped. */
int64_t model_skip_time(const struct model_job *job);

/* groups.c */
unsigned model_group_bit(const char *group);
bool model_limits_groups(const struct model_queue *queue);
/* Whether `holder`, which may be how a job was before a change, keeps `job` from starting. */
bool model_holds_back(const struct model_job *holder, const struct model_job *job);
/* Check a delivery against the limits, and count it. */
void model_admit(struct model_lease *lease);
/* Whether the limits surely allow the job to go. */
bool model_is_admitted(const struct model_job *job);
void model_mark_as_started(struct model_job *job);

/* commands.c */

void model_command_begins(struct model_client *client, const struct request *request);
void model_sweep(struct model_queue *queue, const struct sweep_plan *plan);
void model_command(struct model_client *client, const struct request *request,
                   const struct outcome *outcome);
struct instant model_when(const struct model_client *client, const struct request *request);
struct model_route model_route_of(const struct request *request);
void model_expect(const struct outcome *outcome, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

typedef void model_rule(struct model_client *client, const struct request *request,
                        const struct outcome *outcome);
model_rule model_put, model_cancel, model_move, model_update;                /* jobs.c */
model_rule model_get, model_list, model_stats, model_queues, model_timeline; /* views.c */
model_rule model_sub, model_unsub, model_tags;                               /* leases.c */
void model_check_settings(const struct model_settings *settings, const char *reply);

/* leases.c */

struct model_subscription *model_subscription_to(const struct model_client *client,
                                                 const struct model_queue *queue);
int64_t model_held(const struct model_client *client,
                   const struct model_subscription *subscription);
/* The engine has taken the lease from its holder. */
void model_lease_ends(struct model_job *job, const struct ending *ending);
/* The same, of any lease, even one whose job has gone. */
void model_tag_ends(struct model_client *client, uint64_t tag, bool has_left);

/* receipts.c */
struct model_receipt *model_issue_receipt(struct model_lease *lease, struct text text);
/* NULL for one that was never issued. */
struct model_receipt *model_receipt(struct text text);
bool model_receipt_names_firing(const struct model_receipt *receipt);
void model_take_begins(struct model_client *client, const struct request *request);
void model_take_gets(struct model_client *client, struct model_lease *lease, struct text receipt);
void model_take_ends(struct model_client *client, const char *reply);
void model_lease_detached(uint64_t delivery, int64_t until);
void model_detached_ends(uint64_t delivery, const struct ending *ending);
void model_lease_restored(uint64_t delivery, int64_t until);

/* deliveries.c */

void model_frame(struct model_client *client, const struct job_frame *frame);
struct model_lease *model_call(const struct webhook_call *call);
/* With no outcome, it is given up at a stop. */
void model_call_ends(struct model_lease *call, const struct webhook_outcome *outcome);
void model_reply_decided(struct model_client *client, const char *line, uint64_t batch);
/* False if no such reply is on its way. */
bool model_reply_arrives(struct model_client *client, const char *line);
void model_frame_arrives(struct model_client *client, const char *line, struct text payload);

/* history.c */

/* Before the job is changed by it, but with its attempts counted. */
void model_note(const struct model_job *job, enum event_kind kind);
/* A crash has undone those after this batch. */
void model_forget_events(uint64_t batch);
void model_date_events_before(int64_t started_at);
model_rule model_history;
/* Returns the event that caused it. */
struct model_event *model_notice_arrives(const struct notice_job *job, uint64_t synced_batch);
void model_notice_is_stored(struct model_event *event);
/* As model_neglect. */
const char *model_missing_notice(void);

/* quiet.c */

/* With the engine at rest: what it should have done by now, or NULL. */
const char *model_neglect(void);
size_t model_live_bytes(void);
