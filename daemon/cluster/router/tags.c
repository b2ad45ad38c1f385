#include "daemon/cluster/router/tags.h"

#include "daemon/cluster/links/bytes.h"

/* A memo has one for each word of the request, and then the word. */
struct named {
    struct tag_source source; /* for a receipt, its tag is 0 */
    uint32_t size;
    bool is_receipt;
};

static bool is_sent(struct named named)
{
    return named.is_receipt || named.source.tag;
}

void tags_split(struct downstream *downstream, const struct request *request, struct buffer *memo)
{
    struct list parts = {0};
    struct text words = request->words;
    for (struct lease_name name; lease_name_take(&words, &name);) {
        struct named named = {
            name.is_receipt
                ? tag_source_of(shard_of(receipt_queue(name.word), downstream->router->shard_count),
                                0)
                : tag_map_find(&downstream->tags, name.tag),
            (uint32_t)name.word.size, name.is_receipt};
        bytes_add(memo, BYTES_OF(named));
        bytes_add(memo, name.word);
        if (!is_sent(named))
            continue;
        struct upstream *upstream = upstream_for(downstream, named.source.shard);
        word_add(&upstream->words, name.is_receipt ? name.word : TEXT(""));
        if (!name.is_receipt)
            buffer_add_number(&upstream->words, (int64_t)named.source.tag);
        list_join(&parts, &upstream->in_parts);
    }
    struct request part = *request;
    for (struct list *node; (node = list_pop(&parts));) {
        struct upstream *upstream = OWNER(node, struct upstream, in_parts);
        bytes_check(&upstream->words);
        part.words = buffer_text(&upstream->words);
        upstream_send(upstream, &part);
        buffer_take(&upstream->words, part.words.size);
    }
}

/* False after the last. `*upstream` is NULL for a tag whose lease was over. */
static bool next_named(const struct downstream *downstream, struct text *memo, struct named *named,
                       struct text *word, struct upstream **upstream)
{
    if (!memo->size)
        return false;
    memcpy(named, memo->data, sizeof *named);
    *word = (struct text){memo->data + sizeof *named, named->size};
    *memo = text_after(*memo, sizeof *named + named->size);
    *upstream = is_sent(*named) ? downstream->upstreams[named->source.shard] : NULL;
    return true;
}

/* A shard lists the words that it did not find, in the order given. A tag may have become NO_TAG.
 */
static bool was_found(struct upstream *upstream, struct named named, struct text word)
{
    struct text rest = upstream->unknown_tags;
    struct lease_name next;
    if (!lease_name_take(&rest, &next) || next.is_receipt != named.is_receipt ||
        (next.is_receipt ? !text_equal(next.word, word) : next.tag && next.tag != named.source.tag))
        return true;
    upstream->unknown_tags = rest;
    return false;
}

static void complete(struct downstream *downstream, enum verb verb, struct text memo)
{
    struct buffer unknown = {0};
    struct named named;
    struct text word;
    for (struct upstream *upstream; next_named(downstream, &memo, &named, &word, &upstream);)
        if (!upstream || !was_found(upstream, named, word))
            word_add(&unknown, word);
    bytes_check(&unknown);
    session_complete(downstream->session,
                     &(struct result){verb, buffer_size(&unknown) ? STATUS_NOT_FOUND : STATUS_OK,
                                      .data = buffer_text(&unknown)});
    buffer_deinit(&unknown);
}

bool tags_join(struct downstream *downstream, enum verb verb, struct text memo)
{
    struct list parts = {0};
    struct result result, error = {0};
    bool has_all = true, changed_something = false;
    struct named named;
    struct text word;
    struct upstream *upstream;
    for (struct text rest = memo;
         has_all && next_named(downstream, &rest, &named, &word, &upstream);) {
        if (!upstream || list_is_linked(&upstream->in_parts) ||
            !(has_all = upstream_peek_result(upstream, &result)))
            continue;
        list_append(&parts, &upstream->in_parts);
        upstream->unknown_tags = result.data;
        if (result.status == STATUS_ERROR)
            error = result;
        else
            changed_something = command_specs[verb].access != ACCESS_READS;
    }
    if (has_all && error.status != STATUS_ERROR)
        complete(downstream, verb, memo);
    else if (has_all && !changed_something)
        session_complete(downstream->session, &error);
    else if (has_all)
        downstream_abort(downstream); /* an error would say that nothing has changed */
    for (struct list *node; (node = list_pop(&parts));)
        if (has_all)
            upstream_drop_result(OWNER(node, struct upstream, in_parts));
    return has_all;
}
