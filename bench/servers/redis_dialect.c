#include "bench/servers/redis_dialect.h"

#include "client/load/dialect.h"
#include "client/load/scan.h"

/* How long an idle consumer rests, since a sooner job may be put meanwhile. */
enum { DIGEST_BYTES = 40, IDLE_POLL_US = 1000 };

enum script { SCRIPT_POP = LOAD_CANCEL + 1, SCRIPT_ACK, SCRIPT_COUNT };

/* Each is given QUEUE:jobs and one sorted set; the pop is given both sets. */
static const char *const scripts[SCRIPT_COUNT] = {
    [LOAD_PUT] = "if redis.call('HSETNX', KEYS[1], ARGV[1], ARGV[3]) == 0 then return 0 end "
                 "return redis.call('ZADD', KEYS[2], ARGV[2], ARGV[1])",
    [LOAD_REPLACE] = "redis.call('ZADD', KEYS[2], ARGV[2], ARGV[1]) "
                     "return 1 - redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])",
    [LOAD_CANCEL] = "redis.call('HDEL', KEYS[1], ARGV[1]) "
                    "return redis.call('ZREM', KEYS[2], ARGV[1])",
    /* Answers {when the next job is due or 0, ids, payloads}. */
    [SCRIPT_POP] = "local time = redis.call('TIME') "
                   "local now = time[1] * 1000000 + time[2] "
                   "local ids = redis.call('ZRANGEBYSCORE', KEYS[2], 0, now, 'LIMIT', 0, ARGV[1]) "
                   "local payloads = {} "
                   "if #ids > 0 then "
                   "  local leases, lease_end = {}, string.format('%d', now + 30000000) "
                   "  for i = 1, #ids do leases[2 * i - 1] = lease_end leases[2 * i] = ids[i] end "
                   "  redis.call('ZREMRANGEBYRANK', KEYS[2], 0, #ids - 1) "
                   "  redis.call('ZADD', KEYS[3], unpack(leases)) "
                   "  payloads = redis.call('HMGET', KEYS[1], unpack(ids)) "
                   "end "
                   "local head = redis.call('ZRANGE', KEYS[2], 0, 0, 'WITHSCORES') "
                   "return {tonumber(head[2] or 0), ids, payloads}",
    [SCRIPT_ACK] = "local ended = redis.call('ZREM', KEYS[2], unpack(ARGV)) "
                   "local dropped = redis.call('HDEL', KEYS[1], unpack(ARGV)) "
                   "return ended == #ARGV and dropped == #ARGV",
};

struct digests {
    char of[SCRIPT_COUNT][DIGEST_BYTES + 1];
};

static void add_size(struct buffer *out, struct text mark, size_t size)
{
    buffer_add(out, mark);
    buffer_add_number(out, (int64_t)size);
    buffer_add(out, TEXT("\r\n"));
}

static void add_joined(struct buffer *out, struct text start, struct text end)
{
    add_size(out, TEXT("$"), start.size + end.size);
    buffer_add(out, start);
    buffer_add(out, end);
    buffer_add(out, TEXT("\r\n"));
}

static void add_string(struct buffer *out, struct text text)
{
    add_joined(out, text, TEXT(""));
}

static void add_integer(struct buffer *out, int64_t number)
{
    size_t digits = 1;
    for (int64_t rest = number; rest >= 10; rest /= 10)
        digits++;
    add_size(out, TEXT("$"), digits);
    add_size(out, TEXT(""), (size_t)number);
}

static void add_call(struct load_link *link, int script, struct text queue, size_t argument_count)
{
    const struct digests *digests = link->driver->target->state;
    struct buffer *out = &link->output;
    size_t key_count = script == SCRIPT_POP ? 3 : 2;
    add_size(out, TEXT("*"), 3 + key_count + argument_count);
    add_string(out, TEXT("EVALSHA"));
    add_string(out, (struct text){digests->of[script], DIGEST_BYTES});
    add_integer(out, (int64_t)key_count);
    add_joined(out, queue, TEXT(":jobs"));
    if (script != SCRIPT_ACK)
        add_joined(out, queue, TEXT(":due"));
    if (script == SCRIPT_ACK || script == SCRIPT_POP)
        add_joined(out, queue, TEXT(":leased"));
}

static void request(struct load_link *link, enum load_action action, const struct load_job *job)
{
    add_call(link, (int)action, job->queue, action == LOAD_CANCEL ? 1 : 3);
    add_string(&link->output, job->id);
    if (action == LOAD_CANCEL)
        return;
    add_integer(&link->output, job->due_us ? job->due_us : load_wall_us() + job->delay_us);
    add_string(&link->output, job->payload);
}

static bool take_one(struct load_link *link)
{
    struct text rest = buffer_text(&link->input), line;
    if (!scan_line(&rest, &line))
        return false;
    scan_commit(&link->input, rest);
    return text_equal(line, TEXT(":1")) || load_unexpected(link, ":1", line);
}

static bool reply(struct load_link *link, G_GNUC_UNUSED enum load_action action,
                  G_GNUC_UNUSED const struct load_job *job)
{
    return take_one(link);
}

static void pop(struct load_consumer *consumer)
{
    add_call(&consumer->link, SCRIPT_POP, text_of(consumer->plan->queue), 1);
    add_integer(&consumer->link.output, (int64_t)consumer->plan->depth);
    consumer->asked = 1;
}

static bool scan_marked(struct load_link *link, struct text *rest, const char *mark,
                        uint64_t *number)
{
    struct text line;
    if (!scan_line(rest, &line))
        return false;
    struct text digits = line;
    if (scan_prefix(&digits, text_of(mark)) && scan_number(&digits, number))
        return true;
    load_unexpected(link, "a part of a batch of jobs", line);
    return false;
}

static bool scan_string(struct load_link *link, struct text *rest, struct text *string)
{
    uint64_t size;
    return scan_marked(link, rest, "$", &size) && scan_block(rest, size, string);
}

/* `strings` is left at the array's first element. */
static bool scan_array(struct load_link *link, struct text *rest, struct text *strings,
                       uint64_t *count)
{
    if (!scan_marked(link, rest, "*", count))
        return false;
    *strings = *rest;
    struct text string;
    for (uint64_t i = 0; i < *count; i++)
        if (!scan_string(link, rest, &string))
            return false;
    return true;
}

static bool take_batch(struct load_consumer *consumer, uint64_t *next_due_us)
{
    struct load_link *link = &consumer->link;
    struct text rest = buffer_text(&link->input), ids, payloads, id, payload;
    uint64_t parts, count, payload_count;
    if (!scan_marked(link, &rest, "*", &parts) || !scan_marked(link, &rest, ":", next_due_us) ||
        !scan_array(link, &rest, &ids, &count) ||
        !scan_array(link, &rest, &payloads, &payload_count))
        return false;
    if (count != payload_count)
        return load_unexpected(link, "a payload for each id", ids);
    if (count) {
        add_call(link, SCRIPT_ACK, text_of(consumer->plan->queue), count);
        consumer->unconfirmed++;
    }
    while (count--) {
        if (!scan_string(link, &ids, &id) || !scan_string(link, &payloads, &payload) ||
            !load_accept(consumer, id, payload))
            return false;
        add_string(&link->output, id);
    }
    scan_commit(&link->input, rest);
    consumer->asked = 0;
    return true;
}

/* Acks go out with the next pop where jobs are waiting, so that both share a sync. */
static void consume(struct load_consumer *consumer)
{
    struct load_link *link = &consumer->link;
    while (consumer->unconfirmed && take_one(link))
        consumer->unconfirmed--;
    uint64_t next_due_us = 0;
    if (consumer->asked) {
        if (consumer->unconfirmed || !take_batch(consumer, &next_due_us))
            return;
        int64_t now_us = load_wall_us(), poll_us = consumer->plan->poll_us;
        int64_t due_us = next_due_us ? (int64_t)next_due_us : INT64_MAX;
        consumer->ask_at_us = !poll_us           ? MIN(due_us, now_us + IDLE_POLL_US)
                              : due_us <= now_us ? now_us
                                                 : now_us + poll_us;
    }
    if (consumer->ask_at_us <= load_wall_us())
        pop(consumer);
    else
        link->wake_us = consumer->ask_at_us;
}

const struct load_dialect redis_dialect = {
    .request = request, .reply = reply, .subscribe = pop, .consume = consume};

bool redis_load_scripts(struct server *server, struct talk *talk)
{
    struct digests *digests = server->target.state =
        g_realloc(server->target.state, sizeof *digests);
    for (int i = 0; i < SCRIPT_COUNT; i++) {
        if (!talk_ask(talk, "$40", "SCRIPT LOAD \"%s\"", scripts[i]) || !talk_expect(talk, "*"))
            return false;
        g_strlcpy(digests->of[i], talk->line, sizeof digests->of[i]);
    }
    return true;
}

bool redis_count(struct talk *talk, uint64_t *jobs)
{
    static const char script[] =
        "local payloads, due = 0, 0 "
        "for _, key in ipairs(redis.call('KEYS', '*')) do "
        "  if key:find(':jobs$') then payloads = payloads + redis.call('HLEN', key) "
        "  else due = due + redis.call('ZCARD', key) end "
        "end "
        "return payloads == due and due or redis.error_reply('the sets and hashes differ')";
    if (!talk_ask(talk, ":*", "EVAL \"%s\" 0", script))
        return false;
    *jobs = g_ascii_strtoull(talk->line + 1, NULL, 10);
    return true;
}
