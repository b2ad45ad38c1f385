#pragma once

/* The calls that the daemon makes for files, memory and random bytes. The linker's --wrap sends
 * them here; mk/sim.mk finds their names in the sources. */

#include "tests/sim/world.h"

/* Descriptors below this one are real. */
enum { FOLDER_FD = 1 << 20 };

#define WRAP(type, name, ...)                                                                      \
    type __real_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__)

struct kernel {
    /* At this many file calls from now the process dies: from then on none has any effect. */
    long calls_to_live;
    size_t bytes_to_live; /* or after this many bytes of its next write */
    bool has_killed, next_read_fails, all_reads_fail;
    size_t disk_bytes;  /* the size of the disk */
    bool is_in_daemon;  /* only the daemon's own allocations fail */
    bool read_failed;   /* since the process began */
    bool write_failed;  /* likewise */
    bool memory_failed; /* likewise */
    long quick_reads;   /* that the loop has tried, in all */
};

extern struct kernel fake_kernel;

void kernel_begin_process(void);
