#pragma once

/* Where history is kept: numbered files, each written whole. Every call may wait, and gives 0 or an
 * errno. EBADMSG is damage. */

#include "daemon/journal/storage.h"

#define HISTORY_NAME_FORMAT "%010u.history"

struct history_files {
    bool shares_disk; /* with the journal, which so can use the space that a removal frees */

    /* Add the number (uint32_t) of each file to `numbers`, in order. */
    int (*list)(struct history_files *files, struct buffer *numbers);
    int (*read)(struct history_files *files, uint32_t number, size_t offset, char *data,
                size_t size);
    /* Durably, and in place of any file with that number. After a failure either may be there.
     * `version` never falls from one write of a file to the next. */
    int (*write)(struct history_files *files, uint32_t number, uint64_t version, struct text bytes);
    int (*remove)(struct history_files *files, uint32_t number);
};

/* Off the front of what `list` gave; false when none is left. */
static inline bool numbers_take(struct buffer *numbers, uint32_t *number)
{
    if (buffer_size(numbers) < sizeof *number)
        return false;
    memcpy(number, buffer_text(numbers).data, sizeof *number);
    buffer_take(numbers, sizeof *number);
    return true;
}
