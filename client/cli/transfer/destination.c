#include "client/cli/transfer/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WRITTEN_AT_ONCE_BYTES_MIN = 512 * 1024 };

/* Static, for the signal handler. */
static char draft_path[PATH_MAX];

static void remove_draft_and_die(int signal_number)
{
    unlink(draft_path);
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static FILE *open_draft(const char *path)
{
    if (snprintf(draft_path, sizeof draft_path, "%s.partial-XXXXXX", path) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return NULL;
    }
    int fd = mkostemp(draft_path, O_CLOEXEC);
    if (fd < 0)
        return NULL;
    signal(SIGINT, remove_draft_and_die);
    signal(SIGTERM, remove_draft_and_die);
    return fdopen(fd, "w");
}

/* The shell's > makes a file that everyone can read. One that holds something already is not ours
 * alone, and a file system without modes is left as it is. */
static void hide_from_other_users(int fd)
{
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 0)
        fchmod(fd, status.st_mode & (S_IRWXU | S_IRWXG));
}

bool destination_open(struct destination *destination, const char *path)
{
    *destination = (struct destination){.stream = stdout};
    if (!path || strcmp(path, "-") == 0) {
        hide_from_other_users(STDOUT_FILENO);
        return true;
    }
    /* A device or a pipe is written as it is, and so is whatever /dev/stdout stands for. */
    struct stat status;
    destination->is_draft = strncmp(path, "/dev/std", strlen("/dev/std")) != 0 &&
                            (stat(path, &status) != 0 || S_ISREG(status.st_mode));
    destination->path = path;
    destination->stream = destination->is_draft ? open_draft(path) : fopen(path, "we");
    return destination->stream != NULL;
}

bool destination_write(struct destination *destination, struct text bytes)
{
    if (fwrite(bytes.data, 1, bytes.size, destination->stream) != bytes.size)
        return false;
    /* The disk works meanwhile, which leaves little for the sync at the end. */
    if (destination->is_draft && bytes.size >= WRITTEN_AT_ONCE_BYTES_MIN)
        sync_file_range(fileno(destination->stream), 0, 0, SYNC_FILE_RANGE_WRITE);
    return true;
}

static bool sync_folder(void)
{
    char path[PATH_MAX];
    memcpy(path, draft_path, sizeof path);
    int folder = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return errno == EACCES; /* a drop box can be written to, but not opened */
    bool synced = fsync(folder) == 0;
    close(folder);
    return synced;
}

bool destination_finish(struct destination *destination)
{
    /* EINVAL is for what cannot be synced, such as a pipe or a terminal. */
    bool whole =
        fflush(destination->stream) == 0 &&
        (fsync(fileno(destination->stream)) == 0 || errno == EINVAL) &&
        (!destination->is_draft || (rename(draft_path, destination->path) == 0 && sync_folder()));
    int error = errno;
    destination_abandon(destination);
    errno = error;
    return whole;
}

void destination_abandon(struct destination *destination)
{
    if (destination->is_draft)
        unlink(draft_path);
    if (destination->path)
        fclose(destination->stream);
    else
        clearerr(stdout);
}
