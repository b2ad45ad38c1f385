/* Goes through a damaged journal batch by batch. A reused file still holds good records of its
 * earlier life, which would undo later changes. So records are looked for only where a batch of
 * this life must have been: behind its header, or before the next one. */

#include "daemon/folder/loader.h"
#include "daemon/offline/survey.h"
#include "daemon/offline/tools.h"

#include <stdio.h>

#define BATCH_HEADER_BYTES sizeof(struct batch_header)

struct salvage {
    struct folder *source;
    struct scanner scanner;
    char *room;
    const struct found_segment *segment; /* at hand, */
    struct text bytes;                   /* and what it holds */
    uint64_t last_whole, next_batch;     /* 0 before the first */
    /* What follows the batches of the last segment that had any. It is the start of a batch whose
     * header is damaged if the next batch's number says that one is missing. */
    struct {
        struct buffer records;
        struct batch_header header;
        uint32_t segment;
        size_t offset;
    } leftover;
};

/* Whether the records are those that the header describes, be its own checksum right or not. */
static bool records_match(struct text bytes, size_t offset)
{
    struct batch_header header = batch_header_at(bytes.data + offset);
    return header.size && offset + batch_span(header.size) <= bytes.size &&
           batch_records_checksum(bytes.data + offset) == header.records_checksum;
}

/* Without the salt, a batch is known by its records' checksum, and by numbers that fit. */
static bool starts_unsalted_batch(const struct salvage *salvage, size_t offset)
{
    struct batch_header header = batch_header_at(salvage->bytes.data + offset);
    return header.floor && header.floor <= salvage->segment->name &&
           header.number > salvage->last_whole &&
           header.number - salvage->last_whole < UINT32_MAX &&
           records_match(salvage->bytes, offset);
}

static size_t find_batch(const struct salvage *salvage, size_t offset)
{
    if (salvage->segment->has_label) {
        offset = segment_find_batch(salvage->bytes, salvage->segment->label.salt, offset);
        return offset < salvage->bytes.size ? offset : 0;
    }
    for (; offset + BATCH_HEADER_BYTES <= salvage->bytes.size; offset += BATCH_ALIGNMENT)
        if (starts_unsalted_batch(salvage, offset))
            return offset;
    return 0;
}

static void load(struct salvage *salvage, const GArray *segments, guint index)
{
    salvage->segment = &g_array_index(segments, struct found_segment, index);
    salvage->bytes = found_segment_read(salvage->source, salvage->segment, salvage->room);
}

/* The first segment that the last batch needs. Older ones could only bring ended jobs back. */
static uint32_t find_floor(struct salvage *salvage, const GArray *segments)
{
    uint32_t floor = 0;
    for (guint index = segments->len; !floor && index--;) {
        if (!g_array_index(segments, struct found_segment, index).has_label)
            continue;
        load(salvage, segments, index);
        for (size_t at = SEGMENT_HEADER_BYTES; (at = find_batch(salvage, at));
             at += BATCH_ALIGNMENT)
            if (records_match(salvage->bytes, at))
                floor = batch_header_at(salvage->bytes.data + at).floor;
    }
    return floor;
}

static void set_leftover_aside(struct salvage *salvage, size_t offset)
{
    struct text rest = text_after(salvage->bytes, offset);
    buffer_deinit(&salvage->leftover.records);
    salvage->leftover.segment = salvage->segment->name;
    salvage->leftover.offset = offset;
    salvage->leftover.header = (struct batch_header){0};
    if (rest.size < BATCH_HEADER_BYTES)
        return;
    salvage->leftover.header = batch_header_at(rest.data);
    rest = text_after(rest, BATCH_HEADER_BYTES);
    rest.size = records_match(salvage->bytes, offset)
                    ? salvage->leftover.header.size
                    : scanner_measure_run(&salvage->scanner, rest);
    buffer_add(&salvage->leftover.records, rest);
}

/* Returns whether that was a batch with all its records. */
static bool take_leftover(struct salvage *salvage)
{
    struct text records = buffer_text(&salvage->leftover.records);
    scanner_scan(&salvage->scanner, records, salvage->leftover.segment,
                 salvage->leftover.offset + BATCH_HEADER_BYTES);
    return records.size && records.size == salvage->leftover.header.size;
}

/* Save what can be of the batches between the last one taken and `number`, which is at `offset`
 * where the whole ones end at `end`. */
static void bridge(struct salvage *salvage, uint64_t number, size_t end, size_t offset)
{
    uint64_t missing =
        salvage->next_batch && number > salvage->next_batch ? number - salvage->next_batch : 0;
    bool is_first = end == SEGMENT_HEADER_BYTES;
    bool has_hole = offset > end;
    bool follows_leftover = salvage->leftover.header.number == salvage->next_batch;
    if (is_first && missing && (!has_hole || follows_leftover))
        missing -= take_leftover(salvage);
    if (is_first && missing > has_hole)
        scanner_note_loss(&salvage->scanner,
                          "between offset %zu of " SEGMENT_NAME_FORMAT
                          " and offset %zu of " SEGMENT_NAME_FORMAT ": up to %ju batches",
                          salvage->leftover.offset, salvage->leftover.segment, offset,
                          salvage->segment->name, (uintmax_t)missing);
    if (offset > end + BATCH_HEADER_BYTES) {
        end += BATCH_HEADER_BYTES;
        scanner_scan(&salvage->scanner, (struct text){salvage->bytes.data + end, offset - end},
                     salvage->segment->name, end);
    }
}

static void take_batch(struct salvage *salvage, size_t offset)
{
    struct batch_header header = batch_header_at(salvage->bytes.data + offset);
    size_t start = offset + BATCH_HEADER_BYTES;
    struct text records = {salvage->bytes.data + start,
                           MIN(header.size, salvage->bytes.size - start)};
    salvage->next_batch = header.number + 1;
    if (records_match(salvage->bytes, offset)) {
        salvage->last_whole = header.number;
        scanner_keep(&salvage->scanner, records);
    } else {
        scanner_scan(&salvage->scanner, records, salvage->segment->name, start);
    }
}

static void take_segment(struct salvage *salvage)
{
    size_t end = SEGMENT_HEADER_BYTES;
    for (size_t offset; (offset = find_batch(salvage, end));) {
        struct batch_header header = batch_header_at(salvage->bytes.data + offset);
        /* A second copy of a segment, or a torn write that was made again elsewhere. */
        if (header.number <= salvage->last_whole)
            break;
        bridge(salvage, header.number, end, offset);
        take_batch(salvage, offset);
        end = MIN(offset + batch_span(header.size), salvage->bytes.size);
    }
    if (end > SEGMENT_HEADER_BYTES)
        set_leftover_aside(salvage, end);
    else if (!salvage->segment->has_label)
        scanner_note_loss(&salvage->scanner,
                          SEGMENT_NAME_FORMAT ": all of it, unless it was a spare",
                          salvage->segment->name);
}

static void take_segments(struct salvage *salvage, const GArray *segments)
{
    uint32_t floor = find_floor(salvage, segments);
    uint32_t expected = MAX(floor, 1);
    for (guint index = 0; index < segments->len && !salvage->scanner.has_failed; index++) {
        uint32_t number = g_array_index(segments, struct found_segment, index).label.number;
        if (number < floor)
            continue;
        if (number > expected)
            scanner_note_loss(&salvage->scanner, SEGMENT_NAME_FORMAT "%s: missing", expected,
                              number > expected + 1 ? " and more after it" : "");
        expected = number + 1;
        load(salvage, segments, index);
        take_segment(salvage);
        if (number == floor && !salvage->next_batch && salvage->segment->has_label)
            scanner_note_loss(&salvage->scanner, SEGMENT_NAME_FORMAT ": all of it", number);
    }
    if (salvage->leftover.header.number == salvage->next_batch)
        take_leftover(salvage);
}

static void print_summary(const struct scanner *scanner)
{
    printf("Saved %ju records. %s\n", (uintmax_t)scanner->record_count,
           scanner->loss_count ? "The losses are listed above." : "Nothing was lost.");
    if (scanner->loss_count > scanner->doubt_count)
        puts("A job whose payload is lost is left out: put it again. If it had replaced another\n"
             "job with its id, that one may be back.");
    if (scanner->doubt_count)
        puts("What the lost records said is not known. A job that they put is gone, one that they\n"
             "acknowledged, cancelled or purged may come back, one that they moved has its old\n"
             "time, and a queue may have older settings.");
    puts("\nThe new folder:");
}

bool salvage_folder(struct folder *source, const char *path, size_t *loss_count, struct error *err)
{
    struct copy copy;
    g_autofree char *room = g_malloc(SEGMENT_BYTES_MAX);
    struct salvage salvage = {.source = source, .scanner = {&copy, err}, .room = room};
    g_autoptr(GArray) segments =
        copy_init(&copy, path, err) ? survey_segments(source, &salvage.scanner) : NULL;
    if (segments)
        take_segments(&salvage, segments);
    bool is_done = segments && !salvage.scanner.has_failed && copy_finish(&copy, source, err);
    if (is_done)
        print_summary(&salvage.scanner);
    is_done = is_done && check_folder(&copy.folder, err);
    *loss_count = salvage.scanner.loss_count;
    buffer_deinit(&salvage.leftover.records);
    copy_deinit(&copy);
    return is_done;
}
