#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Has the allocator give its free memory back after a backlog has drained. Zero it to start. */
struct heap_watch {
    uint64_t peak_bytes;
};

/* `is_idle` says that nothing would be late for a pause of some milliseconds. */
void heap_watch_note(struct heap_watch *watch, uint64_t needed_bytes, bool is_idle);
