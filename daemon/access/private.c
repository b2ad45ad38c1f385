#include "daemon/access/private.h"

#include "daemon/log/log.h"

#include <errno.h>
#include <sys/stat.h>

bool file_is_private(const char *path, struct error *err)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return error_set(err, ERROR_IO, "cannot read %s: %s", path, strerror(errno));
    return !(status.st_mode & (S_IROTH | S_IWOTH)) ||
           error_set(
               err, ERROR_DENIED,
               "%s holds secrets, but is open to every user (mode %03o); chmod it to 600 or 640",
               path, status.st_mode & ACCESSPERMS);
}

void file_warn_unless_private(const char *path)
{
    struct error err;
    if (!file_is_private(path, &err))
        log_write(LOG_LEVEL_WARNING, "%s", err.message);
}
