#pragma once

/* One folder in RAM, twice: as programs see it, and as a power cut would leave it. */

#include "tests/sim/world.h"

enum {
    SECTOR_BYTES = 512,
    FILE_BYTES_MAX = 32 * 1024,
    FILES_MAX = 400,
    FILE_NAME_BYTES_MAX = 24,
};

struct inode {
    char name[FILE_NAME_BYTES_MAX], stored_name[FILE_NAME_BYTES_MAX]; /* empty for none */
    int open_count;
    size_t size, stored_size;
    size_t data_end; /* the rest is a hole */
    bool is_dirty[FILE_BYTES_MAX / SECTOR_BYTES];
    char cached[FILE_BYTES_MAX], stored[FILE_BYTES_MAX];
};

void platter_format(void);

/* Inodes are numbered from 0, and include those that have no name any more. */
int platter_inode_count(void);
struct inode *platter_inode(int number);
/* -1 when there is none. */
int platter_find(const char *name);
int platter_create(const char *name);
/* An empty name unlinks it. */
void platter_rename(int number, const char *name);
size_t platter_used_bytes(void);

void platter_write(struct inode *inode, size_t offset, struct text bytes);
/* A sync that fails stores only some sectors, and marks all of them clean, as Linux does. */
void platter_sync_file(struct inode *inode, bool fails);
void platter_sync_folder(void);

/* Drop the clean sectors from the cache. */
void platter_evict(void);
/* Each unsynced sector is kept, lost or torn, and each unsynced name is kept or lost. */
void platter_cut_power(void);
