#include "daemon/machine/heap.h"

#include <malloc.h>

enum { WORTHWHILE_BYTES = 4 * 1024 * 1024, SHRUNK_TO_ONE_IN = 8 };

void heap_watch_note(struct heap_watch *watch, uint64_t needed_bytes, bool is_idle)
{
    if (needed_bytes > watch->peak_bytes)
        watch->peak_bytes = needed_bytes;
    if (is_idle && watch->peak_bytes > WORTHWHILE_BYTES &&
        needed_bytes < watch->peak_bytes / SHRUNK_TO_ONE_IN) {
        malloc_trim(0);
        watch->peak_bytes = needed_bytes;
    }
}
