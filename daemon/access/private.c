#include "daemon/access/private.h"

#include "daemon/log/log.h"

#include <errno.h>
#include <sys/stat.h>

bool file_is_private(const char *path, struct refusal *refusal)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return refuse(refusal, ERROR_IO, "cannot read %s: %s", path, strerror(errno));
    return !(status.st_mode & (S_IROTH | S_IWOTH)) ||
           refuse(refusal, ERROR_DENIED,
                  "%s holds secrets, but is open to every user (mode %03o); chmod it to 600 or 640",
                  path, status.st_mode & ACCESSPERMS);
}

void file_warn_unless_private(const char *path)
{
    struct refusal refusal;
    if (!file_is_private(path, &refusal))
        log_write(LOG_LEVEL_WARNING, "%s", refusal.message);
}
