#include "daemon/engine/compaction.h"

#include "daemon/engine/changes.h"

enum { EXPECTED_RECORDS_MAX = 32 };

static bool reserve(struct engine *engine, size_t size)
{
    return journal_reserve(engine->journal, size, USE_COMPACTION) == JOURNAL_YES;
}

/* Its note goes along, as a replay would drop one that came before the job. */
static bool copy_job(struct engine *engine, struct record *body, job_handle job)
{
    struct live_records old = records_of_job(engine, job);
    char text[ERROR_TEXT_BYTES_MAX];
    struct record note = {.type = RECORD_STATUS, .digest = body->digest, .note.change = NOTE_SET};
    struct refusal refusal;
    enum retrieval read = read_note(engine, job, text, &note.note.text, &refusal);
    if (read == RETRIEVAL_PENDING || read == RETRIEVAL_FAILED ||
        !reserve(engine,
                 journal_record_size(old.first) + journal_record_size(old.second) + old.growth))
        return false;

    struct detail *detail = old.second ? engine_detail(engine, job) : NULL;
    if (detail && !note.note.text.size)
        detail->history.error_is_lost = true;
    body->status = note.status = status_of(engine, job);
    journal_release(engine->journal, old);
    engine_job(engine, job)->body = journal_append(engine->journal, body);
    engine_job(engine, job)->body_has_history = !history_is_blank(&body->status.history);
    if (detail)
        detail->note = note.note.text.size ? journal_append(engine->journal, &note) : 0;
    journal_hold(engine->journal, records_of_job(engine, job));
    spend_bytes(engine, body->job.payload.size);
    return true;
}

/* Returns how many records it has looked at. */
static size_t look_ahead(struct engine *engine, struct text records)
{
    struct digest digests[EXPECTED_RECORDS_MAX];
    size_t count = records_peek_digests(&records, digests, EXPECTED_RECORDS_MAX);
    prefetch_jobs(engine, digests, count);
    return count;
}

/* False if it must wait for the disk. */
static bool copy_if_live(struct engine *engine, record_ref ref, struct text bytes)
{
    bytes.size = record_size(bytes);
    struct decoded decoded;
    if (!record_decode(bytes, CHECK_NOTHING, &decoded))
        return true;
    struct record *record = &decoded.record;
    if (record->type == RECORD_JOB) {
        job_handle job = find_job(engine, record->digest);
        return !job || engine_job(engine, job)->body != ref || copy_job(engine, record, job);
    }
    struct queue *queue =
        record->type == RECORD_QUEUE ? store_find_queue(&engine->store, record->queue) : NULL;
    if (!queue || queue->settings_record != ref)
        return true;
    if (!reserve(engine, record_bytes_max(record)))
        return false;
    journal_release(engine->journal, (struct live_records){.first = ref});
    queue->settings_record = journal_append(engine->journal, record);
    journal_hold(engine->journal, (struct live_records){.first = queue->settings_record});
    return true;
}

static bool trim(struct engine *engine)
{
    if (!reserve(engine, RECORD_PLAIN_BYTES_MAX))
        return false;
    journal_append(engine->journal, &(struct record){.type = RECORD_MARK, .mark = &engine->mark});
    journal_trim(engine->journal);
    return true;
}

bool compaction_run(struct engine *engine)
{
    if (engine_has_work(engine) && journal_scan_can_wait(engine->journal))
        return false;
    bool moved = false;
    size_t expected = 0;
    for (bool moving = true; moving && engine->steps_left-- > 0; moved = moved || moving) {
        record_ref ref = 0;
        struct text bytes = TEXT("");
        struct refusal refusal;
        enum scan_result result = journal_scan(engine->journal, &ref, &bytes, &refusal);
        if (result == SCAN_FAILED)
            engine->setup.log(LOG_LEVEL_ERROR, "compaction has stopped, and will try again: %s",
                              refusal.message);
        if (result == SCAN_FAILED || result == SCAN_IDLE)
            break;

        expected = expected > 1 ? expected - 1 : look_ahead(engine, bytes);
        moving = result == SCAN_END ? trim(engine) : copy_if_live(engine, ref, bytes);
        if (!moving)
            retry_disk_later(engine);
        else if (result == SCAN_RECORD)
            journal_scan_skip(engine->journal, ref);
    }
    return moved;
}
