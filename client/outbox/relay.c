/* A round numbers changes, sends them, and deletes those that the daemon took. Any number of relays
 * may do that at once, or die in the middle: a change keeps its number, and the daemon takes each
 * number once. */

#include "client/outbox/relay.h"

#include "client/outbox/sender.h"

#include <stdio.h>

enum {
    /* It polls, because NOTIFY would make the application's commits wait for one another. */
    POLL_US_MIN = 4 * 1000,
    POLL_US_MAX = 50 * 1000,
    IDLE_US_PER_POLL_US = 100,
    RETRY_US_MIN = 50 * 1000,
    RETRY_US_MAX = 1000 * 1000,
    HELD_QUEUES_MAX = 10000,
    VACUUM_BYTES_MIN = 2 * 1024 * 1024,
    BYTES_PER_ROW = 200,
    COMPLAINT_US = 10 * 1000 * 1000,
};

struct relay {
    struct delayq *daemon;
    /* Numbering is most of the work, so in a backlog it runs ahead on a connection of its own. */
    PGconn *database, *numbering;
    bool is_numbering;
    /* Each change up to this number is gone from the table, or belongs to a held queue. */
    int64_t cursor;
    GHashTable *held; /* the names of queues that wait until `retry_at_us` */
    int64_t retry_at_us, retry_us, worked_at_us, complained_at_us;
    bool is_troubled;
    int64_t dead_bytes, vacuum_at_bytes;
    struct batch batch;
    struct outcome outcomes[BATCH_ROWS_MAX];
};

static void note_trouble(struct relay *relay, const char *cause)
{
    int64_t now_us = g_get_monotonic_time();
    if (!relay->is_troubled || now_us - relay->complained_at_us > COMPLAINT_US) {
        fprintf(stderr, "delayq-outbox: waiting: %s\n", cause);
        relay->complained_at_us = now_us;
    }
    if (!relay->retry_at_us) {
        relay->retry_us =
            relay->is_troubled ? MIN(2 * relay->retry_us, RETRY_US_MAX) : RETRY_US_MIN;
        relay->retry_at_us = now_us + relay->retry_us;
    }
    relay->is_troubled = true;
}

static void start_over(struct relay *relay)
{
    g_hash_table_remove_all(relay->held);
    relay->cursor = relay->retry_at_us = 0;
}

/* Act on the outcomes, and move the cursor up to `end` or to the first change to send again. */
static bool settle(struct relay *relay, int64_t end, bool *must_pause, struct error *err)
{
    g_autoptr(GArray) taken = g_array_new(false, false, sizeof(int64_t));
    g_autoptr(GArray) refused = g_array_new(false, false, sizeof(int64_t));
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (size_t at = 0; at < relay->batch.count; at++) {
        const struct change *change = &relay->batch.changes[at];
        const struct outcome *outcome = &relay->outcomes[at];
        if (outcome->verdict == VERDICT_TAKEN) {
            g_array_append_val(taken, change->number);
            relay->dead_bytes += BYTES_PER_ROW + (int64_t)change->payload.size;
        } else if (outcome->verdict == VERDICT_REFUSED) {
            g_array_append_val(refused, change->number);
            g_strv_builder_add(builder, outcome->error);
        } else if (outcome->verdict == VERDICT_WAIT) {
            note_trouble(relay, outcome->error);
            g_hash_table_add(relay->held, g_strdup(change->queue));
            *must_pause |= outcome->is_away || g_hash_table_size(relay->held) > HELD_QUEUES_MAX;
        } else if (!g_hash_table_contains(relay->held, change->queue)) {
            end = MIN(end, change->number - 1);
        }
        g_free(outcome->error);
    }
    relay->cursor = end;
    g_auto(GStrv) errors = g_strv_builder_end(builder);
    if (!tables_set_aside(relay->database, refused, (const char *const *)errors, err))
        return false;
    if (refused->len)
        fprintf(stderr, "delayq-outbox: set %u aside in delayq.outbox_refused; the first: %s\n",
                refused->len, errors[0]);
    return tables_delete(relay->database, taken, err);
}

/* A vacuum reads whole indexes, so it waits for as much garbage as they are large. */
static bool vacuum_if_due(struct relay *relay, struct error *err)
{
    if (relay->dead_bytes < MAX(relay->vacuum_at_bytes, VACUUM_BYTES_MIN))
        return true;
    if (!tables_index_bytes(relay->database, &relay->vacuum_at_bytes, err))
        return false;
    if (relay->dead_bytes < relay->vacuum_at_bytes)
        return true;
    relay->dead_bytes = relay->vacuum_at_bytes = 0;
    return tables_vacuum(relay->database, err);
}

static bool send_batch(struct relay *relay, int64_t last_number, bool *must_pause,
                       struct error *err)
{
    struct batch *batch = &relay->batch;
    g_autofree const char **held = (const char **)g_hash_table_get_keys_as_array(relay->held, NULL);
    if (!tables_read(relay->database, relay->cursor, held, batch, err))
        return false;
    sender_send(relay->daemon, batch, relay->outcomes);
    int64_t end = batch->count ? batch->changes[batch->count - 1].number : 0;
    bool is_settled = settle(relay, batch->is_full ? end : MAX(end, last_number), must_pause, err);
    PQclear(batch->result);
    return is_settled && vacuum_if_due(relay, err);
}

static bool number_changes(struct relay *relay, int64_t *last_number, struct error *err)
{
    if ((!relay->is_numbering && !tables_begin_numbering(relay->numbering, err)) ||
        !tables_end_numbering(relay->numbering, last_number, err))
        return false;
    relay->is_numbering = relay->batch.is_full && *last_number > relay->cursor;
    return !relay->is_numbering || tables_begin_numbering(relay->numbering, err);
}

/* Gives how long to rest afterwards. */
static bool run_round(struct relay *relay, int64_t *rest_us, struct error *err)
{
    int64_t began_us = g_get_monotonic_time(), last_number = 0;
    if (relay->retry_at_us && began_us >= relay->retry_at_us)
        start_over(relay);
    if (!number_changes(relay, &last_number, err))
        return false;
    bool must_pause = false, has_work = last_number > relay->cursor;
    if (has_work && !send_batch(relay, last_number, &must_pause, err))
        return false;
    if (relay->is_troubled && !relay->retry_at_us && relay->cursor >= last_number) {
        fputs("delayq-outbox: no longer waiting\n", stderr);
        relay->is_troubled = false;
    }
    int64_t now_us = g_get_monotonic_time();
    if (has_work)
        relay->worked_at_us = now_us;
    int64_t poll_us =
        CLAMP((now_us - relay->worked_at_us) / IDLE_US_PER_POLL_US, POLL_US_MIN, POLL_US_MAX);
    *rest_us = (must_pause ? relay->retry_at_us : began_us + poll_us) - now_us;
    return true;
}

static bool connect_if_needed(struct relay *relay, const char *conninfo, struct error *err)
{
    if (relay->database)
        return true;
    relay->database = tables_connect(conninfo, err);
    relay->numbering = relay->database ? tables_connect(conninfo, err) : NULL;
    return relay->numbering && tables_check(relay->database, err);
}

static void disconnect(struct relay *relay)
{
    g_clear_pointer(&relay->database, PQfinish);
    g_clear_pointer(&relay->numbering, PQfinish);
    relay->is_numbering = false;
}

bool relay_run(const char *conninfo, struct delayq *daemon, const volatile sig_atomic_t *stops,
               struct error *err)
{
    g_autoptr(GHashTable) held = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct relay *relay = &(struct relay){.daemon = daemon, .held = held};
    for (bool has_started = false; !*stops;) {
        int64_t rest_us = 0;
        if (connect_if_needed(relay, conninfo, err) && run_round(relay, &rest_us, err)) {
            if (!has_started)
                fputs("delayq-outbox: relaying\n", stderr);
            has_started = true;
        } else {
            disconnect(relay);
            if (!has_started && err->code != ERROR_UNAVAILABLE)
                return false;
            start_over(relay);
            note_trouble(relay, err->message);
            rest_us = relay->retry_us;
        }
        if (rest_us > 0)
            g_usleep((gulong)rest_us);
    }
    disconnect(relay);
    return true;
}
