#include "daemon/journal/record.h"

#include <xxhash.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are stored as they are in RAM");
static_assert(sizeof(struct checkpoint) == 88, "a checkpoint is stored as it is in RAM");

enum {
    STATE_MASK = 7,
    FLAG_WALL = 1 << 3,
    FLAG_LATE = 1 << 4,
    FLAG_PROGRESS = 1 << 5,
    FLAG_LONG_PROGRESS = 1 << 6, /* with what format 2 has added */
};
enum {
    PROGRESS_WALL = 1,
    PROGRESS_RETRYING = 2,
    PROGRESS_LAPSED = 4,
    PROGRESS_SUSPECT = 8,
    PROGRESS_WAS_LEASED = 16,
    PROGRESS_ERROR_LOST = 32,
    PROGRESS_STARTED = 64,
};

enum { FIELD_HEADER_BYTES = 3 };
enum { PEEK_LEAD_BYTES = 4096, PEEK_STEP_BYTES = 256 };

#define SWEEP_FIELD(type, member, tag) FIELD_ROW(sweep_plan, NONE, type, member, tag, NULL)
/* clang-format off */
static const struct field sweep_fields[] = {
    SWEEP_FIELD(NUMBER, kind, 1)
    SWEEP_FIELD(NUMBER, states, 2)
    SWEEP_FIELD(NUMBER, at[STEADY_CLOCK], 3)
    SWEEP_FIELD(NUMBER, at[WALL_CLOCK], 4)
    SWEEP_FIELD(TEXT, prefix, 5)
    SWEEP_FIELD(NUMBER, number, 6)
    SWEEP_FIELD(NUMBER, sequence, 7)
    SWEEP_FIELD(TEXT, group, 8)
    {0},
};
/* clang-format on */

static uint32_t checksum(const char *bytes, size_t size)
{
    return (uint32_t)XXH3_64bits(bytes, size);
}

static char *put_number(char *out, uint64_t number, size_t size)
{
    return mempcpy(out, &number, size);
}

static void put_header(char *out, size_t in_checksum, enum record_type type, size_t size)
{
    put_number(out, size << 40 | (uint64_t)type << 32 | in_checksum, RECORD_HEADER_BYTES);
}

static char *put_text(char *out, struct text text, size_t size_bytes)
{
    return text_put(put_number(out, text.size, size_bytes), text);
}

static int part_count(const struct field *field)
{
    return field->type == FIELD_RATE || field->type == FIELD_INSTANT ? 2 : 1;
}

/* Where a number is, or one of the two in a rate or an instant. */
static struct text number_part(const struct field *field, const void *values, int part)
{
    const char *value = field_in(field, values);
    if (part_count(field) == 1)
        return (struct text){value, field->size};
    return (struct text){value + (size_t)part * sizeof(int64_t),
                         part && field->type == FIELD_INSTANT ? sizeof(enum clock_kind)
                                                              : sizeof(int64_t)};
}

/* None for a part that is zero or empty, which is left out. */
static struct text part_bytes(const struct field *field, const void *values, int part)
{
    static const char zeros[sizeof(int64_t)];
    if (field->type == FIELD_TEXT)
        return *(const struct text *)field_in(field, values);
    struct text bytes = number_part(field, values, part);
    return memcmp(bytes.data, zeros, bytes.size) == 0 ? TEXT("") : bytes;
}

static size_t fields_bytes_max(const struct field *field, const void *values)
{
    size_t size = 0;
    for (; values && field->tag; field++)
        for (int part = 0; field_is_set(field, values) && part < part_count(field); part++) {
            size_t part_size = part_bytes(field, values, part).size;
            size += part_size ? FIELD_HEADER_BYTES + part_size : 0;
        }
    return size;
}

static char *put_fields(char *out, const struct field *field, const void *values)
{
    for (; values && field->tag; field++)
        for (int part = 0; field_is_set(field, values) && part < part_count(field); part++) {
            struct text bytes = part_bytes(field, values, part);
            if (bytes.size)
                out = put_text(put_number(out, field->tag + (uint64_t)part, 1), bytes, 2);
        }
    return put_number(out, 0, 1);
}

static char *put_status(char *out, const struct job_status *status, bool needs_progress)
{
    const struct progress *progress = &status->progress;
    bool has_progress = needs_progress || !progress_is_blank(progress);
    /* No lease outlives the process. */
    uint64_t flags = (status->state == STATE_LEASED ? STATE_READY : status->state) |
                     (status->time.clock == WALL_CLOCK ? FLAG_WALL : 0U) |
                     (status->late ? FLAG_LATE : 0U) |
                     (has_progress ? FLAG_PROGRESS | FLAG_LONG_PROGRESS : 0U);
    out = put_number(out, status->sequence | flags << 56, 8);
    out = put_number(out, (uint64_t)status->time.us, 8);
    if (!has_progress)
        return out;
    out = put_number(out, (uint64_t)progress->due, 8);
    out = put_number(out, (uint64_t)progress->since, 8);
    out = put_number(out, progress->attempts, 4);
    out = put_number(out, progress->firing, 4);
    out = put_number(out, progress->failed_firings, 4);
    out = put_number(out,
                     (progress->due_clock == WALL_CLOCK ? PROGRESS_WALL : 0U) |
                         (progress->retrying ? PROGRESS_RETRYING : 0U) |
                         (progress->lapsed ? PROGRESS_LAPSED : 0U) |
                         (progress->is_suspect ? PROGRESS_SUSPECT : 0U) |
                         (progress->was_leased ? PROGRESS_WAS_LEASED : 0U) |
                         (progress->error_is_lost ? PROGRESS_ERROR_LOST : 0U) |
                         (progress->has_started ? PROGRESS_STARTED : 0U),
                     1);
    return put_number(put_number(out, progress->sweep, 4), progress->fired, 4);
}

size_t record_bytes_max(const struct record *record)
{
    size_t size = RECORD_PLAIN_BYTES_MAX + record->queue.size;
    switch (record->type) {
    case RECORD_JOB:
        return size + record->job.id.size + record->job.payload.size +
               fields_bytes_max(job_fields, record->job.options);
    case RECORD_STATUS:
        return size + record->last_error.text.size;
    case RECORD_QUEUE:
        return size + fields_bytes_max(setting_fields, record->of_queue.settings) +
               fields_bytes_max(sweep_fields, record->of_queue.sweep);
    case RECORD_EVENT:
    case RECORD_NOTICE:
        return size + record->event.bytes.size;
    case RECORD_SOURCE:
        return size + record->source.name.size;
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
        end = put_fields(end, job_fields, record->job.options);
        end = put_number(end, checksum(payload.data, payload.size), 4);
        assert(end - out <= RECORD_HEAD_BYTES_MAX);
        break;
    case RECORD_STATUS:
        /* An error is kept, and so must be as large now as any copy of it will be. */
        end = put_status(end, &record->status, record->last_error.change == LAST_ERROR_SET);
        end = put_number(end, record->last_error.change, 1);
        if (record->last_error.change == LAST_ERROR_SET)
            end = put_text(end, record->last_error.text, 2);
        break;
    case RECORD_END:
        break;
    case RECORD_QUEUE:
        end = put_text(end, record->queue, 1);
        end = put_fields(end, setting_fields, record->of_queue.settings);
        end = put_fields(end, sweep_fields, record->of_queue.sweep);
        break;
    case RECORD_CHECKPOINT:
        end = mempcpy(end, record->checkpoint, sizeof *record->checkpoint);
        break;
    case RECORD_LEASE:
        end = mempcpy(end, record->lease, sizeof *record->lease);
        break;
    case RECORD_EVENT:
        end = text_put(put_number(end, record->event.body, 8), record->event.bytes);
        break;
    case RECORD_NOTICE:
        end = put_text(text_put(end, BYTES_OF(record->digest)), record->queue, 1);
        end = text_put(end, record->event.bytes);
        break;
    case RECORD_SOURCE:
        end = put_text(put_text(end, record->queue, 1), record->source.name, 1);
        end = put_number(end, (uint64_t)record->source.number, 8);
        end = put_number(end, (uint64_t)record->source.at, 8);
        break;
    }
    size_t head_size = (size_t)(end - out);
    /* Until it is sealed, the checksum's place has the size of what that will cover. */
    put_header(out, head_size - 4, record->type, head_size + payload.size);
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
        const struct field *field = fields;
        while (field->tag && tag - field->tag >= (uint64_t)part_count(field))
            field++;
        struct text bytes = take_text(cursor, 2);
        struct text place = number_part(field, values, (int)(tag - field->tag));
        if (!field->tag || (field->type != FIELD_TEXT && bytes.size != place.size))
            cursor->broken = true;
        else if (field->type == FIELD_TEXT)
            *(struct text *)field_in(field, values) = bytes;
        else if (field->type == FIELD_FLAG)
            *(bool *)field_in(field, values) = bytes.data[0] != 0;
        else
            text_put((char *)place.data, bytes);
    }
    return values;
}

static void take_progress(struct cursor *cursor, struct progress *progress)
{
    progress->due = (int64_t)take_number(cursor, 8);
    progress->since = (int64_t)take_number(cursor, 8);
    progress->attempts = (uint32_t)take_number(cursor, 4);
    progress->firing = (uint32_t)take_number(cursor, 4);
    progress->failed_firings = (uint32_t)take_number(cursor, 4);
    uint64_t flags = take_number(cursor, 1);
    progress->due_clock = flags & PROGRESS_WALL ? WALL_CLOCK : STEADY_CLOCK;
    progress->retrying = flags & PROGRESS_RETRYING;
    progress->lapsed = flags & PROGRESS_LAPSED;
    progress->is_suspect = flags & PROGRESS_SUSPECT;
    progress->was_leased = flags & PROGRESS_WAS_LEASED;
    progress->error_is_lost = flags & PROGRESS_ERROR_LOST;
    progress->has_started = flags & PROGRESS_STARTED;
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
    if (flags & FLAG_PROGRESS)
        take_progress(cursor, &status->progress);
    record->has_progress = flags & FLAG_LONG_PROGRESS;
    if (record->has_progress) {
        status->progress.sweep = (uint32_t)take_number(cursor, 4);
        status->progress.fired = (uint32_t)take_number(cursor, 4);
    }
    /* This is how format 1 told a sweep which jobs were leased. */
    if (status->state == STATE_LEASED) {
        status->state = STATE_READY;
        status->progress.sweep = SWEEP_NUMBER_FIRST;
        status->progress.was_leased = true;
    }
}

static void take_job(struct cursor *cursor, enum record_check check, struct decoded *decoded)
{
    struct record *record = &decoded->record;
    take_status(cursor, record);
    record->queue = take_text(cursor, 1);
    record->job.id = take_text(cursor, 1);
    record->job.options =
        take_fields(cursor, job_fields, &decoded->options, sizeof decoded->options);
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
    if (decoded->settings.format_1_backoff_us) {
        duration_format(decoded->backoff, decoded->settings.format_1_backoff_us);
        decoded->settings.backoff = text_of(decoded->backoff);
        decoded->settings.format_1_backoff_us = 0;
    }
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
    size_t size = bytes.size < RECORD_HEADER_BYTES ? 0 : record_header_at(bytes.data).size;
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
        if (bytes.size >= RECORD_HEADER_BYTES + sizeof *digests &&
            record_header_at(bytes.data).type <= RECORD_END)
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
        record->last_error.change = (uint8_t)take_number(&cursor, 1);
        record->last_error.text =
            record->last_error.change == LAST_ERROR_SET ? take_text(&cursor, 2) : TEXT("");
        break;
    case RECORD_END:
        break;
    case RECORD_QUEUE:
        take_queue(&cursor, decoded);
        break;
    case RECORD_CHECKPOINT:
        text_put((char *)&decoded->checkpoint, take(&cursor, sizeof decoded->checkpoint));
        record->checkpoint = &decoded->checkpoint;
        break;
    case RECORD_LEASE:
        text_put((char *)&decoded->lease, take(&cursor, sizeof decoded->lease));
        record->lease = &decoded->lease;
        break;
    case RECORD_EVENT:
        record->event.body = take_number(&cursor, 8);
        record->event.bytes = take(&cursor, cursor.rest.size);
        break;
    case RECORD_NOTICE:
        text_put((char *)&record->digest, take(&cursor, sizeof record->digest));
        record->queue = take_text(&cursor, 1);
        record->event.bytes = take(&cursor, cursor.rest.size);
        break;
    case RECORD_SOURCE:
        record->queue = take_text(&cursor, 1);
        record->source.name = take_text(&cursor, 1);
        record->source.number = (int64_t)take_number(&cursor, 8);
        record->source.at = (int64_t)take_number(&cursor, 8);
        break;
    default:
        return false;
    }
    size_t head_size = bytes.size - cursor.rest.size;
    return !cursor.broken &&
           (check == CHECK_NOTHING || checksum(bytes.data + 4, head_size - 4) == (uint32_t)header);
}

size_t record_head_size(struct text bytes)
{
    struct decoded decoded;
    bool is_job = record_header_at(bytes.data).type == RECORD_JOB &&
                  record_decode(bytes, CHECK_NOTHING, &decoded);
    return bytes.size - (is_job ? decoded.record.job.payload.size : 0);
}

void record_abridge(struct text bytes, size_t head_size, char *out)
{
    memcpy(out, bytes.data, head_size);
    put_header(out, bytes.size, record_header_at(bytes.data).type, head_size);
}

size_t record_unabridged_size(struct text abridged)
{
    return take_number(&(struct cursor){abridged, false}, 4);
}
