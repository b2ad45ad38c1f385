#include "protocol/result.h"

#include "protocol/json.h"
#include "protocol/names.h"
#include "protocol/times.h"

#include <sodium.h>

enum { CURSOR_ENCODING = sodium_base64_VARIANT_URLSAFE_NO_PADDING };
#define SUMMARY_HEAD_BYTES offsetof(struct queue_summary, name)

const char *const queue_status_names[QUEUE_STATUS_COUNT + 1] = {
    [QUEUE_IDLE] = "idle",         [QUEUE_ACTIVE] = "active",     [QUEUE_LIMITED] = "limited",
    [QUEUE_PAUSED] = "paused",     [QUEUE_HAS_DEAD] = "dead",     [QUEUE_BEHIND] = "behind",
    [QUEUE_STALLED] = "stalled",   [QUEUE_UNSERVED] = "unserved", [QUEUE_FAILING] = "failing",
    [QUEUE_RETRYING] = "retrying",
};

int queue_key_compare(struct queue_key a, struct queue_key b)
{
    return a.rank == b.rank ? text_compare(a.name, b.name) : a.rank > b.rank ? -1 : 1;
}

bool queue_key_decode(struct text cursor, char *room, struct queue_key *key)
{
    size_t size;
    if (!cursor_decode(cursor, room, &size) || size <= sizeof key->rank ||
        size > sizeof key->rank + QUEUE_NAME_BYTES_MAX)
        return false;
    memcpy(&key->rank, room, sizeof key->rank);
    key->name = text_after((struct text){room, size}, sizeof key->rank);
    return true;
}

void queue_summary_add(struct buffer *out, const struct queue_summary *summary)
{
    buffer_add(out, (struct text){(const char *)summary, SUMMARY_HEAD_BYTES + summary->name_size});
}

struct queue_key queue_summary_key(struct text data)
{
    struct queue_summary head;
    memcpy(&head, data.data, SUMMARY_HEAD_BYTES);
    return (struct queue_key){head.rank, {data.data + SUMMARY_HEAD_BYTES, head.name_size}};
}

bool queue_summary_take(struct text *data, struct queue_summary *summary)
{
    if (!data->size)
        return false;
    memcpy(summary, data->data, SUMMARY_HEAD_BYTES);
    memcpy(summary->name, data->data + SUMMARY_HEAD_BYTES, summary->name_size);
    *data = text_after(*data, SUMMARY_HEAD_BYTES + summary->name_size);
    return true;
}

void job_entry_add(struct buffer *out, const struct job_entry *entry)
{
    size_t sizes[] = {entry->queue.size, entry->position.size, entry->json.size};
    buffer_add(out, BYTES_OF(sizes));
    buffer_add(out, entry->queue);
    buffer_add(out, entry->position);
    buffer_add(out, entry->json);
}

bool job_entry_take(struct text *data, struct job_entry *entry)
{
    size_t sizes[3];
    if (!data->size)
        return false;
    memcpy(sizes, data->data, sizeof sizes);
    entry->queue = (struct text){data->data + sizeof sizes, sizes[0]};
    entry->position = (struct text){entry->queue.data + sizes[0], sizes[1]};
    entry->json = (struct text){entry->position.data + sizes[1], sizes[2]};
    *data = text_after(*data, sizeof sizes + sizes[0] + sizes[1] + sizes[2]);
    return true;
}

void word_add(struct buffer *words, struct text word)
{
    if (buffer_size(words))
        buffer_add(words, TEXT(" "));
    buffer_add(words, word);
}

void cursor_add(struct buffer *out, struct text data)
{
    char cursor[sodium_base64_ENCODED_LEN(CURSOR_DATA_BYTES_MAX, CURSOR_ENCODING)];
    sodium_bin2base64(cursor, sizeof cursor, (const unsigned char *)data.data, data.size,
                      CURSOR_ENCODING);
    json_add_text(out, "next", text_of(cursor));
}

bool cursor_decode(struct text cursor, void *data, size_t *size)
{
    return sodium_base642bin(data, CURSOR_DATA_BYTES_MAX, cursor.data, cursor.size, NULL, size,
                             NULL, CURSOR_ENCODING) == 0;
}

static void add_figure(struct buffer *out, const char *key, int64_t value)
{
    if (value == STAT_NULL)
        json_add_text(out, key, TEXT(""));
    else
        json_add_number(out, key, value);
}

static void add_stats(struct buffer *out, struct text data)
{
    struct stats stats;
    memcpy(&stats, data.data, sizeof stats);
    for (enum stat_name name = 0; name < STAT_COUNT; name++) {
        const struct stat_spec *spec = &stat_specs[name];
        if (!stats_have(&stats, name))
            continue;
        if (spec->merge == MERGE_FLAG)
            json_add_flag(out, spec->name, stats.values[name]);
        else
            add_figure(out, spec->name, stats.values[name]);
    }
}

static void add_queues(struct buffer *out, struct text data, bool has_more)
{
    struct queue_summary queue = {0};
    json_add_opening(out, "queues", "[");
    while (queue_summary_take(&data, &queue)) {
        json_add_opening(out, NULL, "{");
        json_add_text(out, "name", (struct text){queue.name, queue.name_size});
        for (enum job_state state = 0; state <= STATE_DEAD; state++)
            json_add_number(out, state_name(state), queue.jobs[state]);
        json_add_number(out, "subscribers", queue.subscribers);
        json_add_flag(out, "paused", queue.status == QUEUE_PAUSED);
        json_add_text(out, "status", text_of(queue_status_names[queue.status]));
        add_figure(out, "oldest_ready_age_ms", queue.oldest_ready_age_ms);
        json_add_number(out, "growth", queue.growth);
        buffer_add(out, TEXT("}"));
    }
    buffer_add(out, TEXT("]"));
    char key[CURSOR_DATA_BYTES_MAX];
    text_put(text_put(key, BYTES_OF(queue.rank)), (struct text){queue.name, queue.name_size});
    cursor_add(out, (struct text){key, has_more ? sizeof queue.rank + queue.name_size : 0});
}

static void add_entries(struct buffer *out, const char *key, struct text data, bool has_more)
{
    struct job_entry entry = {0};
    json_add_opening(out, key, "[");
    while (job_entry_take(&data, &entry)) {
        json_add_opening(out, NULL, "");
        buffer_add(out, entry.json);
    }
    buffer_add(out, TEXT("]"));
    cursor_add(out, has_more ? entry.position : TEXT(""));
}

static void add_events(struct buffer *out, const struct result *result)
{
    char since[INSTANT_TEXT_MAX] = "";
    if (result->number)
        instant_format(since, result->number);
    add_entries(out, "events", result->data, result->has_more);
    json_add_text(out, "since", text_of(since));
}

static void add_timeline(struct buffer *out, struct text data)
{
    struct timeline timeline;
    memcpy(&timeline, data.data, sizeof timeline);
    json_add_number(out, "from_ms", timeline.from_ms);
    json_add_number(out, "bucket_ms", timeline.bucket_ms);
    json_add_opening(out, "counts", "[");
    for (int64_t bucket = 0; bucket < timeline.bucket_count; bucket++)
        json_add_number(out, NULL, timeline.counts[bucket]);
    buffer_add(out, TEXT("]"));
}

static void add_trends(struct buffer *out, struct text data)
{
    struct trends trends;
    memcpy(&trends, data.data, sizeof trends);
    json_add_number(out, "from_ms", trends.from_ms);
    json_add_number(out, "step_ms", trends.step_ms);
    json_add_number(out, "to_ms", trends.to_ms);
    json_add_number(out, "since_ms", trends.since_ms);
    for (enum trend_figure figure = 0; figure < TREND_FIGURE_COUNT; figure++) {
        json_add_opening(out, trend_names[figure], "[");
        for (int64_t step = 0; step < trends.step_count; step++)
            add_figure(out, NULL, trends.values[figure][step]);
        buffer_add(out, TEXT("]"));
    }
}

static struct text line_take(struct text *lines)
{
    const char *end = memchr(lines->data, '\n', lines->size);
    struct text line = {lines->data, end ? (size_t)(end - lines->data) : lines->size};
    *lines = text_after(*lines, line.size + (end != NULL));
    return line;
}

/* Inlined, the calls know the lengths of their keys. */
__attribute__((flatten)) static void add_job_time(struct buffer *out, const struct result *result)
{
    if (result->status == STATUS_EXISTS) {
        json_add_text(out, "error", TEXT("exists"));
        json_add_text(out, "message",
                      TEXT("the queue has a job with this id, and nothing has changed"));
    }
    json_add_text(out, "id", result->data);
    char due[INSTANT_TEXT_MAX];
    instant_format(due, result->number * US_PER_MS);
    json_add_text(out, "due", text_of(due));
    json_add_number(out, "due_ms", result->number);
    if (result->status == STATUS_EXISTS && result->state >= STATE_DONE)
        json_add_text(out, "ended", text_of(state_name(result->state)));
    if (result->status == STATUS_OK &&
        command_specs[result->verb].options & OPTION_BIT(OPTION_IF_EXISTS))
        json_add_flag(out, "replaced", result->is_replaced);
}

void result_add_json(struct buffer *out, const struct result *result)
{
    enum result_kind kind = result_kind_of(result);
    if (kind == RESULT_DOCUMENT) {
        json_add_opening(out, NULL, "");
        if (result->source)
            buffer_move(out, result->source);
        else
            buffer_add(out, result->data);
        return;
    }
    json_add_opening(out, NULL, "{");
    if (kind == RESULT_JOB_TIME)
        add_job_time(out, result);
    if ((kind == RESULT_JOB_TIME || kind == RESULT_LATE) && result->status == STATUS_OK)
        json_add_flag(out, "late", result->is_late);
    if (kind == RESULT_COUNT)
        json_add_number(out, "count", result->number);
    if (result->is_partial)
        json_add_flag(out, "partial", true);
    if (kind == RESULT_JOBS)
        add_entries(out, "jobs", result->data, result->has_more);
    if (kind == RESULT_EVENTS)
        add_events(out, result);
    if (kind == RESULT_STATS)
        add_stats(out, result->data);
    if (kind == RESULT_QUEUES)
        add_queues(out, result->data, result->has_more);
    if (kind == RESULT_TIMELINE)
        add_timeline(out, result->data);
    if (kind == RESULT_TRENDS)
        add_trends(out, result->data);
    if (kind == RESULT_HELP) {
        json_add_opening(out, "help", "[");
        for (struct text lines = result->data; lines.size;)
            json_add_text(out, NULL, line_take(&lines));
        buffer_add(out, TEXT("]"));
    }
    buffer_add(out, TEXT("}"));
}

/* In one reservation, as this is the reply to a PUT. */
static void add_words(struct buffer *out, const struct result *result, enum result_kind kind)
{
    char *to = buffer_reserve(out, sizeof "NOT_FOUND   replaced late partial\r\n" +
                                       NUMBER_BYTES_MAX + result->data.size);
    if (!to)
        return;
    enum status status = result->status;
    to = status == STATUS_OK
             ? text_put(to, TEXT("OK"))
             : text_put(to, status == STATUS_EXISTS ? TEXT("EXISTS") : TEXT("NOT_FOUND"));
    if (result->data.size && (kind == RESULT_JOB_TIME || kind == RESULT_TAGS))
        to = text_put(text_put(to, TEXT(" ")), result->data);
    if (status != STATUS_NOT_FOUND && (kind == RESULT_JOB_TIME || kind == RESULT_COUNT))
        to = number_put(text_put(to, TEXT(" ")), result->number);
    if (status == STATUS_EXISTS && result->state >= STATE_DONE)
        to = text_put(text_put(to, TEXT(" ")), text_of(state_name(result->state)));
    if (result->is_replaced)
        to = text_put(to, TEXT(" replaced"));
    if (result->is_partial)
        to = text_put(to, TEXT(" partial"));
    if (result->is_late)
        to = text_put(to, TEXT(" late"));
    buffer_fill_to(out, text_put(to, TEXT("\r\n")));
}

void result_add_reply(struct buffer *out, const struct result *result)
{
    enum result_kind kind = result_kind_of(result);
    if (result->status == STATUS_ERROR) {
        reply_error_text(out, result->code, result->data);
    } else if (result->status != STATUS_OK || kind < RESULT_DOCUMENT) {
        add_words(out, result, kind);
    } else if (kind == RESULT_HELP) {
        for (struct text lines = result->data; lines.size;) {
            struct text line = line_take(&lines);
            buffer_printf(out, "# %.*s\r\n", TEXT_ARGS(line));
        }
        buffer_add(out, TEXT("OK\r\n"));
    } else {
        buffer_add(out, TEXT("OK "));
        result_add_json(out, result);
        buffer_add(out, TEXT("\r\n"));
    }
}
