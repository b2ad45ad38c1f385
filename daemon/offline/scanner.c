/* Each record has its own checksum, but a payload may hold bytes that look like a record. So away
 * from a known boundary, only a record that a client could not have made counts: one about a job
 * carries a digest, which takes the folder's secret key. */

#include "daemon/offline/scanner.h"

#include "daemon/journal/digest.h"
#include "daemon/journal/record.h"
#include "protocol/names.h"

#include <stdarg.h>
#include <stdio.h>

void scanner_note_loss(struct scanner *scanner, const char *format, ...)
{
    scanner->loss_count++;
    scanner->doubt_count++;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    printf("lost: %s\n", message);
}

void scanner_keep(struct scanner *scanner, struct text records)
{
    if (!scanner->has_failed)
        scanner->has_failed = !copy_add_records(scanner->copy, records, scanner->err);
    for (size_t size; (size = record_size(records)); records = text_after(records, size))
        scanner->record_count++;
}

static bool has_true_digest(const struct scanner *scanner, const struct record *record)
{
    if (record->queue.size > QUEUE_NAME_BYTES_MAX || record->job.id.size > JOB_ID_BYTES_MAX)
        return false;
    struct digest digest =
        digest_with_key(scanner->copy->folder.digest_key, record->queue, record->job.id);
    return memcmp(&digest, &record->digest, sizeof digest) == 0;
}

enum finding { FOUND_NOTHING, FOUND_HEAD_OF_JOB, FOUND_RECORD };

static enum finding examine(const struct scanner *scanner, struct text record, bool is_at_boundary,
                            struct decoded *decoded)
{
    if (!record.size || !record_decode(record, CHECK_HEAD, decoded))
        return FOUND_NOTHING;
    if (decoded->record.type != RECORD_JOB)
        return is_at_boundary || decoded->record.type <= RECORD_END ? FOUND_RECORD : FOUND_NOTHING;
    if (!has_true_digest(scanner, &decoded->record))
        return FOUND_NOTHING;
    return record_decode(record, CHECK_ALL, decoded) ? FOUND_RECORD : FOUND_HEAD_OF_JOB;
}

static struct text first_record(struct text bytes)
{
    return (struct text){bytes.data, record_size(bytes)};
}

size_t scanner_measure_run(const struct scanner *scanner, struct text bytes)
{
    struct decoded decoded;
    size_t size = 0;
    while (examine(scanner, first_record(text_after(bytes, size)), true, &decoded) != FOUND_NOTHING)
        size += record_size(text_after(bytes, size));
    return size;
}

static void note_lost_job(struct scanner *scanner, const struct record *record, uint32_t segment,
                          size_t offset)
{
    scanner->loss_count++;
    printf("lost: " SEGMENT_NAME_FORMAT ", offset %zu: the payload of job %.*s in queue %.*s\n",
           segment, offset, TEXT_ARGS(record->job.id), TEXT_ARGS(record->queue));
}

static void note_lost_bytes(struct scanner *scanner, uint32_t segment, size_t from, size_t to)
{
    if (from < to)
        scanner_note_loss(scanner, SEGMENT_NAME_FORMAT ", offset %zu: %zu bytes of records",
                          segment, from, to - from);
}

void scanner_scan(struct scanner *scanner, struct text records, uint32_t segment, size_t offset)
{
    size_t boundary = 0;
    size_t lost_from = 0;
    for (size_t at = 0; at < records.size;) {
        struct text record = first_record(text_after(records, at));
        struct decoded decoded;
        enum finding finding = examine(scanner, record, at == boundary, &decoded);
        if (at == boundary || (finding != FOUND_NOTHING && decoded.record.type == RECORD_JOB))
            boundary = at + record.size;
        if (finding == FOUND_NOTHING) {
            at++;
            continue;
        }
        note_lost_bytes(scanner, segment, offset + lost_from, offset + at);
        if (finding == FOUND_RECORD)
            scanner_keep(scanner, record);
        else
            note_lost_job(scanner, &decoded.record, segment, offset + at);
        lost_from = at += record.size;
    }
    /* What pads a batch is too short for a record. */
    if (records.size - lost_from >= BATCH_ALIGNMENT)
        note_lost_bytes(scanner, segment, offset + lost_from, offset + records.size);
}
