#include "daemon/journal/storage.h"

#include <errno.h>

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
