/* Preloaded into a server, this makes each of its syncs take as long as on a cloud volume. */

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { SYNC_NS_MIN = 2000000, NS_PER_S = 1000000000 };

static int sync_slowly(long call, int fd)
{
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &end);
    end.tv_sec += (end.tv_nsec + SYNC_NS_MIN) / NS_PER_S;
    end.tv_nsec = (end.tv_nsec + SYNC_NS_MIN) % NS_PER_S;
    int result = (int)syscall(call, fd);
    while (result == 0 && clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL) != 0)
        continue;
    return result;
}

int fsync(int fd)
{
    return sync_slowly(SYS_fsync, fd);
}

int fdatasync(int fildes)
{
    return sync_slowly(SYS_fdatasync, fildes);
}
