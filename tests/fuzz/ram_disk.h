#pragma once

#include "daemon/journal/storage.h"

/* Small, so that a short input reaches compaction and a full disk. */
enum { RAM_SEGMENT_BYTES = 16 * 1024, RAM_SEGMENTS_MAX = 12 };

/* A storage that finishes each task at once, and never fails. */
struct ram_disk {
    struct storage storage;
    char *segments[RAM_SEGMENTS_MAX + 1]; /* by their number, modulo the size of this */
    uint32_t first, end;
    struct storage_task *finished;
};

/* It starts with one empty segment. */
void ram_disk_init(struct ram_disk *disk);
void ram_disk_deinit(struct ram_disk *disk);

char *ram_disk_segment(const struct ram_disk *disk, uint32_t number);

/* Store a batch at `offset` in the first segment, and return the offset after it. */
size_t ram_disk_add_batch(struct ram_disk *disk, size_t offset, struct batch_header header,
                          const char *records);
