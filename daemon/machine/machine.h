#pragma once

/* What the engine needs to know of the machine. */

#include "daemon/core/reading.h"
#include "daemon/journal/record.h"

struct reading machine_read_clocks(void);

/* Differs after each reboot, and wherever else the uptime counts from another moment. */
void machine_boot_id(uint8_t id[BOOT_ID_BYTES]);

/* Not counting mapped files, whose pages are the page cache's. */
uint64_t machine_resident_bytes(void);
bool machine_limits_address_space(void);

/* The least of its RAM, the limits of our control groups, and our own limits. */
uint64_t machine_memory_bytes(void);

/* Before any thread starts: under `ulimit -v` or `-d`, bound what each reserves for its stack and
 * its heap. */
void machine_keep_threads_small(void);

/* In a container: whether the path is on its own layer or in memory, and so ends with it. */
bool machine_path_is_ephemeral(const char *path);

/* Raise the limit on open files as far as it goes, and return it. */
uint64_t machine_raise_file_limit(void);
