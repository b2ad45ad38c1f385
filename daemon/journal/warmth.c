/* Has records brought into the page cache before they are needed. It is only a hint: what does not
 * fit is left for the read itself to fetch. */

#include "daemon/journal/internal.h"

enum { WARM_GAP_BYTES_MAX = 4096 };

bool journal_warm(struct journal *journal, record_ref ref)
{
    if (journal->warm.count == WARM_REFS_MAX)
        return false;
    journal->warm.refs[journal->warm.count++] = ref;
    return true;
}

void warmth_start(struct journal *journal)
{
    if (journal->warm.is_pending || !journal->warm.count)
        return;
    struct storage_span *spans = journal->warm.spans;
    size_t count = 0;
    for (size_t at = 0; at < journal->warm.count; at++) {
        record_ref ref = journal->warm.refs[at];
        uint32_t segment = ref_segment(journal, ref);
        if (segment < journal->floor || segment > journal->head)
            continue;
        struct storage_span span = {segment_at(journal, segment)->file, ref_offset(ref),
                                    ref_size(ref)};
        struct storage_span *last = count ? &spans[count - 1] : NULL;
        if (last && last->file == span.file && span.offset >= last->offset &&
            span.offset <= last->offset + last->size + WARM_GAP_BYTES_MAX)
            last->size = span.offset + span.size - last->offset;
        else
            spans[count++] = span;
    }
    journal->warm.count = 0;
    journal->warm.is_pending = true;
    journal->warm.task = (struct storage_task){.kind = TASK_WARM, .spans = spans, .size = count};
    journal->storage->start(journal->storage, &journal->warm.task);
}
