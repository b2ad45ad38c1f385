#pragma once

/* Jobs fall due in another order than they were stored, and a system call for each payload costs
 * more than all the rest of its delivery. So while small reads come fast, a thread maps the parts
 * of their segments that are in the page cache, and reads become copies. Any thread may read. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct mapper;

/* NULL, with errno set, on failure. It handles SIGBUS from then on. */
struct mapper *mapper_create(int folder_fd, size_t segment_bytes);
/* This and the rest take NULL for a mapper that never maps. */
void mapper_destroy(struct mapper *mapper);

/* False unless the bytes are mapped. */
bool mapper_read(struct mapper *mapper, uint32_t segment, size_t offset, char *data, size_t size);
/* Have them brought into the processor's cache. False unless they are mapped. */
bool mapper_prefetch(struct mapper *mapper, uint32_t segment, size_t offset, size_t size);
/* Count a read that takes a system call. */
void mapper_count_read(struct mapper *mapper, uint32_t segment, size_t size);
