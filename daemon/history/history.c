#include "daemon/history/history.h"

#include "daemon/core/list.h"
#include "daemon/history/collector.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    /* Unless something waits for them, events are collected once there is this part of a segment.
     */
    COLLECTED_SHARE = 256,
    CHUNKS_USUAL = 128,
    CHUNKS_MIN = 4,
    CHUNK_BYTES_USUAL_MIN = 1024 * 1024,
    TRIES_MAX = 3,
    PAUSE_US = JOURNAL_RETRY_US,
};

struct history_search {
    struct list in_history;
    struct history *history; /* NULL once nobody waits for it */
    uint64_t through;        /* it waits until the archive has the events up to here */
    bool is_running;
    struct lookup lookup;
    char texts[];
};

/* One run of the thread. While it is under way, all of this is the thread's. */
struct work {
    struct storage_task task;
    struct archive archive;
    struct collector collector;

    struct journal_view view;
    uint64_t seed;
    uint64_t to_save; /* the journal waits for the events up to here to be stored */
    bool is_last_try, may_drop;
    struct history_search *search; /* may be NULL */

    int error;
    uint64_t refused; /* the events up to here are collected, and storing them has failed */
};

struct history {
    struct history_setup setup;
    struct journal *journal;
    const struct storage *storage;
    struct memory *memory;
    struct list searches;
    bool is_working;
    uint64_t to_save, event_bytes_collected;

    /* As the last run has left things. */
    bool is_open;
    uint64_t collected, saved, refused, bytes;
    uint64_t removable_bytes; /* jobs wait for the space of these alone */
    int64_t prune_at, retry_at;
    int error, failures;

    struct work work;
};

struct history_setup history_setup_of(int64_t age_us, uint64_t bytes_max, uint64_t memory_bytes)
{
    uint64_t bytes = MIN(MAX(bytes_max / CHUNKS_USUAL, CHUNK_BYTES_USUAL_MIN), CHUNK_BYTES_MAX);
    bytes = MAX(MIN(bytes, MIN(bytes_max / CHUNKS_MIN, memory_bytes)), CHUNK_BYTES_MIN);
    return (struct history_setup){NULL, age_us, MAX(bytes_max, CHUNKS_MIN * bytes), bytes};
}

static int open_archive(struct work *work)
{
    int error = archive_open(&work->archive, work->seed, work->view.end, work->is_last_try);
    if (!error)
        collector_start(&work->collector, &work->archive, &work->view);
    return error;
}

/* The disk is written at most once, as the journal has been told. */
static int collect_and_save(struct work *work)
{
    struct archive *archive = &work->archive;
    int error = collector_run(&work->collector, archive, &work->view, work->is_last_try);
    bool is_full = error == ENOSPC;
    uint64_t through = archive->open.header.through;
    bool is_awaited =
        work->to_save > MAX(archive->saved, work->refused) && through >= work->to_save;
    /* With no file, the next start could not tell since when history has been kept. */
    bool is_first = !archive->count && !work->refused && archive->age_us;
    if (!is_full && !is_awaited && !is_first)
        return error;
    error = archive_save(archive, is_full);
    work->refused = error == ENOSPC || (error && work->may_drop) ? through : 0;
    if (is_full && work->refused)
        archive_drop_open(archive);
    if (error && error != ENOSPC && work->refused)
        archive->log(LOG_LEVEL_WARNING, "history cannot be stored, and may lose events: %s",
                     strerror(error));
    return work->refused ? 0 : error;
}

static void run_work(struct storage_task *task)
{
    struct work *work = OWNER(task, struct work, task);
    struct archive *archive = &work->archive;
    if (!archive->is_open) {
        work->error = open_archive(work);
    } else {
        archive_prune(archive);
        work->error = collect_and_save(work);
    }
    if (!work->search)
        return;
    struct lookup *lookup = &work->search->lookup;
    if (archive->is_open && archive->open.header.through >= work->search->through)
        lookup_run(lookup, archive);
    else if (work->error && work->is_last_try)
        *lookup =
            (struct lookup){.is_done = true, .error = work->error, .entries = lookup->entries};
}

struct history *history_create(const struct history_setup *setup, struct journal *journal,
                               const struct storage *storage, struct memory *memory,
                               void (*log)(enum log_level level, const char *format, ...))
{
    struct history *history = memory_zeroed(memory, sizeof *history);
    history->setup = *setup;
    history->journal = journal;
    history->storage = storage;
    history->memory = memory;
    history->prune_at = NEVER;
    history->work.archive =
        (struct archive){setup->files, setup->age_us, log, .open.bytes_max = setup->chunk_bytes};
    if (setup->files)
        journal_lend(journal, LENT_UNKNOWN, setup->files->shares_disk);
    return history;
}

static void free_search(struct history_search *search)
{
    list_remove(&search->in_history);
    buffer_deinit(&search->lookup.entries);
    free(search);
}

void history_destroy(struct history *history)
{
    if (history->work.search)
        free_search(history->work.search);
    archive_deinit(&history->work.archive);
    free(history->work.view.segments);
    free(history);
}

static void take_search_back(struct history *history, struct history_search *search)
{
    search->is_running = false;
    if (!search->history)
        free_search(search);
    else if (!search->lookup.is_done)
        list_append(&history->searches, &search->in_history);
}

void history_poll(struct history *history)
{
    struct work *work = &history->work;
    if (!history->is_working || !work->task.is_finished)
        return;
    const struct archive *archive = &work->archive;
    history->is_working = false;
    history->is_open = archive->is_open;
    history->collected = archive->open.header.through;
    history->saved = archive->saved;
    history->refused = work->refused;
    history->bytes = archive->is_open ? archive->bytes : 0;
    history->removable_bytes = archive->removal_retry_at ? 0 : history->bytes;
    history->prune_at = archive->is_open ? archive_prune_time(archive) : NEVER;
    history->failures = work->error ? history->failures + 1 : 0;
    history->retry_at = work->error ? archive->now_us + PAUSE_US * MIN(history->failures, 100) : 0;
    if (history->failures == TRIES_MAX)
        archive->log(LOG_LEVEL_WARNING, "history has stopped, and will try again: %s",
                     strerror(work->error));
    if (work->search)
        take_search_back(history, work->search);
    work->search = NULL;
    /* The journal waits for a history that is behind, and not for one that fails. */
    journal_set_collected(history->journal, work->error ? UINT64_MAX : history->collected);
    /* Until its files are counted they may take any space, but jobs wait only for a few tries. */
    bool is_unknown = !history->is_open && history->failures < TRIES_MAX;
    journal_lend(history->journal, is_unknown ? LENT_UNKNOWN : history->removable_bytes,
                 history->setup.files->shares_disk);
}

/* The first one whose events are all durable. */
static struct history_search *next_search(const struct history *history, uint64_t durable)
{
    LIST_EACH (node, &history->searches) {
        struct history_search *search = OWNER(node, struct history_search, in_history);
        if (search->through <= durable)
            return search;
    }
    return NULL;
}

static bool is_behind(const struct history *history, const struct journal_events *events)
{
    if (history->to_save > MAX(history->saved, history->refused))
        return history->to_save <= events->durable;
    if (history->collected >= MIN(events->end, events->durable))
        return false;
    return history->collected < history->work.view.end ||
           place_segment(history->collected) < place_segment(events->durable) ||
           events->bytes - history->event_bytes_collected >=
               history->storage->segment_bytes / COLLECTED_SHARE;
}

static void start_work(struct history *history, struct history_search *search, int64_t now_us,
                       uint64_t bytes_allowed)
{
    struct work *work = &history->work;
    work->archive.now_us = now_us;
    work->archive.bytes_allowed = bytes_allowed;
    work->seed = archive_seed(history->storage->digest_key);
    work->to_save = history->to_save;
    work->is_last_try = history->failures >= TRIES_MAX - 1;
    work->may_drop = work->is_last_try && !journal_scan_can_wait(history->journal);
    work->search = search;
    if (search) {
        search->is_running = true;
        list_remove(&search->in_history);
    }
    journal_take_view(history->journal, &work->view);
    history->event_bytes_collected = journal_events(history->journal).bytes;
    history->is_working = true;
    if (history->is_open) {
        uint64_t most = MIN(bytes_allowed, history->removable_bytes + history->setup.chunk_bytes);
        journal_lend(history->journal, MAX(history->removable_bytes, most),
                     history->setup.files->shares_disk);
    }
    work->task = (struct storage_task){.kind = TASK_CALL, .call = run_work};
    journal_start_call(history->journal, &work->task);
}

int64_t history_run(struct history *history, int64_t now_us)
{
    if (history->is_working || !history->setup.files)
        return NEVER;
    struct journal_events events = journal_events(history->journal);
    struct history_search *search = next_search(history, events.durable);
    uint64_t allowed = history->setup.age_us ? history->setup.bytes_max : 0;
    allowed = MIN(allowed, journal_may_lend(history->journal));
    bool is_new = !history->bytes && !history->refused && history->setup.age_us;
    bool has_work = !history->is_open || is_new || search || is_behind(history, &events);
    int64_t due_us = has_work ? history->retry_at : history->prune_at;
    if (history->removable_bytes <= allowed && now_us < due_us)
        return due_us;
    start_work(history, search, now_us, allowed);
    return NEVER;
}

bool history_allows_trim(struct history *history, uint64_t *gap)
{
    uint64_t needed = journal_events(history->journal).needed_by_oldest;
    *gap = 0;
    if (needed <= history->saved || !history->setup.files)
        return true;
    /* With no run under way, nothing reads the segment. */
    bool cannot_collect = !history->is_working && history->failures >= TRIES_MAX &&
                          !journal_scan_can_wait(history->journal);
    if (needed <= history->refused || cannot_collect) {
        *gap = history->setup.age_us ? needed : 0;
        return true;
    }
    history->to_save = needed;
    journal_put_off_trim(history->journal);
    return false;
}

static char *copy_text(char *to, struct text *text)
{
    char *end = text_put(to, *text);
    text->data = to;
    return end;
}

struct history_search *history_search_start(struct history *history, const struct query *query)
{
    size_t size = query->queue.size + query->id.size + query->group.size + query->after.size;
    struct history_search *search = memory_zeroed(history->memory, sizeof *search + size);
    search->history = history;
    search->through = journal_events(history->journal).end;
    search->lookup = (struct lookup){*query, .below = UINT32_MAX};
    struct query *own = &search->lookup.query;
    char *end = copy_text(copy_text(search->texts, &own->queue), &own->id);
    copy_text(copy_text(end, &own->group), &own->after);
    list_append(&history->searches, &search->in_history);
    return search;
}

struct lookup *history_search_result(struct history_search *search)
{
    return !search->is_running && search->lookup.is_done ? &search->lookup : NULL;
}

void history_search_end(struct history_search *search)
{
    search->history = NULL;
    if (!search->is_running)
        free_search(search);
}

uint64_t history_bytes(const struct history *history)
{
    return history->bytes;
}
