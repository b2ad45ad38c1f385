#include "daemon/core/memory.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Never touched, so it costs address space and no RAM. */
enum { RESERVE_BYTES = 16 * 1024 * 1024 };
enum { RELEASED_PAGES_MIN = 4 };

void memory_deinit(struct memory *memory)
{
    free(memory->reserve);
    memory->reserve = NULL;
}

bool memory_is_ample(struct memory *memory)
{
    if (!memory->reserve)
        memory->reserve = malloc(RESERVE_BYTES);
    return memory->reserve != NULL;
}

void *memory_resize(struct memory *memory, void *old, size_t size)
{
    void *block = realloc(old, size);
    if (block)
        return block;
    memory_deinit(memory);
    block = realloc(old, size);
    /* All that was promised is in the journal, so a restart loses nothing. */
    if (!block) {
        fputs("out of memory; give the daemon more, or lower --max-memory\n", stderr);
        abort();
    }
    return block;
}

void *memory_zeroed(struct memory *memory, size_t size)
{
    void *block = memory_resize(memory, NULL, size);
    memset(block, 0, size);
    return block;
}

char *memory_string(struct memory *memory, struct text text)
{
    char *string = memory_resize(memory, NULL, text.size + 1);
    *text_put(string, text) = '\0';
    return string;
}

void memory_populate(void *start, size_t size)
{
    size_t lead = (uintptr_t)start % (size_t)getpagesize();
    madvise((char *)start - lead, lead + size, MADV_POPULATE_WRITE);
}

void memory_release(void *block, size_t size)
{
    size_t page = (size_t)getpagesize();
    size_t lead = -(uintptr_t)block % page;
    if (block && size >= RELEASED_PAGES_MIN * page)
        madvise((char *)block + lead, (size - lead) / page * page, MADV_DONTNEED);
    free(block);
}
