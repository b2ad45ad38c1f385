#include "daemon/cluster/router/credits.h"

enum { PREFIXES_MAX = 1024 }; /* of one connection */

struct prefetch {
    struct list in_changed;
    char pattern[PATTERN_BYTES_MAX];
    uint32_t slots; /* 0 after UNSUB */
    uint32_t lent;
    GQueue wanting; /* of upstreams */
    uint32_t lent_by_shard[];
};

static void destroy(void *memory)
{
    struct prefetch *prefetch = memory;
    list_remove(&prefetch->in_changed);
    g_queue_clear(&prefetch->wanting);
    g_free(prefetch);
}

static struct prefetch *find(const struct downstream *downstream, struct text pattern)
{
    g_autofree char *key = g_strndup(pattern.data, pattern.size);
    return downstream->prefetches ? g_hash_table_lookup(downstream->prefetches, key) : NULL;
}

static void note_change(struct downstream *downstream, struct prefetch *prefetch)
{
    list_join(&downstream->changed_prefetches, &prefetch->in_changed);
    downstream_wake(downstream);
}

bool credits_subscribe(struct downstream *downstream, const struct request *request,
                       struct error *err)
{
    if (!downstream->prefetches)
        downstream->prefetches = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, destroy);
    char pattern[PATTERN_BYTES_MAX];
    struct prefetch *prefetch = find(downstream, request_pattern(request, pattern));
    bool is_sub = request->verb == VERB_SUB;
    if (!prefetch) {
        if (is_sub && g_hash_table_size(downstream->prefetches) >= PREFIXES_MAX)
            return error_set(err, ERROR_FULL,
                             "a connection can subscribe to %d prefixes; use shorter ones",
                             PREFIXES_MAX);
        prefetch = g_malloc0(sizeof *prefetch + downstream->router->shard_count * sizeof(uint32_t));
        request_pattern(request, prefetch->pattern);
        g_hash_table_insert(downstream->prefetches, prefetch->pattern, prefetch);
    }
    prefetch->slots =
        is_sub ? (uint32_t)request_number(request, OPTION_PREFETCH, PREFETCH_DEFAULT) : 0;
    note_change(downstream, prefetch);
    return true;
}

static void take_back(struct prefetch *prefetch, struct upstream *upstream, uint64_t slots)
{
    uint32_t count = (uint32_t)MIN(slots, prefetch->lent_by_shard[upstream->shard]);
    prefetch->lent_by_shard[upstream->shard] -= count;
    prefetch->lent -= count;
    note_change(upstream->downstream, prefetch);
}

static void set_credit(struct upstream *upstream, enum credit credit)
{
    if (upstream->credit != credit)
        upstream_tell(upstream, FRAME_CREDIT, credit, TEXT(""));
    upstream->credit = credit;
}

void credits_receive(struct upstream *upstream, const struct frame *frame)
{
    struct downstream *downstream = upstream->downstream;
    if (frame->kind == FRAME_ISOLATE) {
        list_remove(&upstream->in_isolating);
        if (frame->number)
            list_append(&downstream->isolating_upstreams, &upstream->in_isolating);
        set_credit(upstream, CREDIT_NONE);
        downstream->is_held = true;
        downstream_wake(downstream);
        return;
    }
    struct prefetch *prefetch = find(downstream, frame->body);
    if (prefetch && frame->kind == FRAME_RETURN) {
        take_back(prefetch, upstream, frame->number);
    } else if (prefetch && !g_queue_find(&prefetch->wanting, upstream)) {
        g_queue_push_tail(&prefetch->wanting, upstream);
        note_change(downstream, prefetch);
    }
}

static void forget(void *pattern, void *prefetch, void *upstream)
{
    (void)pattern;
    g_queue_remove(&((struct prefetch *)prefetch)->wanting, upstream);
    take_back(prefetch, upstream, UINT64_MAX);
}

void credits_forget(struct upstream *upstream)
{
    list_remove(&upstream->in_isolating);
    if (upstream->downstream->prefetches)
        g_hash_table_foreach(upstream->downstream->prefetches, forget, upstream);
}

static void lend(struct downstream *downstream, struct prefetch *prefetch)
{
    while (prefetch->lent < prefetch->slots && prefetch->wanting.length) {
        uint32_t share = MAX(1, (prefetch->slots - prefetch->lent) / prefetch->wanting.length);
        struct upstream *upstream = g_queue_pop_head(&prefetch->wanting);
        prefetch->lent += share;
        prefetch->lent_by_shard[upstream->shard] += share;
        upstream_tell(upstream, FRAME_LEND, share, text_of(prefetch->pattern));
    }
    if (!prefetch->slots && !prefetch->lent)
        g_hash_table_remove(downstream->prefetches, prefetch->pattern);
}

void credits_run(struct downstream *downstream)
{
    for (struct list *node; (node = list_pop(&downstream->changed_prefetches));)
        lend(downstream, OWNER(node, struct prefetch, in_changed));

    /* Keep other jobs from a connection that is to have one alone, or whose node is stopping. */
    const struct router *router = downstream->router;
    bool is_stopping = router->sessions.phase != SESSIONS_RUNNING, was_held = downstream->is_held;
    struct list *first = is_stopping ? NULL : list_first(&downstream->isolating_upstreams);
    downstream->is_held = first || is_stopping;
    if (!downstream->upstreams || !(was_held || downstream->is_held))
        return;
    for (size_t shard = 0; shard < router->shard_count; shard++) {
        struct upstream *upstream = downstream->upstreams[shard];
        if (upstream && &upstream->in_isolating != first)
            set_credit(upstream, downstream->is_held ? CREDIT_NONE : CREDIT_SHARED);
        else if (upstream && !tag_map_count(&downstream->tags))
            set_credit(upstream, CREDIT_ALONE);
    }
}

void credits_deinit(struct downstream *downstream)
{
    g_clear_pointer(&downstream->prefetches, g_hash_table_unref);
}
