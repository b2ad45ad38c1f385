/* A seat is the owner's end of a leg: a session that acts with the rights of the leg's client. */

#include "daemon/cluster/bytes.h"
#include "daemon/cluster/host/internal.h"
#include "daemon/engine/session.h"

/* Slots that an engine has been too busy to use are kept for this long. */
enum { LOAN_US_MAX = 5000 };

struct seat {
    struct list in_stirred, in_shard, in_borrowing;
    struct shard *shard;
    struct link *link; /* NULL once the client has gone, while its last commands run */
    uint64_t leg;
    struct session *session;
    struct grant grant;
    struct keyring keyring;
    struct buffer input;
    size_t untaken;

    GHashTable *slots;    /* pattern -> how many are lent and unused */
    GHashTable *patterns; /* tag -> the pattern whose slot it holds */
    int64_t borrowed_us;

    enum credit credit;
    uint64_t isolated_tag; /* of the job that it holds alone, or 0 */
};

static void tell(const struct seat *seat, enum frame_kind kind, uint64_t number, struct text body)
{
    if (seat->link)
        link_send(seat->link, (struct frame){kind, seat->leg, number, body});
}

static void hang_up(struct seat *seat)
{
    if (seat->link)
        link_detach(seat->link, seat->leg);
    seat->link = NULL;
}

static void destroy(struct seat *seat)
{
    hang_up(seat);
    session_destroy(seat->session);
    list_remove(&seat->in_shard);
    list_remove(&seat->in_stirred);
    list_remove(&seat->in_borrowing);
    buffer_deinit(&seat->input);
    g_clear_pointer(&seat->slots, g_hash_table_unref);
    g_clear_pointer(&seat->patterns, g_hash_table_unref);
    g_free(seat);
}

static void close_seat(struct seat *seat, bool answered_all_that_ran)
{
    tell(seat, FRAME_CLOSED, answered_all_that_ran, TEXT(""));
    session_set_departure(seat->session, DEPARTURE_CLEAN);
    destroy(seat);
}

static size_t slots_for(const struct seat *seat, struct text pattern)
{
    char key[QUEUE_NAME_BYTES_MAX + 2];
    *text_put(key, pattern) = '\0';
    return seat->slots ? GPOINTER_TO_SIZE(g_hash_table_lookup(seat->slots, key)) : 0;
}

static void set_slots(struct seat *seat, struct text pattern, size_t count)
{
    g_hash_table_insert(seat->slots, g_strndup(pattern.data, pattern.size),
                        GSIZE_TO_POINTER(count));
}

static enum credit credit(void *owner, struct text pattern)
{
    struct seat *seat = owner;
    if (seat->credit != CREDIT_SHARED || !pattern.size || slots_for(seat, pattern))
        return seat->credit;
    tell(seat, FRAME_WANT, 0, pattern);
    return CREDIT_NONE;
}

static void await_isolation(void *owner, bool is_awaited)
{
    struct seat *seat = owner;
    if (!seat->isolated_tag)
        tell(seat, FRAME_ISOLATE, is_awaited, TEXT(""));
}

static void delivered(void *owner, struct text pattern, uint64_t tag)
{
    struct seat *seat = owner;
    if (seat->credit == CREDIT_ALONE) {
        seat->credit = CREDIT_NONE;
        seat->isolated_tag = tag;
        return;
    }
    if (!pattern.size)
        return;
    set_slots(seat, pattern, slots_for(seat, pattern) - 1);
    g_hash_table_insert(seat->patterns, GSIZE_TO_POINTER(tag),
                        g_strndup(pattern.data, pattern.size));
}

static void ended(void *owner, uint64_t tag)
{
    struct seat *seat = owner;
    tell(seat, FRAME_ENDED, tag, TEXT(""));
    if (tag == seat->isolated_tag) {
        seat->isolated_tag = 0;
        tell(seat, FRAME_ISOLATE, false, TEXT(""));
    }
    const char *pattern =
        seat->patterns ? g_hash_table_lookup(seat->patterns, GSIZE_TO_POINTER(tag)) : NULL;
    if (pattern) {
        tell(seat, FRAME_RETURN, 1, text_of(pattern));
        g_hash_table_remove(seat->patterns, GSIZE_TO_POINTER(tag));
    }
}

static void start_loan(struct seat *seat)
{
    seat->borrowed_us = seat->shard->host->now_us;
    list_append(&seat->shard->borrowing_seats, &seat->in_borrowing);
    session_resume(seat->session);
}

static void borrow(struct seat *seat, struct text pattern, size_t count)
{
    if (!seat->slots) {
        seat->slots = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        seat->patterns = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    }
    set_slots(seat, pattern, slots_for(seat, pattern) + count);
    start_loan(seat);
}

static gboolean return_slots(void *pattern, void *count, void *seat)
{
    if (count)
        tell(seat, FRAME_RETURN, GPOINTER_TO_SIZE(count), text_of(pattern));
    return true;
}

void seats_return_slots(struct shard *shard, bool is_busy)
{
    for (struct list *node; (node = list_first(&shard->borrowing_seats));) {
        struct seat *seat = OWNER(node, struct seat, in_borrowing);
        if (is_busy && shard->host->now_us - seat->borrowed_us < LOAN_US_MAX)
            return;
        if (seat->slots)
            g_hash_table_foreach_remove(seat->slots, return_slots, seat);
        if (seat->credit == CREDIT_ALONE)
            session_end_isolation(seat->session);
        list_remove(node);
    }
}

static bool find_grant(void *seat, const uint8_t *digest, struct grant *grant)
{
    (void)digest;
    *grant = ((struct seat *)seat)->grant;
    return true;
}

static void open_seat(struct host *host, struct link *link, const struct frame *frame)
{
    static const struct session_meter meter = {credit, await_isolation, delivered, ended};
    struct shard *shard = frame->number < host->shard_count ? &host->shards[frame->number] : NULL;
    if (!shard || !shard->engine || shard->is_leaving || frame->body.size != sizeof(struct grant)) {
        link_send(link, (struct frame){.kind = FRAME_CLOSED, .leg = frame->leg, .number = true});
        return;
    }
    struct seat *seat = g_new(struct seat, 1);
    *seat = (struct seat){.shard = shard,
                          .link = link,
                          .leg = frame->leg,
                          .keyring = {seat, find_grant},
                          .credit = CREDIT_SHARED};
    memcpy(&seat->grant, frame->body.data, sizeof seat->grant);
    seat->session = session_create(shard->engine, seat, gate_with_keyring(&seat->keyring));
    session_set_meter(seat->session, &meter);
    list_append(&shard->seats, &seat->in_shard);
    link_attach(link, seat->leg, seat);
}

static void receive(void *host, struct link *link, void *end, const struct frame *frame)
{
    struct seat *seat = end;
    if (!seat) {
        if (frame->kind == FRAME_OPEN)
            open_seat(host, link, frame);
        return;
    }
    if (frame->kind == FRAME_COMMANDS) {
        bytes_add(&seat->input, frame->body);
    } else if (frame->kind == FRAME_TAKEN) {
        seat->untaken -= MIN(seat->untaken, frame->number);
    } else if (frame->kind == FRAME_LEND && frame->body.size <= QUEUE_NAME_BYTES_MAX + 1) {
        borrow(seat, frame->body, frame->number);
    } else if (frame->kind == FRAME_GRANT && frame->body.size == sizeof seat->grant) {
        memcpy(&seat->grant, frame->body.data, sizeof seat->grant);
        engine_refresh(seat->shard->engine, log_is_on(LOG_LEVEL_DEBUG));
    } else if (frame->kind == FRAME_CREDIT && frame->number <= CREDIT_ALONE) {
        seat->credit = (enum credit)frame->number;
        start_loan(seat);
    } else if (frame->kind == FRAME_CLOSE) {
        session_set_departure(seat->session, (enum departure)frame->number);
        hang_up(seat);
    }
    list_join(&seat->shard->stirred_seats, &seat->in_stirred);
}

/* A node or the network has failed, which is no fault of the jobs. */
static void lose(void *end)
{
    struct seat *seat = end;
    seat->link = NULL;
    close_seat(seat, false);
}

struct link_user host_link_user(struct host *host)
{
    return (struct link_user){host, receive, lose};
}

static void attend(struct shard *shard, struct seat *seat)
{
    struct text output = session_output(seat->session);
    if (seat->link)
        output.size = MIN(output.size, LEG_WINDOW_BYTES - seat->untaken);
    if (output.size) {
        tell(seat, FRAME_OUTPUT, 0, output);
        seat->untaken += seat->link ? output.size : 0;
        session_sent(seat->session, output.size);
    }

    enum session_phase phase = session_phase(seat->session);
    if (phase == SESSION_READING && buffer_size(&seat->input) && !shard->is_leaving) {
        session_receive(seat->session, buffer_text(&seat->input), false, shard->host->reading);
        buffer_deinit(&seat->input);
    } else if (phase == SESSION_READING && !seat->link) {
        destroy(seat);
    } else if (phase == SESSION_FINISHED && !session_output(seat->session).size) {
        /* An engine that stops answers every command that it has run. */
        close_seat(seat, shard->is_leaving);
    }
}

void seats_attend(struct shard *shard)
{
    for (struct list *node; (node = list_pop(&shard->stirred_seats));)
        attend(shard, OWNER(node, struct seat, in_stirred));
    for (struct seat *seat; (seat = engine_next_attention(shard->engine));)
        attend(shard, seat);
}

void seats_cut(struct shard *shard, bool only_clogged)
{
    struct list unseen = {0};
    list_splice(&unseen, &shard->seats);
    for (struct list *node; (node = list_pop(&unseen));) {
        struct seat *seat = OWNER(node, struct seat, in_shard);
        if (!only_clogged || seat->untaken == LEG_WINDOW_BYTES)
            close_seat(seat, false);
        else
            list_append(&shard->seats, node);
    }
}
