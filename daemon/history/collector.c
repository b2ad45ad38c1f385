#include "daemon/history/collector.h"

#include "daemon/machine/slices.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    WINDOW_BYTES = 64 * 1024,
    /* A read that starts this soon after the one before takes twice as much. */
    NEIGHBOUR_GAP_BYTES_MAX = 4096,
    /* A run ends after so many reads, so that look-ups and the journal get their answers. */
    READS_PER_RUN = 2048,
    READS_PER_SLICE = 32,
    /* The jobs of the events in so many bytes are asked for together. */
    HINTED_BYTES = 4096,
};

/* The bytes of the journal that were last read. */
struct window {
    uint64_t place;
    size_t size;
    char *bytes; /* of WINDOW_BYTES */
};

struct run {
    struct collector *collector;
    struct archive *archive;
    const struct journal_view *view;
    bool is_last_try;
    int reads;
    uint64_t hinted; /* the place up to which the events' jobs have been asked for */
    struct window records, bodies;
};

void collector_start(struct collector *collector, const struct archive *archive,
                     const struct journal_view *view)
{
    *collector = (struct collector){place_of(place_segment(archive->saved), 0), 0, archive->saved,
                                    view->end};
}

static bool covers(const struct window *window, uint64_t place, size_t size)
{
    return place >= window->place && place + size <= window->place + window->size;
}

/* Give at least `size` bytes from that place on. */
static int look(struct run *run, struct window *window, uint64_t place, size_t size,
                struct text *bytes)
{
    if (!covers(window, place, size)) {
        const struct segment_view *segment = view_segment(run->view, place_segment(place));
        size_t offset = place_offset(place);
        if (!segment || size > WINDOW_BYTES || offset + size > segment->written)
            return EBADMSG;
        bool follows = place >= window->place &&
                       place <= window->place + window->size + NEIGHBOUR_GAP_BYTES_MAX;
        /* Reading ahead could run into a bad place, and fail a good record. */
        size_t wanted = follows && !run->is_last_try ? 2 * window->size : 0;
        size = MAX(size, MIN(MIN(wanted, WINDOW_BYTES), segment->written - offset));
        int error = run->view->storage->read(segment->file, offset, window->bytes, size);
        window->place = place;
        window->size = error ? 0 : size;
        if (++run->reads % READS_PER_SLICE == 0 || size > WINDOW_BYTES / 2)
            machine_end_spent_slice();
        if (error)
            return error;
    }
    *bytes = text_after((struct text){window->bytes, window->size}, place - window->place);
    return 0;
}

static size_t head_size_max(record_ref body)
{
    return MIN(journal_record_size(body), RECORD_HEAD_BYTES_MAX);
}

static bool is_near(uint64_t place, uint64_t other)
{
    return MAX(place, other) - MIN(place, other) <= NEIGHBOUR_GAP_BYTES_MAX;
}

/* Jobs end in another order than they were put. One at a time, each would be a wait for memory or,
 * after a PURGE of jobs that nobody has read lately, for the disk. */
static void hint_at_bodies(struct run *run)
{
    const struct collector *collector = run->collector;
    size_t size = MIN(collector->batch_end - place_offset(collector->place), HINTED_BYTES);
    struct text records = TEXT("");
    if (!run->is_last_try && look(run, &run->records, collector->place, size, &records) == 0)
        records.size = size;
    run->hinted = collector->place;
    uint64_t last = run->bodies.place + run->bodies.size;
    for (struct text bytes; (bytes = record_take(&records)).size; run->hinted += bytes.size) {
        struct decoded decoded;
        if (record_header_at(bytes.data).type != RECORD_EVENT ||
            !record_decode(bytes, CHECK_HEAD, &decoded))
            continue;
        record_ref body = decoded.record.event.body;
        uint64_t place = place_of_ref(body, collector->place);
        const struct segment_view *segment = view_segment(run->view, place_segment(place));
        if (!body || !segment)
            continue;
        if (!is_near(place, last) && !is_near(place, run->hinted))
            run->view->storage->will_read(segment->file, place_offset(place), head_size_max(body));
        last = place;
    }
}

static int name_job(struct run *run, record_ref body, struct job_event *event)
{
    size_t size = head_size_max(body);
    struct text bytes;
    struct decoded decoded;
    uint64_t place = place_of_ref(body, (uint64_t)event->place);
    int error = look(run, covers(&run->records, place, size) ? &run->records : &run->bodies, place,
                     size, &bytes);
    if (error)
        return error;
    bytes.size = size;
    if (!record_decode(bytes, CHECK_HEAD, &decoded) || decoded.record.type != RECORD_JOB)
        return EBADMSG;
    event_name_job(event, &decoded.record);
    return 0;
}

static bool is_loss(const struct run *run, int error)
{
    return error == EBADMSG || (error == EIO && run->is_last_try);
}

static int take_event(struct run *run, struct text bytes)
{
    const struct collector *collector = run->collector;
    struct decoded decoded;
    struct job_event event = {0};
    if (!record_decode(bytes, CHECK_HEAD, &decoded) ||
        !event_take(&decoded.record.event.bytes, &event))
        return EBADMSG;
    event.place = (int64_t)collector->place;
    if (event.kind == EVENT_GAP) {
        /* Since the start, the journal has kept all that has not been read. */
        if (collector->place < collector->journal_end_at_start &&
            (uint64_t)event.count > collector->saved_at_start)
            archive_note_gap(run->archive, event.steady_us);
        return 0;
    }
    if (event.steady_us + run->archive->age_us <= run->archive->now_us)
        return 0;
    int error = decoded.record.event.body ? name_job(run, decoded.record.event.body, &event) : 0;
    if (!is_loss(run, error))
        return error ? error : archive_add(run->archive, &event);
    archive_note_gap(run->archive, event.steady_us);
    return 0;
}

static int take_record(struct run *run)
{
    struct collector *collector = run->collector;
    struct text bytes;
    int error = look(run, &run->records, collector->place, RECORD_HEADER_BYTES, &bytes);
    if (error)
        return error;
    struct record_header header = record_header_at(bytes.data);
    if (header.size < RECORD_HEADER_BYTES)
        return EBADMSG;
    if (header.type == RECORD_EVENT && collector->place >= collector->saved_at_start) {
        if (collector->place >= run->hinted)
            hint_at_bodies(run);
        error = look(run, &run->records, collector->place, header.size, &bytes);
        if (!error)
            error = take_event(run, (struct text){bytes.data, header.size});
    }
    collector->place += error ? 0 : header.size;
    return error;
}

static int enter_batch(struct run *run, const struct segment_view *segment)
{
    struct collector *collector = run->collector;
    size_t offset = roundup(place_offset(collector->place), (size_t)BATCH_ALIGNMENT);
    offset = MAX(offset, segment->events_start);
    uint64_t place = place_of(place_segment(collector->place), offset);
    if (place >= run->view->end) {
        collector->place = run->view->end;
        return 0;
    }
    struct text bytes;
    int error = look(run, &run->records, place, sizeof(struct batch_header), &bytes);
    if (error)
        return error;
    collector->place = place + sizeof(struct batch_header);
    collector->batch_end = offset + sizeof(struct batch_header) + batch_header_at(bytes.data).size;
    return 0;
}

static void leave_segment(struct run *run)
{
    uint32_t next = MAX(place_segment(run->collector->place) + 1, run->view->first);
    run->collector->place = MIN(place_of(next, 0), run->view->end);
    run->collector->batch_end = 0;
}

static int advance(struct run *run)
{
    struct collector *collector = run->collector;
    const struct segment_view *segment = view_segment(run->view, place_segment(collector->place));
    size_t offset = place_offset(collector->place);
    if (!segment || offset >= segment->events_end) {
        leave_segment(run);
        return 0;
    }
    int error = offset < collector->batch_end ? take_record(run) : enter_batch(run, segment);
    if (!is_loss(run, error))
        return error;
    archive_note_gap(run->archive, run->archive->now_us);
    leave_segment(run);
    return 0;
}

int collector_run(struct collector *collector, struct archive *archive,
                  const struct journal_view *view, bool is_last_try)
{
    char *room = malloc(2 * (size_t)WINDOW_BYTES);
    if (!room)
        return ENOMEM;
    struct run run = {collector,
                      archive,
                      view,
                      is_last_try,
                      .records.bytes = room,
                      .bodies.bytes = room + WINDOW_BYTES};
    int error = 0;
    while (!error && collector->place < view->end && run.reads < READS_PER_RUN)
        error = advance(&run);
    free(room);
    archive->open.header.through = MAX(archive->open.header.through, collector->place);
    return error;
}
