#include "daemon/journal/record.h"

#include <xxhash.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are stored as they are in RAM");
static_assert(sizeof(struct mark) == 88, "a mark is stored as it is in RAM");

enum {
    STATE_MASK = 7,
    FLAG_WALL = 1 << 3,
    FLAG_LATE = 1 << 4,
    FLAG_HISTORY = 1 << 5,
    FLAG_SWEEP = 1 << 6, /* the history ends with a sweep's number, as each does since format 2 */
};
enum {
    HISTORY_WALL = 1,
    HISTORY_RETRYING = 2,
    HISTORY_LAPSED = 4,
    HISTORY_SUSPECT = 8,
    HISTORY_WAS_LEASED = 16,
    HISTORY_ERROR_LOST = 32,
};

/* Options and settings are stored as fields, each with a tag, and left out when zero or empty.
 * A tag keeps its meaning for ever; new ones go at the end of their table. */
struct field {
    uint8_t tag;
    uint8_t size; /* of a number; 0 for a text */
    size_t offset;
};
#define NUMBER(tag, type, member)                                                                  \
    {                                                                                              \
        tag, sizeof(((struct type *)0)->member), offsetof(struct type, member)                     \
    }
#define STRING(tag, type, member)                                                                  \
    {                                                                                              \
        tag, 0, offsetof(struct type, member)                                                      \
    }
enum { FIELD_HEADER_BYTES = 3 };
enum { PEEK_LEAD_BYTES = 4096, PEEK_STEP_BYTES = 256 };

static const struct field option_fields[] = {
    NUMBER(1, job_options, attempts),
    NUMBER(2, job_options, expires_us),
    NUMBER(3, job_options, every_us),
    NUMBER(4, job_options, anchor.us),
    NUMBER(5, job_options, anchor.clock),
    STRING(6, job_options, cron),
    STRING(7, job_options, zone),
    STRING(8, job_options, type),
    STRING(9, job_options, route.url),
    STRING(10, job_options, route.destination),
    {0},
};

static const struct field setting_fields[] = {
    NUMBER(1, settings, attempts),
    NUMBER(2, settings, backoff_us),
    NUMBER(3, settings, max_backoff_us),
    NUMBER(4, settings, expires_us),
    NUMBER(5, settings, retain_us),
    NUMBER(6, settings, restart_grace_us),
    NUMBER(7, settings, rate.count),
    NUMBER(8, settings, rate.per_us),
    STRING(9, settings, route.url),
    STRING(10, settings, route.destination),
    NUMBER(11, settings, paused),
    NUMBER(12, settings, rate_opens_at),
    {0},
};

static const struct field sweep_fields[] = {
    NUMBER(1, sweep_plan, kind),
    NUMBER(2, sweep_plan, states),
    NUMBER(3, sweep_plan, at[STEADY_CLOCK]),
    NUMBER(4, sweep_plan, at[WALL_CLOCK]),
    STRING(5, sweep_plan, prefix),
    NUMBER(6, sweep_plan, number),
    NUMBER(7, sweep_plan, sequence),
    {0},
};

static uint32_t checksum(const char *bytes, size_t size)
{
    return (uint32_t)XXH3_64bits(bytes, size);
}

static char *put_number(char *out, uint64_t number, size_t size)
{
    return mempcpy(out, &number, size);
}

static char *put_text(char *out, struct text text, size_t size_bytes)
{
    return text_put(put_number(out, text.size, size_bytes), text);
}

/* The field's bytes; none when it is left out. */
static struct text field_bytes(const struct field *field, const void *values)
{
    static const char zeros[sizeof(int64_t)];
    const char *value = (const char *)values + field->offset;
    if (!field->size)
        return *(const struct text *)(const void *)value;
    return (struct text){value, memcmp(value, zeros, field->size) == 0 ? 0 : field->size};
}

static size_t fields_bytes_max(const struct field *fields, const void *values)
{
    size_t size = 0;
    for (; values && fields->tag; fields++)
        size += FIELD_HEADER_BYTES + field_bytes(fields, values).size;
    return size;
}

static char *put_fields(char *out, const struct field *fields, const void *values)
{
    for (; values && fields->tag; fields++) {
        struct text bytes = field_bytes(fields, values);
        if (bytes.size)
            out = put_text(put_number(out, fields->tag, 1), bytes, 2);
    }
    return put_number(out, 0, 1);
}

static char *put_status(char *out, const struct job_status *status, bool needs_history)
{
    const struct history *history = &status->history;
    bool has_history = needs_history || !history_is_blank(history);
    /* No lease outlives the process. */
    uint64_t flags = (status->state == STATE_LEASED ? STATE_READY : status->state) |
                     (status->time.clock == WALL_CLOCK ? FLAG_WALL : 0U) |
                     (status->late ? FLAG_LATE : 0U) |
                     (has_history ? FLAG_HISTORY | FLAG_SWEEP : 0U);
    out = put_number(out, status->sequence | flags << 56, 8);
    out = put_number(out, (uint64_t)status->time.us, 8);
    if (!has_history)
        return out;
    out = put_number(out, (uint64_t)history->due, 8);
    out = put_number(out, (uint64_t)history->since, 8);
    out = put_number(out, history->attempts, 4);
    out = put_number(out, history->firing, 4);
    out = put_number(out, history->failed_firings, 4);
    out = put_number(out,
                     (history->due_clock == WALL_CLOCK ? HISTORY_WALL : 0U) |
                         (history->retrying ? HISTORY_RETRYING : 0U) |
                         (history->lapsed ? HISTORY_LAPSED : 0U) |
                         (history->is_suspect ? HISTORY_SUSPECT : 0U) |
                         (history->was_leased ? HISTORY_WAS_LEASED : 0U) |
                         (history->error_is_lost ? HISTORY_ERROR_LOST : 0U),
                     1);
    return put_number(out, history->sweep, 4);
}

size_t record_bytes_max(const struct record *record)
{
    size_t size = RECORD_PLAIN_BYTES_MAX + record->queue.size;
    switch (record->type) {
    case RECORD_JOB:
        return size + record->job.id.size + record->job.payload.size +
               fields_bytes_max(option_fields, record->job.options);
    case RECORD_STATUS:
        return size + record->note.text.size;
    case RECORD_QUEUE:
        return size + fields_bytes_max(setting_fields, record->of_queue.settings) +
               fields_bytes_max(sweep_fields, record->of_queue.sweep);
    default:
        return size;
    }
}

__attribute__((flatten)) size_t record_draft(const struct record *record, char *out)
{
    char *end = out + RECORD_HEADER_BYTES;
    struct text payload = {0};
    if (record->type <= RECORD_END)
        end = mempcpy(end, &record->digest, sizeof record->digest);
    switch (record->type) {
    case RECORD_JOB:
        payload = record->job.payload;
        end = put_status(end, &record->status, false);
        end = put_text(put_text(end, record->queue, 1), record->job.id, 1);
        end = put_fields(end, option_fields, record->job.options);
        end = put_number(end, checksum(payload.data, payload.size), 4);
        assert(end - out <= RECORD_HEAD_BYTES_MAX);
        break;
    case RECORD_STATUS:
        /* An error is kept, and so must be as large now as any copy of it will be. */
        end = put_status(end, &record->status, record->note.change == NOTE_SET);
        end = put_number(end, record->note.change, 1);
        if (record->note.change == NOTE_SET)
            end = put_text(end, record->note.text, 2);
        break;
    case RECORD_END:
        break;
    case RECORD_QUEUE:
        end = put_text(end, record->queue, 1);
        end = put_fields(end, setting_fields, record->of_queue.settings);
        end = put_fields(end, sweep_fields, record->of_queue.sweep);
        break;
    case RECORD_MARK:
        end = mempcpy(end, record->mark, sizeof *record->mark);
        break;
    }
    size_t head_size = (size_t)(end - out);
    /* Until it is sealed, the checksum's place has the size of what that will cover. */
    put_number(out,
               (head_size + payload.size) << 40 | (uint64_t)record->type << 32 | (head_size - 4),
               RECORD_HEADER_BYTES);
    text_put(end, payload);
    return head_size + payload.size;
}

void record_seal(char *draft)
{
    uint32_t size = 0;
    memcpy(&size, draft, sizeof size);
    put_number(draft, checksum(draft + 4, size), 4);
}

size_t record_encode(const struct record *record, char *out)
{
    size_t size = record_draft(record, out);
    record_seal(out);
    return size;
}

/* Reading past the end gives zeros, and sets `broken`. */
struct cursor {
    struct text rest;
    bool broken;
};

static struct text take(struct cursor *cursor, size_t size)
{
    if (size > cursor->rest.size) {
        cursor->broken = true;
        return TEXT("");
    }
    struct text taken = {cursor->rest.data, size};
    cursor->rest.data += size;
    cursor->rest.size -= size;
    return taken;
}

static uint64_t take_number(struct cursor *cursor, size_t size)
{
    uint64_t number = 0;
    struct text bytes = take(cursor, size);
    if (bytes.size == size)
        memcpy(&number, bytes.data, size);
    return number;
}

static struct text take_text(struct cursor *cursor, size_t size_bytes)
{
    return take(cursor, take_number(cursor, size_bytes));
}

/* Fills in `values`, of `size` bytes, and returns it; NULL if there are no fields. */
static void *take_fields(struct cursor *cursor, const struct field *fields, void *values,
                         size_t size)
{
    uint64_t tag = take_number(cursor, 1);
    if (!tag)
        return NULL;
    memset(values, 0, size);
    for (; tag; tag = take_number(cursor, 1)) {
        while (fields->tag && fields->tag != tag)
            fields++;
        struct text bytes = take_text(cursor, 2);
        char *value = (char *)values + fields->offset;
        if (!fields->tag || (fields->size && bytes.size != fields->size))
            cursor->broken = true;
        else if (fields->size == sizeof(bool))
            *value = bytes.data[0] != 0 ? 1 : 0;
        else if (fields->size)
            text_put(value, bytes);
        else
            memcpy(value, &bytes, sizeof bytes);
    }
    return values;
}

static void take_history(struct cursor *cursor, struct history *history)
{
    history->due = (int64_t)take_number(cursor, 8);
    history->since = (int64_t)take_number(cursor, 8);
    history->attempts = (uint32_t)take_number(cursor, 4);
    history->firing = (uint32_t)take_number(cursor, 4);
    history->failed_firings = (uint32_t)take_number(cursor, 4);
    uint64_t flags = take_number(cursor, 1);
    history->due_clock = flags & HISTORY_WALL ? WALL_CLOCK : STEADY_CLOCK;
    history->retrying = flags & HISTORY_RETRYING;
    history->lapsed = flags & HISTORY_LAPSED;
    history->is_suspect = flags & HISTORY_SUSPECT;
    history->was_leased = flags & HISTORY_WAS_LEASED;
    history->error_is_lost = flags & HISTORY_ERROR_LOST;
}

static void take_status(struct cursor *cursor, struct record *record)
{
    uint64_t word = take_number(cursor, 8);
    uint64_t flags = word >> 56;
    struct job_status *status = &record->status;
    *status = (struct job_status){
        .sequence = word & SEQUENCE_MASK,
        .time = {(int64_t)take_number(cursor, 8), flags & FLAG_WALL ? WALL_CLOCK : STEADY_CLOCK},
        .state = flags & STATE_MASK,
        .late = flags & FLAG_LATE,
    };
    if (flags & FLAG_HISTORY)
        take_history(cursor, &status->history);
    record->has_history = flags & FLAG_SWEEP;
    if (record->has_history)
        status->history.sweep = (uint32_t)take_number(cursor, 4);
    /* This is how format 1 told a sweep which jobs were leased. */
    if (status->state == STATE_LEASED) {
        status->state = STATE_READY;
        status->history.sweep = SWEEP_NUMBER_FIRST;
        status->history.was_leased = true;
    }
}

static void take_job(struct cursor *cursor, enum record_check check, struct decoded *decoded)
{
    struct record *record = &decoded->record;
    take_status(cursor, record);
    record->queue = take_text(cursor, 1);
    record->job.id = take_text(cursor, 1);
    record->job.options =
        take_fields(cursor, option_fields, &decoded->options, sizeof decoded->options);
    uint64_t expected = take_number(cursor, 4);
    record->job.payload = check == CHECK_HEAD ? TEXT("") : cursor->rest;
    if (check == CHECK_ALL && checksum(cursor->rest.data, cursor->rest.size) != expected)
        cursor->broken = true;
}

static void take_queue(struct cursor *cursor, struct decoded *decoded)
{
    struct record *record = &decoded->record;
    record->queue = take_text(cursor, 1);
    decoded->settings = (struct settings){0};
    take_fields(cursor, setting_fields, &decoded->settings, sizeof decoded->settings);
    record->of_queue.settings = &decoded->settings;
    record->of_queue.sweep =
        take_fields(cursor, sweep_fields, &decoded->sweep, sizeof decoded->sweep);
    if (record->of_queue.sweep && !decoded->sweep.number) {
        decoded->sweep.number = SWEEP_NUMBER_FIRST;
        /* Its queue took no PUT until the next start, which was more than this much later. */
        decoded->sweep.sequence =
            ((uint64_t)decoded->sweep.at[STEADY_CLOCK] + US_PER_MS) * SEQUENCES_PER_US;
    }
}

size_t record_size(struct text bytes)
{
    struct cursor cursor = {bytes, false};
    size_t size = take_number(&cursor, RECORD_HEADER_BYTES) >> 40;
    return size >= RECORD_HEADER_BYTES && size <= bytes.size ? size : 0;
}

struct text record_take(struct text *records)
{
    struct text bytes = {records->data, record_size(*records)};
    *records = text_after(*records, bytes.size);
    return bytes;
}

size_t records_peek_digests(struct text *records, struct digest *digests, size_t count_max)
{
    size_t count = 0;
    for (struct text bytes; count < count_max && (bytes = record_take(records)).size; count++) {
        /* Each record's place comes from the one before, and another core has read them in. */
        if (records->size >= PEEK_LEAD_BYTES + PEEK_STEP_BYTES)
            memory_prefetch_range(records->data + PEEK_LEAD_BYTES, PEEK_STEP_BYTES);
        digests[count] = (struct digest){0};
        if (bytes.size >= RECORD_HEADER_BYTES + sizeof *digests)
            memcpy(&digests[count], bytes.data + RECORD_HEADER_BYTES, sizeof *digests);
    }
    return count;
}

__attribute__((flatten)) bool record_decode(struct text bytes, enum record_check check,
                                            struct decoded *decoded)
{
    struct cursor cursor = {bytes, false};
    uint64_t header = take_number(&cursor, RECORD_HEADER_BYTES);
    struct record *record = &decoded->record;
    record->type = (uint8_t)(header >> 32);
    record->queue = TEXT("");
    if (record->type <= RECORD_END) {
        record->digest.low = take_number(&cursor, 8);
        record->digest.high = take_number(&cursor, 8);
    }
    switch (record->type) {
    case RECORD_JOB:
        take_job(&cursor, check, decoded);
        break;
    case RECORD_STATUS:
        take_status(&cursor, record);
        record->note.change = (uint8_t)take_number(&cursor, 1);
        record->note.text = record->note.change == NOTE_SET ? take_text(&cursor, 2) : TEXT("");
        break;
    case RECORD_END:
        break;
    case RECORD_QUEUE:
        take_queue(&cursor, decoded);
        break;
    case RECORD_MARK:
        text_put((char *)&decoded->mark, take(&cursor, sizeof decoded->mark));
        record->mark = &decoded->mark;
        break;
    default:
        return false;
    }
    size_t head_size = bytes.size - cursor.rest.size;
    return !cursor.broken &&
           (check == CHECK_NOTHING || checksum(bytes.data + 4, head_size - 4) == (uint32_t)header);
}
