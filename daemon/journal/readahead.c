/* Has records brought into the page cache before they are needed. It is only a hint: what does not
 * fit is left for the read itself to fetch. */

#include "daemon/journal/internal.h"

enum { READAHEAD_GAP_BYTES_MAX = 4096 };

bool journal_will_read(struct journal *journal, record_ref ref)
{
    if (journal->readahead.count == READAHEAD_REFS_MAX)
        return false;
    journal->readahead.refs[journal->readahead.count++] = ref;
    return true;
}

void readahead_start(struct journal *journal)
{
    if (journal->readahead.is_pending || !journal->readahead.count)
        return;
    struct storage_span *spans = journal->readahead.spans;
    size_t count = 0;
    for (size_t at = 0; at < journal->readahead.count; at++) {
        record_ref ref = journal->readahead.refs[at];
        uint32_t segment = ref_segment(journal, ref);
        if (segment < journal->floor || segment > journal->head)
            continue;
        struct storage_span span = {segment_at(journal, segment)->file, ref_offset(ref),
                                    ref_size(ref)};
        struct storage_span *last = count ? &spans[count - 1] : NULL;
        if (last && last->file == span.file && span.offset >= last->offset &&
            span.offset <= last->offset + last->size + READAHEAD_GAP_BYTES_MAX)
            last->size = span.offset + span.size - last->offset;
        else
            spans[count++] = span;
    }
    journal->readahead.count = 0;
    journal->readahead.is_pending = true;
    journal->readahead.task =
        (struct storage_task){.kind = TASK_READAHEAD, .spans = spans, .size = count};
    journal->storage->start(journal->storage, &journal->readahead.task);
}
