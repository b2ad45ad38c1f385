#include "daemon/engine/delivery/detached.h"

#include "daemon/engine/state/apply.h"
#include "daemon/engine/state/changes.h"
#include "daemon/engine/state/job.h"
#include "daemon/engine/state/receipt.h"

struct detached {
    struct lease lease;
    struct timer timer;
    int64_t until, lease_us;
    enum lapse_cost cost;
};
static_assert(sizeof(struct detached) <= LEASE_BYTES, "it is made in a lease's place");

void detached_remove(struct state *state, struct lease *lease)
{
    set_timer(state, &((struct detached *)lease)->timer, NEVER);
    list_remove(&lease->in_list);
    state->detached_count--;
}

static void end_unasked(struct state *state, struct lease *lease, const struct ending *ending)
{
    OBSERVE(state, detached_ending, delivery_of(lease), ending);
    detached_remove(state, lease);
    lease_end_soon(state, lease, ending);
}

static void ran_out(void *state, struct timer *timer)
{
    static const enum ending_kind endings[] = {[LAPSE_FREE] = ENDING_RELEASED,
                                               [LAPSE_SHARED] = ENDING_ABANDONED,
                                               [LAPSE_COUNTS] = ENDING_LAPSED};
    struct detached *detached = OWNER(timer, struct detached, timer);
    end_unasked(state, &detached->lease,
                &(struct ending){
                    endings[detached->cost],
                    .error = detached->cost == LAPSE_FREE ? TEXT("") : TEXT("the lease ran out")});
}

static void last_until(struct state *state, struct detached *detached, int64_t until)
{
    detached->until = until;
    set_timer(state, &detached->timer, until);
}

void detached_renew(struct state *state, struct lease *lease)
{
    struct detached *detached = (struct detached *)lease;
    last_until(state, detached, steady_now(state) + detached->lease_us);
}

void detached_add(struct state *state, struct lease *lease, int64_t until, int64_t lease_us,
                  enum lapse_cost cost)
{
    struct detached *detached = (struct detached *)lease;
    lease->is_detached = true;
    detached->timer = (struct timer){.fire = ran_out};
    detached->lease_us = lease_us;
    detached->cost = cost;
    last_until(state, detached, until);
    list_append(&state->detached_leases, &lease->in_list);
    state->detached_count++;
    OBSERVE(state, lease_detached, delivery_of(lease), until);
}

/* The job stays leased, so that it cannot expire in the rest of this run. */
static void save(struct state *state, struct detached *detached)
{
    struct lease *lease = &detached->lease;
    mark_as_started(state, lease->job);
    struct saved_lease saved = {state_job(state, lease->job)->digest,
                                delivery_of(lease),
                                detached->until - steady_now(state),
                                detached->lease_us,
                                lease->backoff_us,
                                lease->attempts_max,
                                detached->cost};
    state_append(state, &(struct record){RECORD_LEASE, .lease = &saved});
    set_timer(state, &detached->timer, NEVER);
    list_remove(&lease->in_list);
}

bool detached_save(struct state *state)
{
    for (struct list *node;
         budget_take(&state->budget) && (node = list_first(&state->detached_leases));) {
        struct detached *detached = OWNER(node, struct detached, lease.in_list);
        if (detached->lease.is_stale) {
            end_unasked(state, &detached->lease, &(struct ending){.kind = ENDING_RELEASED});
        } else if (journal_reserve(state->journal, 2 * (size_t)RECORD_PLAIN_BYTES_MAX,
                                   USE_STATUS) == JOURNAL_YES) {
            save(state, detached);
        } else {
            retry_disk_later(state);
            return false;
        }
    }
    return !list_is_empty(&state->detached_leases);
}

void detached_restore(struct state *state)
{
    for (size_t at = 0; at < state->saved_lease_count; at++) {
        const struct saved_lease *saved = &state->saved_leases[at];
        job_handle job = find_job(state, saved->job);
        if (!job || present_state(state, job) != STATE_READY)
            continue;
        shift_job(state, job, STATE_READY);
        struct lease *lease = lease_begin(state, job, NULL);
        lease->attempts_max = saved->attempts_max;
        lease->backoff_us = saved->backoff_us;
        receipt_attach(state, lease, saved->delivery);
        OBSERVE(state, lease_restored, saved->delivery, steady_now(state) + saved->left_us);
        detached_add(state, lease, steady_now(state) + saved->left_us, saved->lease_us,
                     saved->on_lapse);
    }
}
