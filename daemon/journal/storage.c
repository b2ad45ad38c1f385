#include "daemon/journal/storage.h"

#include <errno.h>
#include <stdatomic.h>

void finished_tasks_add(finished_tasks *finished, struct storage_task *task)
{
    struct storage_task *others = atomic_load(finished);
    do
        task->next = others;
    while (!atomic_compare_exchange_weak(finished, &others, task));
}

struct storage_task *finished_tasks_take(finished_tasks *finished)
{
    return atomic_load(finished) ? atomic_exchange(finished, NULL) : NULL;
}

bool refuse_unreadable(struct error *err, uint32_t segment, size_t offset, int error)
{
    if (error == EBADMSG)
        return error_set(err, ERROR_IO, SEGMENT_NAME_FORMAT " is damaged at offset %zu", segment,
                         offset);
    return error_set(err, ERROR_IO, SEGMENT_NAME_FORMAT " cannot be read at offset %zu: %s",
                     segment, offset, strerror(error));
}

bool error_is_lack_of_room(int error)
{
    return error == ENOSPC || error == EDQUOT || error == EFBIG || error == EMFILE ||
           error == ENFILE || error == ENOMEM;
}
