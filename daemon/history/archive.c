#include "daemon/history/archive.h"

#include "daemon/core/job.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <xxhash.h>

enum {
    STORED_CHUNKS_MAX = 16 * 1024,
    /* A chunk spans at most this part of the age, as it stays until its last event is too old. */
    CHUNKS_PER_AGE = 8,
    REMOVAL_PAUSE_US = 10 * 1000 * 1000,
};

uint64_t archive_seed(const uint8_t key[DIGEST_KEY_BYTES])
{
    return XXH3_64bits(key, DIGEST_KEY_BYTES);
}

void archive_deinit(struct archive *archive)
{
    chunk_deinit(&archive->open);
    free(archive->stored);
}

static bool reserve_header(struct archive *archive)
{
    void *stored = realloc(archive->stored, (archive->count + 1) * sizeof *archive->stored);
    if (stored)
        archive->stored = stored;
    return stored != NULL;
}

static bool remove_file(struct archive *archive, uint32_t number)
{
    int error = archive->files->remove(archive->files, number);
    if (!error || error == ENOENT)
        return true;
    archive->log(LOG_LEVEL_WARNING, "cannot remove " HISTORY_NAME_FORMAT ": %s", number,
                 strerror(error));
    return false;
}

static void forget(struct archive *archive, size_t at)
{
    archive->bytes -= chunk_file_bytes(&archive->stored[at]);
    memmove(archive->stored + at, archive->stored + at + 1,
            (--archive->count - at) * sizeof *archive->stored);
}

/* A file that cannot be removed stays in the archive, and so do all later ones. Left by itself, it
 * would tell the next start that nothing after it had been lost. */
static bool remove_stored(struct archive *archive, size_t at)
{
    if (archive->removal_retry_at)
        return false;
    if (remove_file(archive, archive->stored[at].number))
        forget(archive, at);
    else
        archive->removal_retry_at = archive->now_us + REMOVAL_PAUSE_US;
    return !archive->removal_retry_at;
}

static bool open_is_stored(const struct archive *archive)
{
    return archive->count &&
           archive->stored[archive->count - 1].number == archive->open.header.number;
}

static void begin_after(struct archive *archive, const struct chunk_header *last)
{
    chunk_restart(&archive->open, (struct chunk_header){
                                      .number = last->number + 1,
                                      .through = last->through,
                                      .since_us = MAX(last->since_us, last->last_us + 1),
                                      .last_us = last->last_us,
                                  });
}

void archive_note_gap(struct archive *archive, int64_t until_us)
{
    struct chunk_header *header = &archive->open.header;
    header->since_us = MAX(header->since_us, until_us + 1);
    header->follows_gap = true;
}

static int take_file(struct archive *archive, uint32_t number, uint64_t journal_end,
                     bool is_last_try)
{
    if (!reserve_header(archive))
        return ENOMEM;
    struct chunk_header *header = &archive->stored[archive->count];
    int error = chunk_read_header(archive->files, archive->open.seed, number, header);
    if (!error && header->through <= journal_end) {
        archive->count++;
        archive->bytes += chunk_file_bytes(header);
        return 0;
    }
    if (error && error != EBADMSG && !(error == EIO && is_last_try))
        return error;
    archive->log(LOG_LEVEL_WARNING,
                 HISTORY_NAME_FORMAT " is damaged, or is not of this journal, and is removed",
                 number);
    remove_file(archive, number);
    return 0;
}

int archive_open(struct archive *archive, uint64_t seed, uint64_t journal_end, bool is_last_try)
{
    struct buffer numbers = {0};
    uint32_t number = 0;
    archive->open.seed = seed;
    archive->count = archive->bytes = 0;
    int error = archive->files->list(archive->files, &numbers);
    while (!error && numbers_take(&numbers, &number))
        error = take_file(archive, number, journal_end, is_last_try);
    error = numbers.failed ? ENOMEM : error;
    buffer_deinit(&numbers);
    if (error)
        return error;

    struct chunk_header last = {0};
    if (archive->count)
        last = archive->stored[archive->count - 1];
    /* What the lost ones had may have left the journal. */
    bool has_gap = !archive->count || last.number != number;
    last.number = number;
    begin_after(archive, &last);
    if (has_gap)
        archive_note_gap(archive, archive->now_us - 1);
    archive->saved = last.through;
    archive->is_open = true;
    return 0;
}

int archive_add(struct archive *archive, struct job_event *event)
{
    const struct chunk_header *header = &archive->open.header;
    /* Steady time can go back a little in a reboot, and look-ups rely on its order. */
    int64_t behind_us = MAX(0, header->last_us - event->steady_us);
    event->steady_us += behind_us;
    event->offset_us -= behind_us;
    if (header->event_count &&
        event->steady_us - header->first_us > archive->age_us / CHUNKS_PER_AGE)
        return ENOSPC;
    return chunk_add(&archive->open, event);
}

int archive_save(struct archive *archive, bool closes)
{
    struct chunk *open = &archive->open;
    struct text bytes = chunk_seal(open);
    if (!bytes.size || !reserve_header(archive))
        return ENOMEM;
    int error = ENOSPC;
    while (bytes.size <= archive->bytes_allowed) {
        if (archive->bytes + bytes.size <= archive->bytes_allowed &&
            archive->count < STORED_CHUNKS_MAX)
            error = archive->files->write(archive->files, open->header.number, open->header.through,
                                          bytes);
        error = error == EDQUOT ? ENOSPC : error;
        if (error != ENOSPC || !archive->count || !remove_stored(archive, 0))
            break;
    }
    if (error)
        return error;
    if (open_is_stored(archive))
        forget(archive, archive->count - 1);
    archive->stored[archive->count++] = open->header;
    archive->bytes += bytes.size;
    archive->saved = open->header.through;
    if (closes || bytes.size > open->bytes_max / 2)
        begin_after(archive, &archive->stored[archive->count - 1]);
    return 0;
}

void archive_drop_open(struct archive *archive)
{
    struct chunk_header dropped = archive->open.header;
    if (open_is_stored(archive))
        remove_stored(archive, archive->count - 1);
    else
        remove_file(archive, dropped.number);
    begin_after(archive, &dropped);
    archive_note_gap(archive, dropped.last_us);
}

static int64_t expiry_of(const struct archive *archive, const struct chunk_header *header)
{
    return header->last_us + archive->age_us;
}

/* A last file with no event stays, as it says how far the journal has been read. */
static int64_t oldest_expiry(const struct archive *archive)
{
    bool may_go = archive->count > 1 ||
                  (archive->count && archive->stored[0].event_count && !open_is_stored(archive));
    return may_go ? expiry_of(archive, &archive->stored[0]) : NEVER;
}

static int64_t open_expiry(const struct archive *archive)
{
    return archive->open.header.event_count ? expiry_of(archive, &archive->open.header) : NEVER;
}

void archive_prune(struct archive *archive)
{
    if (archive->removal_retry_at <= archive->now_us)
        archive->removal_retry_at = 0;
    if (open_expiry(archive) <= archive->now_us) {
        archive_drop_open(archive);
        chunk_deinit(&archive->open);
    }
    while (archive->bytes > archive->bytes_allowed || oldest_expiry(archive) <= archive->now_us)
        if (!remove_stored(archive, 0))
            return;
}

int64_t archive_prune_time(const struct archive *archive)
{
    return MIN(archive->removal_retry_at ? archive->removal_retry_at : oldest_expiry(archive),
               open_expiry(archive));
}

int64_t archive_since(const struct archive *archive)
{
    const struct chunk_header *header = &archive->open.header;
    for (size_t at = archive->count - open_is_stored(archive);
         at-- && !header->follows_gap && archive->stored[at].number == header->number - 1;)
        header = &archive->stored[at];
    return MAX(header->since_us, archive->now_us - archive->age_us + 1);
}

bool archive_chunk_below(const struct archive *archive, uint32_t below, struct chunk_source *source)
{
    const struct chunk *open = &archive->open;
    *source = (struct chunk_source){&open->header, open, archive->files, open->seed};
    if (open->header.number < below)
        return true;
    size_t low = 0;
    for (size_t high = archive->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (archive->stored[middle].number < below)
            low = middle + 1;
        else
            high = middle;
    }
    source->open = NULL;
    source->header = low ? &archive->stored[low - 1] : NULL;
    return low != 0;
}

void archive_note_damage(struct archive *archive, uint32_t number)
{
    struct chunk_header *header = archive->stored;
    while (header->number != number)
        header++;
    if (header->since_us > header->last_us)
        return;
    archive->log(LOG_LEVEL_WARNING, HISTORY_NAME_FORMAT " is damaged, and some events are lost",
                 number);
    header->since_us = header->last_us + 1;
    header->follows_gap = true;
}
