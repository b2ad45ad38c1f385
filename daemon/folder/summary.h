#pragma once

/* The file with a segment's summary. It is never synced: one that is not whole is not used. */

#include "daemon/folder/segment.h"

/* `bytes` start with room for the header. */
void summary_store(struct segment_file *file, char *bytes, size_t size);
/* Read it into `room`, of SEGMENT_BYTES_MAX, and give its batches. One that is not whole, or does
 * not end as the segment does, is removed and gives none. */
struct text summary_load(struct segment_file *file, char *room);
/* Off the front of those; empty after the last. */
struct text summary_take_batch(struct text *batches);
/* Have the kernel start reading it. False if there is none. */
bool summary_read_ahead(struct folder *folder, uint32_t number);
/* 0, or an errno. */
int summary_remove(struct folder *folder, uint32_t number);
