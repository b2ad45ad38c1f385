#include "daemon/history/lookup.h"

#include "daemon/machine/slices.h"
#include "protocol/json.h"
#include "protocol/names.h"
#include "protocol/times.h"

#include <endian.h>
#include <errno.h>
#include <sys/param.h>

enum {
    PAGE_BYTES_ENOUGH = 1024 * 1024,
    /* A run ends with the chunk in which it has made so many reads. */
    READS_PER_RUN = 1024,
    READS_PER_SLICE = 4,
    POSITION_BYTES_MIN = 16,
    POSITION_BYTES_MAX = POSITION_BYTES_MIN + QUEUE_NAME_BYTES_MAX,
    /* The events of a block can only be read forward, so they are taken in pieces from its end. */
    PIECE_EVENTS = 64,
};

struct chunk_scan {
    struct lookup *lookup;
    struct archive *archive;
    struct chunk_source chunk;
    int64_t earliest_us, latest_us; /* steady: no event of this chunk outside them matches */
    int reads;
    char room[BLOCK_BYTES];
};

static struct text position_of(const struct job_event *event, char room[POSITION_BYTES_MAX])
{
    uint64_t numbers[] = {htobe64(~(uint64_t)event->steady_us), htobe64(~(uint64_t)event->place)};
    char *end = text_put(text_put(room, BYTES_OF(numbers)), event->queue);
    return (struct text){room, (size_t)(end - room)};
}

static int64_t time_of_position(struct text position)
{
    uint64_t number;
    memcpy(&number, position.data, sizeof number);
    return (int64_t)~be64toh(number);
}

bool is_position(struct text bytes)
{
    return bytes.size > POSITION_BYTES_MIN && bytes.size <= POSITION_BYTES_MAX &&
           time_of_position(bytes) >= 0;
}

static bool matches(const struct chunk_scan *scan, const struct job_event *event)
{
    const struct query *query = &scan->lookup->query;
    int64_t at_us = event->steady_us + event->offset_us;
    char room[POSITION_BYTES_MAX];
    return (!query->id.size || text_equal(event->id, query->id)) &&
           (!query->group.size || text_equal(event->group, query->group)) &&
           (query->queue_is_prefix ? text_starts_with : text_equal)(event->queue, query->queue) &&
           (query->kind < 0 || event->kind == query->kind) && at_us >= query->from_us &&
           at_us <= query->to_us && event->steady_us >= scan->earliest_us &&
           text_compare(position_of(event, room), query->after) > 0;
}

static void add_instant(struct buffer *out, const char *key, int64_t unix_us)
{
    char text[INSTANT_TEXT_MAX];
    instant_format(text, unix_us);
    json_add_text(out, key, text_of(text));
}

static void describe(const struct query *query, const struct job_event *event, struct buffer *out)
{
    json_add_opening(out, NULL, "{");
    json_add_text(out, "id", event->id);
    if (query->queue_is_prefix)
        json_add_text(out, "queue", event->queue);
    if (event->group.size)
        json_add_text(out, "group", event->group);
    json_add_text(out, "event", text_of(event_names[event->kind]));
    add_instant(out, "at", event->steady_us + event->offset_us);
    add_instant(out, "due", event->due_us);
    if (event->next_us)
        add_instant(out, event->kind == EVENT_FAILED ? "retry_at" : "next_due", event->next_us);
    if (event->attempt)
        json_add_number(out, "attempt", event->attempt);
    if (event->count)
        json_add_number(out, "count", event->count);
    if (event->status)
        json_add_number(out, "status", event->status);
    if (event->took_us)
        json_add_number(out, "took_us", event->took_us);
    if (event->error.size)
        json_add_text(out, "error",
                      query->shows_answers ? event->error : without_answers_body(event->error));
    if (event->trace.size)
        json_add_text(out, "traceparent", event->trace);
    buffer_add(out, TEXT("}"));
}

static void add_event(struct lookup *lookup, const struct job_event *event)
{
    if (lookup->count == lookup->query.limit ||
        buffer_size(&lookup->entries) >= PAGE_BYTES_ENOUGH) {
        lookup->is_done = lookup->has_more = true;
        return;
    }
    char room[POSITION_BYTES_MAX];
    struct text position = position_of(event, room);
    struct buffer json = {0};
    describe(&lookup->query, event, &json);
    job_entry_add(&lookup->entries, &(struct job_entry){position, position, buffer_text(&json)});
    lookup->entries.failed |= json.failed;
    buffer_deinit(&json);
    lookup->count++;
}

static void scan_block(struct chunk_scan *scan, struct text events)
{
    struct job_event piece[PIECE_EVENTS];
    for (size_t end = SIZE_MAX; end && !scan->lookup->is_done;) {
        struct job_event event = {0};
        size_t count = 0;
        for (struct text rest = events; count < end && event_take(&rest, &event);)
            if (event.kind != EVENT_GAP && matches(scan, &event))
                piece[count++ % PIECE_EVENTS] = event;
        end = count - MIN(count, PIECE_EVENTS);
        while (count > end && !scan->lookup->is_done)
            add_event(scan->lookup, &piece[--count % PIECE_EVENTS]);
    }
}

static void count_read(struct chunk_scan *scan)
{
    if (++scan->reads % READS_PER_SLICE == 0)
        machine_end_spent_slice();
}

/* Damage costs its events alone. Any other failure ends the look-up, which could else mislead. */
static bool succeeded(struct chunk_scan *scan, int error)
{
    if (error == EBADMSG || error == ENOENT) {
        archive_note_damage(scan->archive, scan->chunk.header->number);
    } else if (error) {
        scan->lookup->error = error;
        scan->lookup->is_done = true;
    }
    return !error;
}

/* Returns the time of its first event; `otherwise` if it cannot be read, and then has none. */
static int64_t read_block(struct chunk_scan *scan, uint32_t block, int64_t otherwise,
                          struct text *events)
{
    count_read(scan);
    if (!succeeded(scan, chunk_read_block(&scan->chunk, block, scan->room, events)))
        events->size = 0;
    struct text rest = *events;
    struct job_event first = {0};
    return event_take(&rest, &first) ? first.steady_us : otherwise;
}

/* Returns how many blocks have all the keys that the query gives. */
static size_t find_blocks(struct chunk_scan *scan, uint16_t blocks[CHUNK_BLOCKS_MAX])
{
    const struct query *query = &scan->lookup->query;
    struct job_event sought = {.kind = query->kind};
    sought.queue = query->queue;
    sought.id = query->id;
    sought.group = query->group;
    bool has_queue = !query->queue_is_prefix;
    const bool is_given[] = {
        [KEY_QUEUE] = has_queue && query->kind < 0,
        [KEY_QUEUE_EVENT] = has_queue && query->kind >= 0,
        [KEY_ID] = query->id.size,
        [KEY_GROUP] = query->group.size,
    };
    uint32_t block_count = scan->chunk.header->block_count;
    uint8_t hits[CHUNK_BLOCKS_MAX] = {0}, key_count = 0;
    for (enum key_kind kind = KEY_GROUP + 1; kind-- && memchr(hits, key_count, block_count);) {
        if (!is_given[kind])
            continue;
        count_read(scan);
        uint64_t key = key_of_event(scan->chunk.seed, kind, &sought);
        key_count += succeeded(scan, chunk_find(&scan->chunk, key, key_count, hits));
    }
    size_t count = 0;
    for (const uint8_t *hit = hits;
         (hit = memchr(hit, key_count, block_count - (size_t)(hit - hits))); hit++)
        blocks[count++] = (uint16_t)(hit - hits);
    return count;
}

static void scan_chunk(struct chunk_scan *scan)
{
    struct lookup *lookup = scan->lookup;
    const struct query *query = &lookup->query;
    const struct chunk_header *header = scan->chunk.header;
    scan->earliest_us = MAX(query->from_us - header->offset_us_max,
                            scan->archive->now_us - scan->archive->age_us + 1);
    scan->latest_us = MIN(query->to_us - header->offset_us_min,
                          query->after.size ? time_of_position(query->after) : INT64_MAX);
    if (!header->event_count || header->last_us < scan->earliest_us ||
        header->first_us > scan->latest_us)
        return;

    uint16_t blocks[CHUNK_BLOCKS_MAX];
    size_t count = find_blocks(scan, blocks);
    struct text events;
    for (size_t low = 0; header->last_us > scan->latest_us && low < count && !lookup->is_done;) {
        size_t middle = (low + count) / 2;
        if (read_block(scan, blocks[middle], INT64_MIN, &events) > scan->latest_us)
            count = middle;
        else
            low = middle + 1;
    }
    for (int64_t first_us = INT64_MAX;
         count && first_us >= scan->earliest_us && !lookup->is_done;) {
        first_us = read_block(scan, blocks[--count], INT64_MAX, &events);
        scan_block(scan, events);
    }
}

void lookup_run(struct lookup *lookup, struct archive *archive)
{
    struct chunk_scan scan = {.lookup = lookup, .archive = archive};
    while (!lookup->is_done && scan.reads < READS_PER_RUN) {
        if (!archive_chunk_below(archive, lookup->below, &scan.chunk)) {
            lookup->is_done = true;
            break;
        }
        lookup->below = scan.chunk.header->number;
        scan_chunk(&scan);
    }
    if (lookup->entries.failed) {
        lookup->error = ENOMEM;
        lookup->is_done = true;
    }
    lookup->since_us = archive_since(archive);
}
