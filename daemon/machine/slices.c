#include "daemon/machine/slices.h"

#include <sched.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { SLICE_NS = 100 * 1000 };

void machine_ask_for_short_slices(void)
{
    /* struct sched_attr, which glibc does not declare. */
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
        attributes.policy != SCHED_OTHER)
        return;
    attributes.runtime_ns = SLICE_NS;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

void machine_end_spent_slice(void)
{
    /* To answer this the kernel does its accounts, which it would else leave for its next tick. */
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &(struct timespec){0});
}
