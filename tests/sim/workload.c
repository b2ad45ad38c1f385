#include "tests/sim/workload.h"

#include "protocol/names.h"

#define PICK(...)                                                                                  \
    ((const char *const[]){                                                                        \
        __VA_ARGS__})[roll(sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))]

static const char *const queue_names[] = {"a1", "b1", "a2", "b2"};

/* The command being written. Words are added one statement at a time, so that the order of the
 * dice does not depend on the compiler. */
static GString *line;
#define add(...) g_string_append_printf(line, __VA_ARGS__)

int64_t workload_duration_us(void)
{
    int64_t span_us = world.weather.span_us;
    return one_in(2) ? roll(5) * span_us / 2 : roll(2 * span_us);
}

static void add_duration(const char *name)
{
    add(" %s=%lldus", name, (long long)(US_PER_MS + workload_duration_us()));
}

static void add_queue(const char *verb)
{
    add("%s %s", verb, queue_names[roll(world.weather.queue_count)]);
}

static void add_id(const char *before)
{
    add(" %sj%ld", before, roll(world.weather.id_count));
}

static void add_instant(const char *before)
{
    int64_t span_us = world.weather.span_us;
    int64_t us = world_wall_us() / span_us * span_us + workload_duration_us();
    add(" %s@%lld.%06lld", before, (long long)(us / US_PER_S), (long long)(us % US_PER_S));
}

static void add_when(void)
{
    if (one_in(5))
        add(" now");
    else if (one_in(3))
        add_instant("");
    else if (one_in(15))
        add(" %s", PICK("400d", "3w", "1us", "@99999999999", "@1700000000"));
    else
        add(" %lldus", (long long)workload_duration_us());
}

static void add_route(bool may_be_unknown)
{
    if (one_in(30) && may_be_unknown)
        add(" %s", PICK("endpoint=unknown", "url=ftp://one:21/x"));
    else
        add(" %s", PICK("endpoint=named", "url=http://one:80/x", "url=http://one:80/y",
                        "url=http://two:80/x"));
}

static void add_reason(void)
{
    add(" reason=\"%0*d\"", one_in(world.weather.is_backlogged ? 2 : 8) ? 600 : 5, (int)roll(100));
}

static void add_group(void)
{
    add(" group=g%ld", roll(MODEL_GROUPS));
}

static void add_backoff(void)
{
    add_duration("backoff");
    add(",%lldus", (long long)(US_PER_MS + workload_duration_us()));
}

static void add_series(bool is_restored)
{
    if (one_in(4))
        add(" cron=\"%s\"", PICK("* * * * *", "*/20 * * * *"));
    else if (one_in(2))
        add_duration("every");
    else
        add(" every=%lldus", (long long)(US_PER_MS + world.weather.span_us));
    if (one_in(2))
        add(" missed=%s", PICK("all", "all", "skip"));
    if (one_in(2))
        add(" count=%ld", 1 + roll(4));
    if (one_in(6))
        add_instant("until=");
    if (is_restored)
        add(" fired=%ld", roll(2));
}

static void add_job(bool is_restored)
{
    if (world.weather.has_webhooks && one_in(3))
        add_route(!is_restored);
    if (one_in(5))
        add(" attempts=%ld", 1 + roll(3));
    if (one_in(10))
        add_duration("expires");
    if (world.weather.has_groups && !one_in(5))
        add_group();
    if (one_in(10))
        add_backoff();
    if (one_in(10))
        add_duration("jitter");
    if (one_in(8))
        add_series(is_restored);
    long size = roll(one_in(3) ? (long)world.weather.payload_bytes_max + 1 : 30);
    add(" bytes=%ld", size);
    add_when();
    add("\n");
    for (uint64_t letters = dice_next(&world.dice); size--; letters += letters >> 7 | 1)
        g_string_append_c(line, "abcdefghijklm \r\n"[letters % 16]);
}

/* Near the last of any queue, so that some are repeats and some follow a gap. */
static void add_serial(void)
{
    if (!one_in(5))
        return;
    long long number = 0;
    EACH (struct model_queue, queue, model.queues)
        number = MAX(number, queue->settings.last_serial);
    number += !one_in(3);
    add(" serial=s:%lld:%lld", number, number && one_in(3) ? number - 1 : 0);
}

static void put(struct peer *peer)
{
    (void)peer;
    add_queue("PUT");
    if (!one_in(12)) {
        add_id("id=");
        add(" if-exists=%s", PICK("keep", "replace", "replace", "later", "update"));
    }
    add_serial();
    add_job(false);
}

static void restore(struct peer *peer)
{
    (void)peer;
    add_queue("RESTORE");
    add_id("id=");
    add(" state=%s", state_name((enum job_state)roll(STATE_COUNT)));
    add(" tried=%ld", roll(3));
    add(" %s", PICK("clock=steady", "clock=wall", "late=yes"));
    if (one_in(2))
        add_reason();
    if (one_in(3))
        add_instant("retry-at=");
    add_job(true);
}

static void name_job(struct peer *peer)
{
    (void)peer;
    add_queue(PICK("CANCEL", "CANCEL", "GET", "GET", "REVIVE"));
    add_id("");
    if (g_str_has_prefix(line->str, "CANCEL"))
        add_serial();
}

static void move(struct peer *peer)
{
    (void)peer;
    add_queue("MOVE");
    add_id("");
    add_serial();
    add_when();
}

static void update(struct peer *peer)
{
    (void)peer;
    add_queue("UPDATE");
    add_id("");
    if (one_in(2))
        add(" payload=\"p%ld\"", roll(100));
    if (one_in(3))
        add(" %s=", PICK("group", "attempts", "expires", "backoff", "url", "endpoint"));
    else if (world.weather.has_webhooks && one_in(4))
        add_route(true);
    else if (world.weather.has_groups && one_in(2))
        add_group();
    else if (one_in(3))
        add_backoff();
    else if (one_in(2))
        add_duration("expires");
    else
        add(" attempts=%ld", 1 + roll(3));
}

static void add_filters(bool has_state)
{
    if (world.weather.has_groups && one_in(2))
        add_group();
    if (has_state && one_in(2))
        add(" state=%s", state_name((enum job_state)roll(one_in(2) ? STATE_COUNT : STATE_DEAD)));
    if (one_in(3))
        add(" prefix=j%ld", roll(3));
}

static void list(struct peer *peer)
{
    const char *cursor = peer->client->page.cursor;
    if (cursor && peer->paging && !peer->owed) {
        add("%s after=%s", peer->paging, cursor);
        return;
    }
    bool is_dump = one_in(3);
    add_queue(is_dump ? "DUMP" : "LIST");
    if (!is_dump)
        add_filters(true);
    if (!is_dump && one_in(4))
        add_instant(PICK("from=", "to="));
    add(" limit=%ld", 1 + roll(one_in(2) ? 4 : 50));
    g_free(peer->paging);
    peer->paging = g_strdup(line->str);
}

static void look(struct peer *peer)
{
    if (one_in(2)) {
        add_queue(one_in(3) ? "TIMELINE" : "STATS");
        if (*line->str == 'T')
            add(" buckets=5 span=%lldus", 2 * (long long)world.weather.span_us);
    } else if (one_in(5)) {
        add("%s", PICK("PUT a1 30 x", "CANCEL a1", "PUT a1 106752d x", "FROB"));
        peer->misplaced++;
    } else {
        add("%s", PICK("STATS", "QUEUES", "QUEUES prefix=a limit=1", "TIMELINE buckets=3", "PING",
                       "HELP ack", "CLUSTER"));
    }
}

static void subscribe(struct peer *peer)
{
    const char *verb = one_in(5) ? "UNSUB" : "SUB";
    if (peer->pattern_style >= 2)
        add_queue(verb);
    else
        add("%s %s", verb, peer->pattern_style ? PICK("a*", "b*") : "*");
    if (*verb == 'U')
        return;
    add(" prefetch=%s", PICK("1", "1", "3", "10", "100"));
    add_duration("lease");
    if (one_in(10))
        add(" ack=auto");
    if (one_in(2))
        add(" meta=yes");
}

static void take(struct peer *peer)
{
    (void)peer;
    add_queue("TAKE");
    add(" count=%s", PICK("1", "3", "100"));
    add_duration("lease");
    if (one_in(2))
        add(" wait=%lldus", (long long)earlier(WAIT_US_MAX, workload_duration_us()));
}

/* Mostly a recent one, whoever it was for. False if there is none. */
static bool add_receipt(void)
{
    long count = model.receipts->len;
    const struct model_receipt *receipt =
        count ? model.receipts->pdata[count - 1 - roll(one_in(5) ? count : MIN(count, 6))] : NULL;
    if (!receipt || !receipt->is_known)
        return false;
    add(" %s", receipt->text);
    if (one_in(20))
        line->str[line->len - 1 - (size_t)roll(2)] = 'x';
    return true;
}

static void add_tag(struct peer *peer, bool is_kept)
{
    if ((!peer->tags->len || one_in(5)) && add_receipt())
        return;
    if (!peer->tags->len || one_in(15)) {
        add(" %ld", 1 + roll((long)peer->client->last_tag + 2));
        return;
    }
    guint at = (guint)roll(peer->tags->len);
    add(" %llu", (unsigned long long)g_array_index(peer->tags, uint64_t, at));
    if (!is_kept)
        g_array_remove_index_fast(peer->tags, at);
}

static void answer_tags(struct peer *peer)
{
    const char *verb = PICK("ACK", "ACK", "ACK", "NACK", "NACK", "TOUCH", "RELEASE");
    add("%s", verb);
    for (long count = *verb == 'N' || one_in(2) ? 1 : 1 + roll(6); count > 0; count--)
        add_tag(peer, *verb == 'T');
    if (*verb == 'R' && one_in(3))
        add_duration("delay");
    if (*verb != 'N')
        return;
    if (one_in(4))
        add(" dead");
    else if (one_in(2))
        add_when();
    if (one_in(2))
        add_reason();
}

static void set_up(struct peer *peer)
{
    (void)peer;
    if (one_in(4)) {
        add_queue(one_in(3) ? "PAUSE" : "RESUME");
        return;
    }
    add_queue("QUEUE");
    if (one_in(6))
        add(" on-dead=%s", PICK("alerts", "alerts", "other", ""));
    else if (world.weather.has_groups && one_in(10))
        add(" group-rate=%ld/%lldus", 2 + roll(20), (long long)world.weather.span_us);
    else if (world.weather.has_groups && one_in(2))
        add(" group-%s", PICK("concurrency=1", "concurrency=1", "concurrency=1", "concurrency=1",
                              "concurrency=2", "concurrency=", "rate="));
    else if (one_in(8))
        add(" %s", PICK("concurrency=1", "concurrency=3", "concurrency=", "priority=1",
                        "priority=-1", "priority="));
    else if (one_in(2))
        add(" %s=", PICK("rate", "expires", "retain", "restart-grace", "url", "endpoint"));
    else if (world.weather.has_webhooks && one_in(5))
        add_route(true);
    else if (one_in(6))
        add(" rate=%ld/%lldus", 2 + roll(20), (long long)world.weather.span_us);
    else if (one_in(6))
        add(" attempts=%ld", 1 + roll(4));
    else
        add_duration(
            PICK("backoff", "max-backoff", "expires", "retain", "retain", "restart-grace"));
}

static void sweep(struct peer *peer)
{
    (void)peer;
    bool is_purge = !one_in(3);
    if (world.weather.has_groups && one_in(4)) {
        add("%s %s", is_purge ? "PURGE" : "REVIVE", PICK("*", "a*"));
        add_group();
        return;
    }
    add_queue(is_purge ? "PURGE" : "REVIVE");
    add_filters(is_purge);
}

static void history(struct peer *peer)
{
    (void)peer;
    add_queue("HISTORY");
    if (!one_in(4))
        add(" id=j%ld", roll(world.weather.id_count));
    else if (one_in(2))
        add_group();
    if (one_in(4))
        add(" event=%s", event_names[roll(EVENT_KIND_COUNT)]);
}

static struct topic {
    void (*write)(struct peer *peer);
    long usual_weight, weight;
} topics[] = {
    {put, 30, 0},   {restore, 2, 0},   {name_job, 10, 0},   {move, 8, 0},   {list, 3, 0},
    {look, 3, 0},   {subscribe, 8, 0}, {answer_tags, 8, 0}, {set_up, 6, 0}, {sweep, 2, 0},
    {update, 6, 0}, {take, 5, 0},      {history, 2, 0},
};
static long total_weight;

void workload_begin(void)
{
    if (!line)
        line = g_string_new("");
    total_weight = 0;
    for (size_t at = 0; at < G_N_ELEMENTS(topics); at++)
        total_weight += topics[at].weight = topics[at].usual_weight * (!at + roll(4));
}

static const struct topic *pick_topic(void)
{
    const struct topic *topic = topics;
    for (long left = roll(total_weight); left >= topic->weight; topic++)
        left -= topic->weight;
    return topic;
}

void workload_speak(struct peer *peer)
{
    void (*write)(struct peer * peer) = pick_topic()->write;
    if (peer->tags->len && one_in(2))
        write = answer_tags;
    else if (!peer->owed && !peer->client->replies_seen && one_in(2))
        write = subscribe;
    else if (write == answer_tags && !peer->client->last_tag && !model.receipts->len && !one_in(10))
        write = put;
    bool is_run = one_in(world.weather.is_backlogged ? 6 : 25) &&
                  (write == put || write == move || write == name_job);
    for (long count = is_run ? roll(world.weather.id_count + 20) : 1; count > 0; count--) {
        g_string_truncate(line, 0);
        write(peer);
        peer_say(peer, "%s", line->str);
    }
}

void workload_audit(struct peer *peer)
{
    for (long queue = 0; queue < world.weather.queue_count; queue++)
        peer_say(peer, "DUMP %s limit=%d", queue_names[queue], PAGE_SIZE_MAX);
    peer_say(peer, "HISTORY %s limit=%d", queue_names[roll(world.weather.queue_count)],
             PAGE_SIZE_MAX);
}
