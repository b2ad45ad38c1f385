#include "daemon/folder/loader.h"

#include "daemon/folder/summary.h"

#include <errno.h>
#include <sys/param.h>

static int load_start(struct segment_file *file, char *room, size_t size_max, struct text *bytes)
{
    int error = segment_measure(file);
    *bytes = (struct text){room, MIN(file->written, size_max)};
    return error ? error : segment_read(file, 0, room, bytes->size);
}

int segment_load(struct segment_file *file, char *room, struct text *bytes)
{
    int error = load_start(file, room, SEGMENT_BYTES_MAX, bytes);
    size_t end = SEGMENT_HEADER_BYTES;
    while (!error && batch_starts_at(*bytes, file->salt, end))
        end += batch_span(batch_header_at(room + end).size);
    if (error || end <= bytes->size || end > SEGMENT_BYTES_MAX)
        return error;
    /* Zeros at the end of the last batch may have become a hole, as on ZFS or in a sparse copy. */
    error = segment_read(file, bytes->size, room + bytes->size, end - bytes->size);
    if (!error)
        bytes->size = end;
    return error == EBADMSG ? 0 : error;
}

size_t segment_find_batch(struct text bytes, uint64_t salt, size_t offset)
{
    for (uint64_t word; offset + sizeof word <= bytes.size; offset += BATCH_ALIGNMENT) {
        /* What follows the last batch is mostly zeros, and no header starts with those. */
        memcpy(&word, bytes.data + offset, sizeof word);
        if (word && batch_starts_at(bytes, salt, offset))
            return offset;
    }
    return bytes.size;
}

void loader_run(struct loader *loader)
{
    if (loader->reads_ahead) {
        uint32_t next = loader->number + 1;
        bool has_summary = loader->takes_summary && summary_read_ahead(loader->folder, next);
        segment_read_ahead(loader->folder, next,
                           has_summary ? SEGMENT_HEADER_BYTES : loader->folder->segment_bytes);
    }
    struct segment_file *file = loader->file = segment_open(
        loader->folder, loader->number, loader->open_flags, loader->digest_key, &loader->err);
    if (!file)
        return;
    if (loader->takes_summary && (loader->summary = summary_load(file, loader->room)).size)
        return;
    struct text bytes = TEXT("");
    if (loader->follows_spare)
        loader->error =
            load_start(file, loader->room, SEGMENT_HEADER_BYTES + batch_span(0), &bytes);
    if (!loader->follows_spare || batch_starts_at(bytes, file->salt, SEGMENT_HEADER_BYTES))
        loader->error = segment_load(file, loader->room, &bytes);
    if (loader->error)
        return;
    size_t end = batches_whole_end(bytes, file->salt);
    loader->size = bytes.size;
    loader->whole_end = end;
    loader->is_torn = batch_starts_at(bytes, file->salt, end);
    loader->has_strays = segment_find_batch(bytes, file->salt, end + BATCH_ALIGNMENT) < bytes.size;
}
