#include "daemon/journal/events.h"

#include "daemon/journal/internal.h"

/* How far the collector may be behind. */
enum { UNCOLLECTED_SEGMENTS_MAX = 8 };

uint64_t place_of_ref(record_ref ref, uint64_t later)
{
    uint32_t back = (place_segment(later) - (uint32_t)(ref >> 2 * REF_SPAN_BITS)) % SEGMENTS_MAX;
    return place_of(place_segment(later) - back, ref_offset(ref));
}

void events_note(struct journal *journal, size_t batch_start, record_ref ref, record_ref body)
{
    struct segment *segment = segment_at(journal, journal->head);
    if (!segment->events_end)
        segment->events_start = batch_start;
    segment->events_end = ref_offset(ref) + ref_size(ref);
    uint64_t end = place_of(journal->head, segment->events_end);
    journal->events_end = segment->needed_until = end;
    journal->event_bytes += ref_size(ref);
    uint32_t home = place_segment(place_of_ref(body, end));
    if (body && home >= journal->first && home <= journal->head)
        segment_at(journal, home)->needed_until = end;
}

static uint64_t durable_end(const struct journal *journal)
{
    uint32_t number = journal->head;
    while (number > journal->first && segment_at(journal, number)->written == SEGMENT_HEADER_BYTES)
        number--;
    return place_of(number, segment_at(journal, number)->written);
}

struct journal_events journal_events(const struct journal *journal)
{
    return (struct journal_events){journal->events_end, durable_end(journal),
                                   segment_at(journal, journal->floor)->needed_until,
                                   journal->event_bytes};
}

void journal_take_view(struct journal *journal, struct journal_view *view)
{
    view->storage = journal->storage;
    view->first = journal->floor;
    view->count = journal->head + 1 - journal->floor;
    view->end = durable_end(journal);
    view->segments =
        memory_resize(journal->memory, view->segments, view->count * sizeof *view->segments);
    for (uint32_t at = 0; at < view->count; at++) {
        const struct segment *segment = segment_at(journal, view->first + at);
        view->segments[at] = (struct segment_view){segment->file, segment->written,
                                                   segment->events_start, segment->events_end};
    }
}

void journal_start_call(struct journal *journal, struct storage_task *task)
{
    journal->storage->start(journal->storage, task);
}

void journal_set_collected(struct journal *journal, uint64_t place)
{
    journal->events_end_max =
        !place || place == UINT64_MAX ? UINT64_MAX : place + place_of(UNCOLLECTED_SEGMENTS_MAX, 0);
}

bool journal_events_pile_up(const struct journal *journal)
{
    return journal->events_end + place_of(UNCOLLECTED_SEGMENTS_MAX / 2, 0) >
           journal->events_end_max;
}

bool journal_is_behind(const struct journal *journal)
{
    return journal_events_pile_up(journal) || scan_sets_pace(journal);
}
