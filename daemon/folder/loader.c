#include "daemon/folder/loader.h"

#include <errno.h>
#include <unistd.h>

int segment_load(struct segment_file *file, char *room, struct text *bytes)
{
    off_t end = 0;
    for (off_t data = 0; data >= 0; data = lseek(file->fd, end, SEEK_DATA)) {
        end = lseek(file->fd, data, SEEK_HOLE);
        if (end < 0)
            return errno;
    }
    file->written = end < SEGMENT_BYTES_MAX ? (size_t)end : SEGMENT_BYTES_MAX;
    *bytes = (struct text){room, file->written};
    return segment_read(file, 0, room, bytes->size);
}

size_t segment_find_batch(struct text bytes, uint64_t salt, size_t offset)
{
    for (; offset < bytes.size; offset += BATCH_ALIGNMENT)
        if (batch_starts_at(bytes, salt, offset))
            return offset;
    return bytes.size;
}

void loader_run(struct loader *loader)
{
    if (loader->reads_ahead)
        segment_read_ahead(loader->folder, loader->number + 1);
    struct segment_file *file = loader->file = segment_open(
        loader->folder, loader->number, loader->open_flags, loader->digest_key, &loader->refusal);
    if (!file)
        return;
    struct text bytes = TEXT("");
    loader->error = segment_load(file, loader->room, &bytes);
    if (loader->error)
        return;
    size_t end = batches_whole_end(bytes, file->salt);
    loader->size = bytes.size;
    loader->whole_end = end;
    loader->is_torn = batch_starts_at(bytes, file->salt, end);
    loader->has_strays = segment_find_batch(bytes, file->salt, end + BATCH_ALIGNMENT) < bytes.size;
}
