/* Each seat numbers its own deliveries, and a client must see one series. */

#include "daemon/cluster/router/internal.h"
#include "protocol/words.h"

/* Also, in a due's note, each tag that a command named; `seat_tag` is 0 where the lease is over. */
struct holding {
    uint64_t tag, seat_tag;
    uint64_t shard;
};

static void *key(uint64_t tag)
{
    return GSIZE_TO_POINTER(tag);
}

static void need_tables(struct leg *leg)
{
    if (!leg->channel->holdings)
        leg->channel->holdings = g_hash_table_new(NULL, NULL);
    if (!leg->holdings)
        leg->holdings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

uint64_t holdings_add(struct leg *leg, uint64_t seat_tag)
{
    need_tables(leg);
    uint64_t tag = ++leg->channel->last_tag;
    leg->last_tag = seat_tag;
    if (!g_hash_table_remove(leg->holdings, key(seat_tag))) {
        struct holding *holding = g_new(struct holding, 1);
        *holding = (struct holding){tag, seat_tag, leg->shard};
        g_hash_table_insert(leg->holdings, key(seat_tag), holding);
        g_hash_table_insert(leg->channel->holdings, key(tag), holding);
    }
    return tag;
}

static void forget(void *seat_tag, void *holding, void *channel)
{
    (void)seat_tag;
    if (holding)
        g_hash_table_remove(((struct channel *)channel)->holdings,
                            key(((struct holding *)holding)->tag));
}

void holdings_end(struct leg *leg, uint64_t seat_tag)
{
    need_tables(leg);
    if (seat_tag > leg->last_tag) {
        /* The job is still to come, and will find this mark. */
        g_hash_table_insert(leg->holdings, key(seat_tag), NULL);
        return;
    }
    forget(NULL, g_hash_table_lookup(leg->holdings, key(seat_tag)), leg->channel);
    g_hash_table_remove(leg->holdings, key(seat_tag));
}

void holdings_end_all(struct leg *leg)
{
    leg->last_tag = 0;
    if (leg->holdings)
        g_hash_table_foreach(leg->holdings, forget, leg->channel);
    g_clear_pointer(&leg->holdings, g_hash_table_unref);
}

/* Put the command together in the legs that hold its jobs, with their own tags. */
void holdings_dispatch(struct channel *channel, const struct request *request, struct text line,
                       size_t words_offset)
{
    struct buffer *note = &channel->router->scratch;
    buffer_take(note, buffer_size(note));
    struct list parts = {0};
    uint64_t tag = 0;
    for (struct text words = request->words; request_next_tag(&words, &tag);) {
        const struct holding *held =
            channel->holdings ? g_hash_table_lookup(channel->holdings, key(tag)) : NULL;
        struct holding named = held ? *held : (struct holding){.tag = tag};
        bytes_add(note, BYTES_OF(named));
        if (!held)
            continue;
        struct leg *leg = channel->legs[held->shard];
        bytes_add(&leg->part, list_is_linked(&leg->in_parts)
                                  ? TEXT(" ")
                                  : (struct text){line.data, words_offset});
        buffer_add_number(&leg->part, (int64_t)held->seat_tag);
        list_join(&parts, &leg->in_parts);
    }
    for (struct list *node; (node = list_pop(&parts));) {
        struct leg *leg = OWNER(node, struct leg, in_parts);
        bytes_add(&leg->part, text_after(line, words_offset + request->words.size));
        leg_add_command(leg, request->verb, buffer_text(&leg->part));
        buffer_take(&leg->part, buffer_size(&leg->part));
    }
    dues_add(channel, (struct due){.kind = DUE_TAGS, .verb = request->verb}, buffer_text(note));
}

static struct holding named_at(struct text note, size_t offset)
{
    struct holding named;
    memcpy(&named, note.data + offset, sizeof named);
    return named;
}

/* A seat's NOT_FOUND lists its tags in the order given, or none to mean them all. */
static bool was_found(struct leg *leg, uint64_t seat_tag)
{
    struct text reply = inbox_first_reply(leg);
    if (is_ok(reply) || text_equal(reply, TEXT("NOT_FOUND\r\n")))
        return is_ok(reply);
    struct text rest = leg->unknown_tags;
    uint64_t next = 0;
    if (!request_next_tag(&rest, &next) || next != seat_tag)
        return true;
    leg->unknown_tags = rest;
    return false;
}

static void add_reply(struct channel *channel, enum verb verb, struct text note)
{
    bool found_all = true;
    for (size_t offset = 0; offset < note.size; offset += sizeof(struct holding)) {
        struct holding named = named_at(note, offset);
        if (named.seat_tag && was_found(channel->legs[named.shard], named.seat_tag))
            continue;
        if (found_all)
            bytes_add(&channel->output, TEXT("NOT_FOUND"));
        found_all = false;
        if (verb != VERB_NACK)
            buffer_printf(&channel->output, " %llu", (unsigned long long)named.tag);
    }
    bytes_add(&channel->output, found_all ? TEXT("OK\r\n") : TEXT("\r\n"));
}

bool holdings_pay(struct channel *channel, enum verb verb, struct text note)
{
    for (size_t offset = 0; offset < note.size; offset += sizeof(struct holding)) {
        struct holding named = named_at(note, offset);
        if (named.seat_tag && !inbox_await_reply(channel->legs[named.shard]).size)
            return false;
    }
    struct list parts = {0};
    struct text refused = {0};
    bool changed_something = false;
    for (size_t offset = 0; offset < note.size; offset += sizeof(struct holding)) {
        struct holding named = named_at(note, offset);
        if (!named.seat_tag)
            continue;
        struct leg *leg = channel->legs[named.shard];
        struct text reply = inbox_first_reply(leg);
        list_join(&parts, &leg->in_parts);
        leg->unknown_tags = (struct text){reply.data, reply.size - strlen("\r\n")};
        word_take(&leg->unknown_tags);
        if (text_starts_with(reply, TEXT("ERR")))
            refused = reply;
        else
            changed_something = true;
    }
    if (!refused.size)
        add_reply(channel, verb, note);
    else if (!changed_something)
        bytes_add(&channel->output, refused);
    for (struct list *node; (node = list_pop(&parts));)
        inbox_drop_reply(OWNER(node, struct leg, in_parts));
    /* An ERR would say that nothing has changed. */
    if (refused.size && changed_something)
        channel_abandon(channel);
    return !channel->is_finished;
}
