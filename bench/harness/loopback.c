#include "bench/harness/loopback.h"

#include "client/load/driver.h"
#include "protocol/limits.h"

#include <arpa/inet.h>
#include <errno.h>
#include <glib.h>
#include <netinet/tcp.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { LEAD_US = 10 * US_PER_MS, SPIN_US = 40 };

struct loopback {
    struct load_link link; /* first, so that a step can find the rest */
    struct load_probe *probe;
    uint64_t count;
    size_t job_bytes;
    int sender;
};

static void *send_on_time(void *context)
{
    struct loopback *loopback = context;
    char *job = g_malloc0(loopback->job_bytes);
    prctl(PR_SET_TIMERSLACK, 1);
    for (uint64_t at = 0; at < loopback->count; at++) {
        /* Spinning all the time would keep the reader from this core. */
        int64_t wake_us = loopback->probe->due_us[at] - SPIN_US;
        clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME,
                        &(struct timespec){wake_us / US_PER_S, wake_us % US_PER_S * 1000}, NULL);
        while (load_wall_us() < loopback->probe->due_us[at])
            continue;
        if (send(loopback->sender, job, loopback->job_bytes, MSG_NOSIGNAL) < 0)
            break;
    }
    g_free(job);
    return NULL;
}

static void note_arrivals(struct load_link *link)
{
    struct loopback *loopback = (struct loopback *)link;
    struct load_probe *probe = loopback->probe;
    int64_t now_us = load_wall_us();
    for (; buffer_size(&link->input) >= loopback->job_bytes; probe->count++) {
        buffer_take(&link->input, loopback->job_bytes);
        probe->late_us[probe->count] = now_us - probe->due_us[probe->count];
        link->driver->progressed = true;
    }
}

static bool join_ends(struct loopback *loopback, struct load_driver *driver, char port[8])
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool good =
        setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0 &&
        bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
        listen(listener, 1) == 0 &&
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0;
    g_snprintf(port, 8, "%u", ntohs(address.sin_port));
    good = good && load_driver_connect(driver, &loopback->link) &&
           (loopback->sender = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;
    if (!good)
        load_fail(driver->target, "cannot connect on the loopback: %s", strerror(errno));
    close(listener);
    return good;
}

bool loopback_probe(struct load_target *errors, uint64_t count, size_t job_bytes,
                    struct load_probe *probe)
{
    char port[8];
    struct load_target target = {.host = "127.0.0.1", .port = port};
    struct loopback loopback = {{.step = note_arrivals}, probe, count, job_bytes, -1};
    struct load_driver driver;
    probe->due_us = g_new(int64_t, count);
    probe->late_us = g_new(int64_t, count);
    bool good = load_driver_init(&driver, &target) && join_ends(&loopback, &driver, port);
    int64_t first_us = load_wall_us() + LEAD_US;
    for (uint64_t at = 0; at < count; at++)
        probe->due_us[at] = first_us + (int64_t)at * US_PER_S / probe->per_second;

    GThread *thread = good ? g_thread_new("sender", send_on_time, &loopback) : NULL;
    while (good && probe->count < count)
        good = load_driver_turn(&driver);
    load_driver_deinit(&driver);
    if (thread) {
        g_thread_join(thread);
        close(loopback.sender);
    }
    return good || load_fail(errors, "%s", target.error);
}
