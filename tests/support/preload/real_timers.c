/* Preloaded before libfaketime, which shifts every timer by the wall clock's offset, even one on a
 * clock that it does not fake. A daemon whose wall clock is ahead would never sleep. */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int timerfd_settime(int fd, int flags, const struct itimerspec *value, struct itimerspec *old)
{
    return (int)syscall(SYS_timerfd_settime, fd, flags, value, old);
}
