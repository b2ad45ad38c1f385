/* A full segment that is mostly payloads gets a summary: its batches without those. A start then
 * reads that instead. Any summary may be missing. */

#include "daemon/journal/internal.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    /* It may take this part of the segment, */
    SUMMARY_SHARE = 8,
    /* and is given up once it is ahead of that by this part, which spares small jobs the work. */
    LEAD_SHARE = 128,
    DISK_BLOCK_BYTES = 4096,
};

static void drop(struct summary *summary)
{
    free(summary->bytes);
    *summary = (struct summary){0};
}

void summaries_deinit(struct journal *journal)
{
    drop(&journal->growing_summary);
    drop(&journal->whole_summary);
}

static void begin(struct journal *journal, const struct batch *batch)
{
    struct summary *growing = &journal->growing_summary;
    if (journal->whole_summary.bytes)
        drop(growing);
    else
        journal->whole_summary = *growing;
    *growing = (struct summary){malloc(journal->storage->segment_bytes / SUMMARY_SHARE),
                                SUMMARY_HEADER_BYTES, .segment = batch->segment};
}

static bool add_batch(struct summary *summary, const struct batch *batch, size_t segment_bytes)
{
    struct batch_header header = batch_header_at(batch->bytes);
    size_t start = summary->size, size = 0;
    size_t bytes_max = segment_bytes / SUMMARY_SHARE;
    struct text records = {batch->bytes + sizeof header, header.size};
    for (struct text record; (record = record_take(&records)).size;) {
        size_t head_size = record_head_size(record);
        size_t passed = batch->offset + (size_t)(records.data - batch->bytes);
        if (start + batch_span(size + head_size) >
            MIN(bytes_max, passed / SUMMARY_SHARE + segment_bytes / LEAD_SHARE))
            return false;
        record_abridge(record, head_size, summary->bytes + start + sizeof header + size);
        size += head_size;
    }
    header.abridged_size = size;
    memcpy(summary->bytes + start, &header, sizeof header);
    memset(summary->bytes + start + sizeof header + size, 0,
           batch_span(size) - sizeof header - size);
    summary->size += batch_span(size);
    return true;
}

void summary_add_batch(struct journal *journal, const struct batch *batch)
{
    if (journal->storage->keeps_summaries && batch->offset == SEGMENT_HEADER_BYTES)
        begin(journal, batch);
    struct summary *summary = &journal->growing_summary;
    if (summary->bytes && !add_batch(summary, batch, journal->storage->segment_bytes))
        drop(summary);
}

static uint64_t on_disk(size_t size)
{
    return roundup(size, (size_t)DISK_BLOCK_BYTES);
}

void summary_set_size(struct journal *journal, struct segment *segment, size_t size)
{
    journal->summary_bytes += on_disk(size) - on_disk(segment->summary_size);
    segment->summary_size = size;
}

bool summary_take(struct journal *journal, uint64_t free_bytes, struct storage_task *task)
{
    struct summary *summary = &journal->whole_summary;
    if (!summary->bytes)
        return false;
    if (summary->segment < journal->floor || journal->lack || on_disk(summary->size) > free_bytes) {
        drop(summary);
        return false;
    }
    struct segment *segment = segment_at(journal, summary->segment);
    summary_set_size(journal, segment, summary->size);
    *task = (struct storage_task){TASK_SUMMARIZE, segment->file, summary->segment,
                                  .size = summary->size, .data = summary->bytes};
    return true;
}

void summary_done(struct journal *journal)
{
    drop(&journal->whole_summary);
}
