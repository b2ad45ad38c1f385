#include "tests/sim/fakes/platter.h"

#include <glib.h>

enum { RENAMES_MAX = 4096 };

static struct {
    struct inode *inodes[FILES_MAX];
    int inode_count;
    struct rename {
        int inode;
        char name[FILE_NAME_BYTES_MAX];
    } unsynced[RENAMES_MAX];
    int unsynced_count;
} platter;

void platter_format(void)
{
    platter.inode_count = platter.unsynced_count = 0;
}

int platter_inode_count(void)
{
    return platter.inode_count;
}

struct inode *platter_inode(int number)
{
    return platter.inodes[number];
}

int platter_find(const char *name)
{
    for (int number = 0; number < platter.inode_count; number++)
        if (strcmp(platter.inodes[number]->name, name) == 0)
            return number;
    return -1;
}

static bool is_unused(int number)
{
    for (int at = 0; at < platter.unsynced_count; at++)
        if (platter.unsynced[at].inode == number)
            return false;
    const struct inode *inode = platter.inodes[number];
    return !*inode->name && !*inode->stored_name && !inode->open_count;
}

int platter_create(const char *name)
{
    int number = 0;
    while (number < platter.inode_count && !is_unused(number))
        number++;
    insist(number < FILES_MAX, "disk use: the folder has grown to %d files", FILES_MAX);
    platter.inode_count = MAX(platter.inode_count, number + 1);
    if (!platter.inodes[number])
        platter.inodes[number] = g_new(struct inode, 1);
    memset(platter.inodes[number], 0, sizeof(struct inode));
    platter_rename(number, name);
    return number;
}

void platter_rename(int number, const char *name)
{
    int displaced = *name ? platter_find(name) : -1;
    if (displaced >= 0)
        *platter.inodes[displaced]->name = '\0';
    g_strlcpy(platter.inodes[number]->name, name, FILE_NAME_BYTES_MAX);
    /* The kernel does not put things off for ever. */
    if (platter.unsynced_count == RENAMES_MAX)
        platter_sync_folder();
    struct rename *rename = &platter.unsynced[platter.unsynced_count++];
    rename->inode = number;
    g_strlcpy(rename->name, name, FILE_NAME_BYTES_MAX);
}

size_t platter_used_bytes(void)
{
    size_t used = 0;
    for (int number = 0; number < platter.inode_count; number++) {
        const struct inode *inode = platter.inodes[number];
        used += *inode->name || inode->open_count ? inode->size : 0;
    }
    return used;
}

void platter_write(struct inode *inode, size_t offset, struct text bytes)
{
    size_t end = offset + bytes.size;
    insist(end <= FILE_BYTES_MAX, "a write ends at %zu, past its segment", end);
    text_put(inode->cached + offset, bytes);
    for (size_t at = offset / SECTOR_BYTES; bytes.size && at * SECTOR_BYTES < end; at++)
        inode->is_dirty[at] = true;
    inode->size = MAX(inode->size, end);
    inode->data_end = MAX(inode->data_end, end);
}

/* Of every 8 dirty sectors, about `kept` are stored whole. */
static void write_back(struct inode *inode, long kept)
{
    for (size_t at = 0; at < inode->size; at += SECTOR_BYTES) {
        if (!inode->is_dirty[at / SECTOR_BYTES])
            continue;
        inode->is_dirty[at / SECTOR_BYTES] = false;
        if (kept == 8 || roll(8) < kept)
            memcpy(inode->stored + at, inode->cached + at, SECTOR_BYTES);
        else if (kept && one_in(3))
            memcpy(inode->stored + at, inode->cached + at, (size_t)roll(SECTOR_BYTES));
    }
}

void platter_sync_file(struct inode *inode, bool fails)
{
    write_back(inode, fails ? roll(9) : 8);
    if (!fails)
        inode->stored_size = inode->size;
}

static void store_name(const struct rename *rename)
{
    for (int number = 0; *rename->name && number < platter.inode_count; number++)
        if (strcmp(platter.inodes[number]->stored_name, rename->name) == 0)
            *platter.inodes[number]->stored_name = '\0';
    memcpy(platter.inodes[rename->inode]->stored_name, rename->name, FILE_NAME_BYTES_MAX);
}

void platter_sync_folder(void)
{
    for (int at = 0; at < platter.unsynced_count; at++)
        store_name(&platter.unsynced[at]);
    platter.unsynced_count = 0;
}

void platter_evict(void)
{
    for (int number = 0; number < platter.inode_count; number++) {
        struct inode *inode = platter.inodes[number];
        for (size_t at = 0; at < inode->data_end; at += SECTOR_BYTES)
            if (!inode->is_dirty[at / SECTOR_BYTES])
                memcpy(inode->cached + at, inode->stored + at, SECTOR_BYTES);
    }
}

void platter_cut_power(void)
{
    for (int at = 0; at < platter.unsynced_count; at++)
        if (one_in(2))
            store_name(&platter.unsynced[at]);
    platter.unsynced_count = 0;
    for (int number = 0; number < platter.inode_count; number++) {
        struct inode *inode = platter.inodes[number];
        write_back(inode, roll(9));
        if (one_in(2))
            inode->size = inode->stored_size;
        inode->stored_size = inode->size;
        memset(inode->stored + inode->size, 0, FILE_BYTES_MAX - inode->size);
        memcpy(inode->name, inode->stored_name, FILE_NAME_BYTES_MAX);
    }
    platter_evict();
}
