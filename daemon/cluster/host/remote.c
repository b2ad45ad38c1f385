/* A remote session is the owner's end of a stream. Its router has checked its requests' rights. */

#include "daemon/cluster/host/internal.h"
#include "daemon/cluster/links/bytes.h"
#include "daemon/session/binary.h"

/* Slots that an engine has been too busy to use are kept for this long. */
enum { LOAN_US_MAX = 5000 };

struct remote {
    struct list in_changed, in_shard, in_borrowing;
    struct shard *shard;
    struct link *link; /* NULL once the client has gone, while its last commands run */
    uint64_t stream_id;
    struct session *session;
    struct session_owner owner;
    struct meter meter;
    struct buffer input;
    size_t untaken;

    GHashTable *slots;    /* pattern -> how many are lent and unused */
    GHashTable *patterns; /* tag -> the pattern whose slot it holds */
    int64_t borrowed_us;

    enum credit credit;
    uint64_t isolated_tag; /* of the job that it holds alone, or 0 */
};

static void tell(const struct remote *remote, enum frame_kind kind, uint64_t number,
                 struct text body)
{
    if (remote->link)
        link_send(remote->link, (struct frame){kind, remote->stream_id, number, body});
}

static void hang_up(struct remote *remote)
{
    if (remote->link)
        link_detach(remote->link, remote->stream_id);
    remote->link = NULL;
}

static void destroy(struct remote *remote)
{
    hang_up(remote);
    session_destroy(remote->session);
    list_remove(&remote->in_shard);
    list_remove(&remote->in_changed);
    list_remove(&remote->in_borrowing);
    buffer_deinit(&remote->input);
    g_clear_pointer(&remote->slots, g_hash_table_unref);
    g_clear_pointer(&remote->patterns, g_hash_table_unref);
    g_free(remote);
}

static void close_remote(struct remote *remote, bool answered_all_that_ran)
{
    tell(remote, FRAME_CLOSED, answered_all_that_ran, TEXT(""));
    session_set_departure(remote->session, DEPARTURE_CLEAN);
    destroy(remote);
}

static size_t slots_for(const struct remote *remote, struct text pattern)
{
    char key[PATTERN_BYTES_MAX];
    *text_put(key, pattern) = '\0';
    return remote->slots ? GPOINTER_TO_SIZE(g_hash_table_lookup(remote->slots, key)) : 0;
}

static void set_slots(struct remote *remote, struct text pattern, size_t count)
{
    g_hash_table_insert(remote->slots, g_strndup(pattern.data, pattern.size),
                        GSIZE_TO_POINTER(count));
}

static enum credit credit(struct meter *meter, struct text pattern)
{
    struct remote *remote = OWNER(meter, struct remote, meter);
    if (remote->credit != CREDIT_SHARED || !pattern.size || slots_for(remote, pattern))
        return remote->credit;
    tell(remote, FRAME_WANT, 0, pattern);
    return CREDIT_NONE;
}

static void await_isolation(struct meter *meter, bool is_awaited)
{
    struct remote *remote = OWNER(meter, struct remote, meter);
    if (!remote->isolated_tag)
        tell(remote, FRAME_ISOLATE, is_awaited, TEXT(""));
}

static void delivered(struct meter *meter, struct text pattern, uint64_t tag)
{
    struct remote *remote = OWNER(meter, struct remote, meter);
    if (remote->credit == CREDIT_ALONE) {
        remote->credit = CREDIT_NONE;
        remote->isolated_tag = tag;
        return;
    }
    if (!pattern.size)
        return;
    set_slots(remote, pattern, slots_for(remote, pattern) - 1);
    g_hash_table_insert(remote->patterns, GSIZE_TO_POINTER(tag),
                        g_strndup(pattern.data, pattern.size));
}

static void ended(struct meter *meter, uint64_t tag)
{
    struct remote *remote = OWNER(meter, struct remote, meter);
    tell(remote, FRAME_ENDED, tag, TEXT(""));
    if (tag == remote->isolated_tag) {
        remote->isolated_tag = 0;
        tell(remote, FRAME_ISOLATE, false, TEXT(""));
    }
    const char *pattern =
        remote->patterns ? g_hash_table_lookup(remote->patterns, GSIZE_TO_POINTER(tag)) : NULL;
    if (pattern) {
        tell(remote, FRAME_RETURN, 1, text_of(pattern));
        g_hash_table_remove(remote->patterns, GSIZE_TO_POINTER(tag));
    }
}

static void start_loan(struct remote *remote)
{
    remote->borrowed_us = remote->shard->host->now_us;
    list_append(&remote->shard->borrowing_remotes, &remote->in_borrowing);
    if (session_client(remote->session))
        client_ask_meter(session_client(remote->session));
}

static void borrow(struct remote *remote, struct text pattern, size_t count)
{
    if (!remote->slots) {
        remote->slots = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        remote->patterns = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    }
    set_slots(remote, pattern, slots_for(remote, pattern) + count);
    start_loan(remote);
}

static gboolean return_slots(void *pattern, void *count, void *remote)
{
    if (count)
        tell(remote, FRAME_RETURN, GPOINTER_TO_SIZE(count), text_of(pattern));
    return true;
}

void remotes_return_slots(struct shard *shard, bool is_busy)
{
    for (struct list *node; (node = list_first(&shard->borrowing_remotes));) {
        struct remote *remote = OWNER(node, struct remote, in_borrowing);
        if (is_busy && shard->host->now_us - remote->borrowed_us < LOAN_US_MAX)
            return;
        if (remote->slots)
            g_hash_table_foreach_remove(remote->slots, return_slots, remote);
        if (remote->credit == CREDIT_ALONE && session_client(remote->session))
            client_end_isolation(session_client(remote->session));
        list_remove(node);
    }
}

static void move_bytes(struct session_owner *owner)
{
    struct remote *remote = OWNER(owner, struct remote, owner);
    struct shard *shard = remote->shard;
    struct text output = session_output(remote->session);
    if (remote->link)
        output.size = MIN(output.size, STREAM_WINDOW_BYTES - remote->untaken);
    if (output.size) {
        tell(remote, FRAME_OUTPUT, 0, output);
        remote->untaken += remote->link ? output.size : 0;
        session_sent(remote->session, output.size);
    }

    enum session_phase phase = session_phase(remote->session);
    if (phase == SESSION_READING && buffer_size(&remote->input) && !shard->is_leaving) {
        session_receive(remote->session, buffer_text(&remote->input), false, shard->host->reading);
        buffer_deinit(&remote->input);
    } else if (phase == SESSION_READING && !remote->link) {
        destroy(remote);
    } else if (phase == SESSION_FINISHED && !session_output(remote->session).size) {
        /* An engine that stops answers every command that it has run. */
        close_remote(remote, shard->is_leaving);
    }
}

static void open_remote(struct host *host, struct link *link, const struct frame *frame)
{
    struct shard *shard = frame->number < host->shard_count ? &host->shards[frame->number] : NULL;
    if (!shard || !shard->instance.engine || shard->is_leaving) {
        link_send(link, (struct frame){
                            .kind = FRAME_CLOSED, .stream_id = frame->stream_id, .number = true});
        return;
    }
    struct remote *remote = g_new(struct remote, 1);
    *remote = (struct remote){.shard = shard,
                              .link = link,
                              .stream_id = frame->stream_id,
                              .owner = {move_bytes},
                              .meter = {credit, await_isolation, delivered, ended},
                              .credit = CREDIT_SHARED};
    remote->session =
        session_create(&shard->instance.sessions, &remote->owner, &binary_codec, GATE_OPEN);
    client_set_meter(session_client(remote->session), &remote->meter);
    list_append(&shard->remotes, &remote->in_shard);
    link_attach(link, remote->stream_id, remote);
}

static void receive(void *host, struct link *link, void *end, const struct frame *frame)
{
    struct remote *remote = end;
    if (!remote) {
        if (frame->kind == FRAME_OPEN)
            open_remote(host, link, frame);
        return;
    }
    if (frame->kind == FRAME_REQUESTS) {
        bytes_add(&remote->input, frame->body);
    } else if (frame->kind == FRAME_TAKEN) {
        remote->untaken -= MIN(remote->untaken, frame->number);
    } else if (frame->kind == FRAME_LEND && frame->body.size < PATTERN_BYTES_MAX) {
        borrow(remote, frame->body, frame->number);
    } else if (frame->kind == FRAME_CREDIT && frame->number <= CREDIT_ALONE) {
        remote->credit = (enum credit)frame->number;
        start_loan(remote);
    } else if (frame->kind == FRAME_CLOSE) {
        session_set_departure(remote->session, (enum departure)frame->number);
        hang_up(remote);
    }
    list_join(&remote->shard->changed_remotes, &remote->in_changed);
}

/* A node or the network has failed, which is no fault of the jobs. */
static void lose(void *end)
{
    struct remote *remote = end;
    remote->link = NULL;
    close_remote(remote, false);
}

struct link_user host_link_user(struct host *host)
{
    return (struct link_user){host, receive, lose};
}

void remotes_move_bytes(struct shard *shard)
{
    for (struct list *node; (node = list_pop(&shard->changed_remotes));)
        move_bytes(&OWNER(node, struct remote, in_changed)->owner);
    sessions_notify(&shard->instance.sessions);
}

void remotes_close(struct shard *shard, bool only_clogged)
{
    struct list unseen = {0};
    list_splice(&unseen, &shard->remotes);
    for (struct list *node; (node = list_pop(&unseen));) {
        struct remote *remote = OWNER(node, struct remote, in_shard);
        if (!only_clogged || remote->untaken == STREAM_WINDOW_BYTES)
            close_remote(remote, false);
        else
            list_append(&shard->remotes, node);
    }
}
