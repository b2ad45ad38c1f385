#pragma once

/* A data folder and its segment files. Every call here may wait for the disk. */

#include "daemon/folder/file_cache.h"
#include "daemon/folder/mapper.h"
#include "daemon/journal/storage.h"

#include <sys/types.h>

/* Each version so far only adds to the one before, so one reader serves them all. */
enum { FORMAT_VERSION = 2 };

struct segment_file {
    struct cached_file file;
    struct folder *folder; /* NULL for a part of some other file, which stays open */
    off_t base;            /* where that part starts */
    int open_flags;
    uint32_t number, version;
    uint64_t salt;
    size_t written; /* up to here its blocks have been written before, so a sync is quick */
};

struct folder {
    const char *path; /* borrowed */
    int fd, lock_fd;
    size_t segment_bytes;
    uint8_t digest_key[DIGEST_KEY_BYTES];
    struct file_cache files;
    struct mapper *mapper; /* or NULL */
};

/* Make the folder if it is not there, and lock it against a second daemon. */
bool folder_open(struct folder *folder, const char *path, size_t segment_bytes, struct error *err);
void folder_close(struct folder *folder);

/* Make the names of the folder, and of those above it, durable. */
void folder_sync_parents(const struct folder *folder);

/* As the storage's replay. A torn last batch is left out; any other damage is refused. */
bool folder_replay(struct folder *folder, const struct replay *replay, struct error *err);

/* Carry out a task. One write, one PREPARE or REMOVE and any number of reads can run at once. */
void folder_perform(struct folder *folder, struct storage_task *task);

/* A storage's read_now, for any whose segments are these files. */
bool folder_read_now(struct storage *storage, struct segment_file *file, size_t offset, char *data,
                     size_t size);
