#include "daemon/cluster/router/tags.h"

#include "daemon/cluster/links/bytes.h"

/* A memo has one for each tag of the request. */
struct named_tag {
    uint64_t tag;
    struct tag_source source;
};

void tags_split(struct downstream *downstream, const struct request *request, struct buffer *memo)
{
    struct list parts = {0};
    struct named_tag named;
    for (struct text words = request->words; request_next_tag(&words, &named.tag);) {
        named.source = tag_map_find(&downstream->tags, named.tag);
        bytes_add(memo, BYTES_OF(named));
        if (!named.source.tag)
            continue;
        struct upstream *upstream = downstream->upstreams[named.source.shard];
        tag_add(&upstream->words, named.source.tag);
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
static bool next_named(const struct downstream *downstream, struct text *memo,
                       struct named_tag *named, struct upstream **upstream)
{
    if (!memo->size)
        return false;
    memcpy(named, memo->data, sizeof *named);
    *memo = text_after(*memo, sizeof *named);
    *upstream = named->source.tag ? downstream->upstreams[named->source.shard] : NULL;
    return true;
}

/* A shard lists the tags that it did not find in the order given, or NO_TAGS for them all. */
static bool was_found(struct upstream *upstream, uint64_t tag)
{
    struct text rest = upstream->unknown_tags;
    uint64_t next = 0;
    if (!request_next_tag(&rest, &next) || (next && next != tag))
        return true;
    if (next)
        upstream->unknown_tags = rest;
    return false;
}

static void complete(struct downstream *downstream, enum verb verb, struct text memo)
{
    struct buffer unknown = {0};
    struct named_tag named;
    for (struct upstream *upstream; next_named(downstream, &memo, &named, &upstream);)
        if (!upstream || !was_found(upstream, named.source.tag))
            tag_add(&unknown, named.tag);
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
    struct named_tag named;
    struct upstream *upstream;
    for (struct text rest = memo; has_all && next_named(downstream, &rest, &named, &upstream);) {
        if (!upstream || list_is_linked(&upstream->in_parts) ||
            !(has_all = upstream_peek_result(upstream, &result)))
            continue;
        list_append(&parts, &upstream->in_parts);
        upstream->unknown_tags = result.data;
        if (result.status == STATUS_ERROR)
            error = result;
        else
            changed_something = true;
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
