/* Any records behind valid checksums are either refused by file and offset, or give an engine that
 * answers, delivers, compacts and restarts. The input picks from the records that a real engine
 * wrote, and edits them:
 *
 *     pick, count of edits, then for each edit: offset, size, bytes
 */

#include "tests/fuzz/jig.h"
#include "tests/fuzz/targets.h"

enum { SAMPLES_MAX = 64, PICKS_MAX = 24, SAMPLE_BYTES_MAX = 512, PICK_ENDS_BATCH = 0x80 };

static const char sample_commands[] =
    "QUEUE a attempts=3 backoff=1s max-backoff=1m expires=1h retain=1h rate=99/s\n"
    "QUEUE w url=http://host/ restart-grace=1s\nPAUSE p\n"
    "PUT a id=1 now one\nPUT a id=2 attempts=2 expires=1m @1800000002 two\nPUT w id=3 now three\n"
    "PUT b id=4 every=2s now four\nPUT b id=5 cron=\"* * * * *\" tz=Asia/Tokyo now five\n"
    "PUT c id=6 endpoint=e type=a/b now six\nPUT b id=7 now seven\nPUT b id=8 1h eight\n"
    "RESTORE a id=9 state=dead tried=2 reason=why @1 nine\nSUB b prefetch=9\n";
static const char sample_changes[] = "NACK 1 1s reason=no\nNACK 2 dead\nMOVE b 8 2s\nCANCEL a 1\n"
                                     "CANCEL b 8\nREVIVE a\nPURGE b prefix=7\n";
static const char questions[] = "STATS\nQUEUES\nTIMELINE\nDUMP a\nDUMP b\nLIST c\nLIST w\nGET a 9\n"
                                "STATS a\nRESUME p\nSUB * prefetch=4 lease=2s\n";
static const char changes[] = "ACK 1\nNACK 2\nRELEASE 3\nMOVE a 2 now\nPUT a id=1 1s x\nREVIVE a\n"
                              "CANCEL b 4\nQUEUE b expires=1s\nPURGE c\nSTATS\n";

static struct sample {
    char bytes[SAMPLE_BYTES_MAX];
    size_t size;
} samples[SAMPLES_MAX];
static size_t sample_count;

static void collect_samples(void)
{
    struct jig jig;
    jig_init(&jig);
    must(jig_start(&jig));
    jig_send(&jig, text_of(sample_commands), false);
    jig_pass_time(&jig, US_PER_S);
    jig_send(&jig, text_of(sample_changes), false);

    unsigned types = 0;
    struct text segment = {ram_disk_segment(&jig.disk, 1), RAM_SEGMENT_BYTES};
    for (size_t at = SEGMENT_HEADER_BYTES; batch_is_whole(segment, 0, at);) {
        struct batch_header header = batch_header_at(segment.data + at);
        for (struct text rest = {segment.data + at + sizeof header, header.size}; rest.size;) {
            must(sample_count < SAMPLES_MAX);
            struct sample *sample = &samples[sample_count++];
            sample->size = record_size(rest);
            memcpy(sample->bytes, rest.data, sample->size);
            types |= 1U << sample->bytes[4];
            rest = text_after(rest, sample->size);
        }
        at += batch_span(header.size);
    }
    must(types == (2U << RECORD_CHECKPOINT) - 2);
    jig_finish(&jig);
}

static void edit(struct sample *sample, struct text *input)
{
    size_t offset = input_number(input, 1) % sample->size, size = 1 + input_number(input, 1) % 8;
    uint64_t bytes = input_number(input, size);
    memcpy(sample->bytes + offset, &bytes, size);
    size_t claimed = record_size((struct text){sample->bytes, SAMPLE_BYTES_MAX / 2});
    sample->size = claimed ? claimed : sample->size;
}

/* Write what can be decoded afresh, which mends its checksums. */
static void mend(struct sample *sample)
{
    struct sample original = *sample, again;
    struct decoded decoded;
    if (!record_decode((struct text){original.bytes, original.size}, CHECK_NOTHING, &decoded))
        return;
    sample->size = record_encode(&decoded.record, sample->bytes);
    must(sample->size <= record_bytes_max(&decoded.record));
    struct text mended = {sample->bytes, sample->size};
    must(record_size(mended) == mended.size && record_decode(mended, CHECK_ALL, &decoded));
    again.size = record_encode(&decoded.record, again.bytes);
    must(text_equal(mended, (struct text){again.bytes, again.size}));
}

static void write_journal(struct ram_disk *disk, struct text input)
{
    char records[PICKS_MAX * SAMPLE_BYTES_MAX];
    struct batch_header header = {.floor = 1, .number = 1};
    size_t offset = SEGMENT_HEADER_BYTES;
    for (int picks = 1; input.size && picks <= PICKS_MAX; picks++) {
        uint64_t pick = input_number(&input, 1);
        struct sample sample = samples[pick % PICK_ENDS_BATCH % sample_count];
        for (uint64_t edits = input_number(&input, 1) % 4; edits; edits--)
            edit(&sample, &input);
        mend(&sample);
        memcpy(records + header.size, sample.bytes, sample.size);
        header.size += (uint32_t)sample.size;
        if (pick >= PICK_ENDS_BATCH || !input.size || picks == PICKS_MAX) {
            offset = ram_disk_add_batch(disk, offset, header, records);
            header = (struct batch_header){.floor = 1, .number = header.number + 1};
        }
    }
}

/* Enough dead records that the first segment is copied out and dropped. */
static void force_compaction(struct jig *jig)
{
    char put[2 * JIG_PAYLOAD_BYTES_MAX];
    snprintf(put, sizeof put, "PUT filler id=f if-exists=replace 1d x%0*d\n",
             JIG_PAYLOAD_BYTES_MAX - 1, 0);
    for (int puts = 0; jig->disk.first == 1; puts++) {
        must(puts < 1000);
        jig_send(jig, text_of(put), false);
    }
}

int fuzz_journal(const uint8_t *data, size_t size)
{
    if (!sample_count)
        collect_samples();
    struct jig jig;
    jig_init(&jig);
    write_journal(&jig.disk, (struct text){(const char *)data, size});
    if (!jig_start(&jig)) {
        jig_deinit(&jig);
        return 0;
    }
    jig_send(&jig, text_of(questions), false);
    jig_pass_time(&jig, 3 * US_PER_S);
    if (size % 8 == 0)
        force_compaction(&jig);
    jig_send(&jig, text_of(changes), false);
    jig_pass_time(&jig, 7200 * US_PER_S);
    must(session_phase(jig.session) == SESSION_READING);
    jig_finish(&jig);
    return 0;
}
