#pragma once

/* One segment file. Functions that return an int give 0 or an errno. */

#include "daemon/folder/folder.h"

struct segment_name {
    char string[32];
};
struct segment_name segment_name(uint32_t number);

/* The number in a segment's file name; 0 for any other name. */
uint32_t segment_number(const char *name);

/* What a segment's header says. */
struct segment_label {
    uint32_t number, version;
    uint64_t salt;
    uint8_t digest_key[DIGEST_KEY_BYTES];
};

/* Read the header of the file that is named for `number`. In these two, an error's code is
 * ERROR_IO for damage, ERROR_UNKNOWN for another format, and ERROR_DENIED for a file that is there
 * and cannot be opened. */
bool segment_read_label(struct folder *folder, uint32_t number, struct segment_label *label,
                        struct error *err);

/* Open a stored segment and check its header, which gives the digest key. NULL on failure. */
struct segment_file *segment_open(struct folder *folder, uint32_t number, int flags,
                                  uint8_t digest_key[DIGEST_KEY_BYTES], struct error *err);
void segment_close(struct segment_file *file);
/* Mark the segment as being in this release's format, so that earlier ones refuse it. */
int segment_upgrade(struct folder *folder, uint32_t number);

/* Set `written` from what the file system knows. */
int segment_measure(struct segment_file *file);
/* Allocate all of its space. */
int segment_allocate(struct segment_file *file);

/* Start fetching some of a segment, or the start of one that will soon be loaded. */
void segment_will_need(struct segment_file *file, size_t offset, size_t size);
void segment_read_ahead(struct folder *folder, uint32_t number, size_t size);

/* Make segment `number`, out of `*file` if that is not NULL. On failure `*file` is NULL. */
int segment_prepare(struct folder *folder, uint32_t number, struct segment_file **file);
int segment_remove(struct folder *folder, struct segment_file *file);
/* Clear away what a crash left of a segment_prepare. */
void segment_remove_draft(struct folder *folder);

static inline struct mapper *segment_mapper(const struct segment_file *file)
{
    return file->folder ? file->folder->mapper : NULL;
}

int segment_read(struct segment_file *file, size_t offset, char *data, size_t size);
/* Write and sync. What follows the bytes in the file is lost. */
int segment_write(struct folder *folder, struct segment_file *file, size_t offset, const char *data,
                  size_t size);
