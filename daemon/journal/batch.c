#include "daemon/journal/batch.h"

#include <xxhash.h>

static uint64_t header_checksum(const struct batch_header *header, uint64_t salt, size_t offset)
{
    return XXH3_64bits_withSeed(header, offsetof(struct batch_header, header_checksum),
                                salt + offset);
}

uint64_t batch_records_checksum(const char *batch)
{
    return XXH3_64bits(batch + sizeof(struct batch_header), batch_header_at(batch).size);
}

void batch_seal(char *batch, uint64_t salt, size_t offset)
{
    struct batch_header header = batch_header_at(batch);
    header.records_checksum = batch_records_checksum(batch);
    header.header_checksum = header_checksum(&header, salt, offset);
    memcpy(batch, &header, sizeof header);
}

size_t batches_whole_end(struct text segment, uint64_t salt)
{
    size_t end = SEGMENT_HEADER_BYTES;
    while (batch_is_whole(segment, salt, end))
        end += batch_span(batch_header_at(segment.data + end).size);
    return end;
}

bool batch_starts_at(struct text segment, uint64_t salt, size_t offset)
{
    if (offset + sizeof(struct batch_header) > segment.size)
        return false;
    struct batch_header header = batch_header_at(segment.data + offset);
    return header.size && header.size < SEGMENT_BYTES_MAX &&
           header.header_checksum == header_checksum(&header, salt, offset);
}

bool batch_is_whole(struct text segment, uint64_t salt, size_t offset)
{
    if (!batch_starts_at(segment, salt, offset))
        return false;
    struct batch_header header = batch_header_at(segment.data + offset);
    size_t records = offset + sizeof header;
    return records + header.size <= segment.size &&
           header.records_checksum == batch_records_checksum(segment.data + offset);
}
