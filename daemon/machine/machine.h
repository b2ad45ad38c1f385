#pragma once

/* What the engine needs to know of the machine. */

#include "daemon/engine/engine.h"

struct reading machine_read_clocks(void);

/* Differs after each reboot. */
void machine_boot_id(uint8_t id[BOOT_ID_BYTES]);

uint64_t machine_resident_bytes(void);

/* The least of its RAM, the limits of our control groups, and our own limits. */
uint64_t machine_memory_bytes(void);

/* Raise the limit on open files as far as it goes, and return it. */
uint64_t machine_raise_file_limit(void);

/* Ask for short time slices for this thread and those that it starts. Since Linux 6.12 each then
 * waits less for a busy core, and has others wait less. None gets more of the processor for it. */
void machine_ask_for_short_slices(void);

/* If this thread's slice is used up, let others that wait for its core have theirs: the journal's
 * writer, the kernel's disk work, or a subscriber. Unlike a yield, it gives up no share. */
void machine_end_spent_slice(void);
