#include "daemon/history/chunk.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <xxhash.h>

#define MAGIC "delayqh2"

enum {
    KEYS_PER_EVENT = 4,
    BYTES_PER_ENTRY_MIN = 16, /* which bounds the RAM of the index */
    CHECKSUM_BYTES = sizeof(uint32_t),
    /* A block starts with a checksum of its events, and their size. */
    BLOCK_HEADER_BYTES = CHECKSUM_BYTES + sizeof(uint16_t),
};
static_assert(BLOCK_HEADER_BYTES + EVENT_BYTES_MAX <= BLOCK_BYTES, "any event fits in a block");

static size_t block_offset(uint32_t block)
{
    return sizeof(struct chunk_header) + (size_t)block * BLOCK_BYTES;
}

size_t chunk_file_bytes(const struct chunk_header *header)
{
    return block_offset(header->block_count) + header->bucket_ends[INDEX_BUCKETS - 1];
}

static uint64_t hash(struct text text, uint64_t seed)
{
    return XXH3_64bits_withSeed(text.data, text.size, seed);
}

/* It also covers where the bytes are. */
static uint32_t checksum(struct text bytes, uint64_t seed, uint32_t number, size_t offset)
{
    return (uint32_t)XXH3_64bits(bytes.data, bytes.size) ^
           (uint32_t)hash(BYTES_OF(offset), seed + number);
}

static uint64_t header_checksum(const struct chunk_header *header, uint64_t seed)
{
    return hash((struct text){(const char *)header, offsetof(struct chunk_header, checksum)}, seed);
}

static uint64_t key_within(uint64_t queue_key, enum key_kind kind, const struct job_event *event)
{
    return queue_key + (kind == KEY_QUEUE ? 0 : (uint64_t)(event->kind + 1) * 0x9E3779B97F4A7C15U);
}

uint64_t key_of_event(uint64_t seed, enum key_kind kind, const struct job_event *event)
{
    if (kind == KEY_ID)
        return hash(event->id, seed + 1);
    return kind == KEY_GROUP ? hash(event->group, ~seed)
                             : key_within(hash(event->queue, seed), kind, event);
}

/* An entry of the index is the top of a key and the number of a block. */
static uint32_t entry_of(uint64_t key, uint32_t block)
{
    return (uint32_t)(key >> 32) / CHUNK_BLOCKS_MAX * CHUNK_BLOCKS_MAX + block;
}

static uint8_t bucket_of(uint64_t key)
{
    return key % INDEX_BUCKETS;
}

void chunk_deinit(struct chunk *chunk)
{
    free(chunk->bytes);
    free(chunk->entries);
    free(chunk->buckets);
    *chunk = (struct chunk){chunk->header, chunk->seed, .bytes_max = chunk->bytes_max};
}

void chunk_restart(struct chunk *chunk, struct chunk_header header)
{
    chunk->header = header;
    chunk->entry_count = 0;
}

static size_t entries_max(const struct chunk *chunk)
{
    return chunk->bytes_max / BYTES_PER_ENTRY_MIN;
}

static bool allocate(struct chunk *chunk)
{
    if (chunk->bytes)
        return true;
    chunk->bytes = malloc(chunk->bytes_max);
    chunk->entries = malloc(entries_max(chunk) * sizeof *chunk->entries);
    chunk->buckets = calloc(entries_max(chunk), 1);
    if (!chunk->bytes || !chunk->entries || !chunk->buckets)
        chunk_deinit(chunk);
    return chunk->bytes != NULL;
}

size_t chunk_size(const struct chunk *chunk)
{
    return block_offset(chunk->header.block_count) + chunk->entry_count * sizeof *chunk->entries +
           INDEX_BUCKETS * CHECKSUM_BYTES;
}

static char *last_block(const struct chunk *chunk)
{
    return chunk->bytes + block_offset(chunk->header.block_count - 1);
}

static void seal_last_block(struct chunk *chunk)
{
    if (!chunk->header.block_count)
        return;
    char *block = last_block(chunk);
    struct text events = {block + BLOCK_HEADER_BYTES, chunk->block_used - BLOCK_HEADER_BYTES};
    uint32_t sum =
        checksum(events, chunk->seed, chunk->header.number, (size_t)(block - chunk->bytes));
    memcpy(mempcpy(block, &sum, sizeof sum), &events.size, sizeof(uint16_t));
    memset(block + chunk->block_used, 0, BLOCK_BYTES - chunk->block_used);
}

static void begin_block(struct chunk *chunk)
{
    seal_last_block(chunk);
    chunk->header.block_count++;
    chunk->block_used = BLOCK_HEADER_BYTES;
    chunk->previous = (struct job_event){0};
    memset(chunk->recent_keys, 0, sizeof chunk->recent_keys);
}

static void add_key(struct chunk *chunk, uint64_t key)
{
    uint64_t *recent = &chunk->recent_keys[key % RECENT_KEYS];
    if (*recent == key)
        return;
    *recent = key;
    chunk->entries[chunk->entry_count] = entry_of(key, chunk->header.block_count - 1);
    chunk->buckets[chunk->entry_count++] = bucket_of(key);
}

static void add_keys(struct chunk *chunk, const struct job_event *event)
{
    bool is_new_queue = !text_equal(event->queue, chunk->previous.queue);
    if (is_new_queue) {
        chunk->queue_key = key_of_event(chunk->seed, KEY_QUEUE, event);
        add_key(chunk, chunk->queue_key);
    }
    if (is_new_queue || event->kind != chunk->previous.kind)
        add_key(chunk, key_within(chunk->queue_key, KEY_QUEUE_EVENT, event));
    add_key(chunk, key_of_event(chunk->seed, KEY_ID, event));
    if (event->group.size)
        add_key(chunk, key_of_event(chunk->seed, KEY_GROUP, event));
}

static void count_event(struct chunk_header *header, const struct job_event *event)
{
    if (!header->event_count++) {
        header->first_us = event->steady_us;
        header->offset_us_min = header->offset_us_max = event->offset_us;
    }
    header->last_us = event->steady_us;
    header->offset_us_min = MIN(header->offset_us_min, event->offset_us);
    header->offset_us_max = MAX(header->offset_us_max, event->offset_us);
}

int chunk_add(struct chunk *chunk, const struct job_event *event)
{
    if (!allocate(chunk))
        return ENOMEM;
    size_t size_max = EVENT_PLAIN_BYTES_MAX;
    for (int at = 0; at < EVENT_TEXTS; at++)
        size_max += event->texts[at].size;
    bool needs_block = !chunk->header.block_count || chunk->block_used + size_max > BLOCK_BYTES;
    size_t growth = KEYS_PER_EVENT * sizeof *chunk->entries + (needs_block ? BLOCK_BYTES : 0);
    if (chunk_size(chunk) + growth > chunk->bytes_max ||
        chunk->entry_count + KEYS_PER_EVENT > entries_max(chunk))
        return ENOSPC;
    if (needs_block)
        begin_block(chunk);
    add_keys(chunk, event);
    count_event(&chunk->header, event);
    char *start = last_block(chunk) + chunk->block_used;
    chunk->block_used += (size_t)(event_put(start, event, &chunk->previous) - start);
    return 0;
}

/* A counting sort. Each bucket ends with its checksum. */
static void write_index(struct chunk *chunk)
{
    struct chunk_header *header = &chunk->header;
    uint32_t sizes[INDEX_BUCKETS] = {0}, *ends = header->bucket_ends;
    for (size_t at = 0; at < chunk->entry_count; at++)
        sizes[chunk->buckets[at]] += sizeof *chunk->entries;
    for (uint32_t bucket = 0, end = 0; bucket < INDEX_BUCKETS; bucket++) {
        ends[bucket] = end;
        end += sizes[bucket] + CHECKSUM_BYTES;
    }
    char *index = chunk->bytes + block_offset(header->block_count);
    for (size_t at = 0; at < chunk->entry_count; at++) {
        memcpy(index + ends[chunk->buckets[at]], &chunk->entries[at], sizeof *chunk->entries);
        ends[chunk->buckets[at]] += sizeof *chunk->entries;
    }
    for (uint32_t bucket = 0; bucket < INDEX_BUCKETS; bucket++) {
        struct text entries = {index + ends[bucket] - sizes[bucket], sizes[bucket]};
        uint32_t sum =
            checksum(entries, chunk->seed, header->number, (size_t)(entries.data - chunk->bytes));
        memcpy(index + ends[bucket], &sum, sizeof sum);
        ends[bucket] += CHECKSUM_BYTES;
    }
}

struct text chunk_seal(struct chunk *chunk)
{
    if (!allocate(chunk))
        return TEXT("");
    seal_last_block(chunk);
    write_index(chunk);
    memcpy(chunk->header.magic, MAGIC, sizeof chunk->header.magic);
    chunk->header.checksum = header_checksum(&chunk->header, chunk->seed);
    memcpy(chunk->bytes, &chunk->header, sizeof chunk->header);
    return (struct text){chunk->bytes, chunk_size(chunk)};
}

int chunk_read_header(struct history_files *files, uint64_t seed, uint32_t number,
                      struct chunk_header *header)
{
    int error = files->read(files, number, 0, (char *)header, sizeof *header);
    if (error)
        return error;
    return header->checksum == header_checksum(header, seed) && header->number == number &&
                   memcmp(header->magic, MAGIC, sizeof header->magic) == 0
               ? 0
               : EBADMSG;
}

static void count_hit(uint32_t entry, uint64_t key, uint8_t before, uint8_t *hits)
{
    uint32_t block = entry % CHUNK_BLOCKS_MAX;
    if (entry == entry_of(key, block) && hits[block] == before)
        hits[block]++;
}

int chunk_find(const struct chunk_source *source, uint64_t key, uint8_t before,
               uint8_t hits[CHUNK_BLOCKS_MAX])
{
    uint8_t bucket = bucket_of(key);
    const struct chunk *open = source->open;
    for (size_t at = 0; open && at < open->entry_count; at++)
        if (open->buckets[at] == bucket)
            count_hit(open->entries[at], key, before, hits);
    if (open)
        return 0;

    const struct chunk_header *header = source->header;
    size_t start = bucket ? header->bucket_ends[bucket - 1] : 0;
    size_t size = header->bucket_ends[bucket] - start;
    size_t offset = block_offset(header->block_count) + start;
    size_t count = (size - CHECKSUM_BYTES) / sizeof(uint32_t);
    uint32_t *entries = malloc(size);
    if (!entries)
        return ENOMEM;
    int error = source->files->read(source->files, header->number, offset, (char *)entries, size);
    if (!error && entries[count] != checksum((struct text){(char *)entries, size - CHECKSUM_BYTES},
                                             source->seed, header->number, offset))
        error = EBADMSG;
    for (size_t at = 0; !error && at < count; at++)
        count_hit(entries[at], key, before, hits);
    free(entries);
    return error;
}

int chunk_read_block(const struct chunk_source *source, uint32_t block, char room[BLOCK_BYTES],
                     struct text *events)
{
    const struct chunk *open = source->open;
    uint32_t number = source->header->number, sum;
    size_t offset = block_offset(block);
    const char *bytes = open ? open->bytes + offset : room;
    *events = (struct text){bytes + BLOCK_HEADER_BYTES, 0};
    if (open && bytes == last_block(open)) {
        events->size = open->block_used - BLOCK_HEADER_BYTES;
        return 0;
    }
    int error = open ? 0 : source->files->read(source->files, number, offset, room, BLOCK_BYTES);
    if (error)
        return error;
    memcpy(&sum, bytes, sizeof sum);
    memcpy(&events->size, bytes + sizeof sum, sizeof(uint16_t));
    return events->size <= BLOCK_BYTES - BLOCK_HEADER_BYTES &&
                   sum == checksum(*events, source->seed, number, offset)
               ? 0
               : EBADMSG;
}

int chunk_check(const struct chunk_source *source)
{
    char room[BLOCK_BYTES];
    uint8_t hits[CHUNK_BLOCKS_MAX] = {0};
    int error = 0;
    for (uint32_t block = 0; !error && block < source->header->block_count; block++)
        error = chunk_read_block(source, block, room, &(struct text){0});
    for (uint64_t bucket = 0; !error && bucket < INDEX_BUCKETS; bucket++)
        error = chunk_find(source, bucket, 0, hits);
    return error;
}
