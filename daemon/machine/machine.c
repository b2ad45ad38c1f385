#include "daemon/machine/machine.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <malloc.h>
#include <pthread.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

enum { READING_TRIES_MAX = 4, READING_GAP_US_GOOD = 2, PROC_TEXT_BYTES_MAX = 2048 };

static int64_t read_clock_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * US_PER_S + now.tv_nsec / 1000;
}

struct reading machine_read_clocks(void)
{
    /* BOOTTIME, as it also counts the time that the machine was suspended. */
    struct reading reading = {.uptime_us = read_clock_us(CLOCK_BOOTTIME)};
    int tries = 0;
    do {
        int64_t before = reading.uptime_us;
        reading.wall_us = read_clock_us(CLOCK_REALTIME);
        reading.uptime_us = read_clock_us(CLOCK_BOOTTIME);
        reading.gap_us = reading.uptime_us - before + 1;
    } while (reading.gap_us > READING_GAP_US_GOOD && ++tries < READING_TRIES_MAX);
    return reading;
}

/* Empty if it cannot be read. */
static void read_proc(const char *path, char text[PROC_TEXT_BYTES_MAX])
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, text, PROC_TEXT_BYTES_MAX - 1);
    text[size < 0 ? 0 : size] = '\0';
    if (fd >= 0)
        close(fd);
}

void machine_boot_id(uint8_t id[BOOT_ID_BYTES])
{
    char text[2 * PROC_TEXT_BYTES_MAX];
    read_proc("/proc/sys/kernel/random/boot_id", text);
    /* Where it is not known, each start counts as a reboot. */
    if (!*text) {
        randombytes_buf(id, BOOT_ID_BYTES);
        return;
    }
    /* A time namespace shifts the uptime, and keeps the boot's id. */
    read_proc("/proc/self/timens_offsets", text + strlen(text));
    crypto_generichash(id, BOOT_ID_BYTES, (const unsigned char *)text, strlen(text), NULL, 0);
}

uint64_t machine_resident_bytes(void)
{
    char text[PROC_TEXT_BYTES_MAX];
    read_proc("/proc/self/statm", text);
    char *rest = text + strcspn(text, " ");
    uint64_t pages = strtoull(rest, &rest, 10), mapped_pages = strtoull(rest, NULL, 10);
    return (pages - mapped_pages) * (uint64_t)sysconf(_SC_PAGESIZE);
}

bool machine_limits_address_space(void)
{
    struct rlimit space;
    return getrlimit(RLIMIT_AS, &space) != 0 || space.rlim_cur != RLIM_INFINITY;
}

static uint64_t lesser(uint64_t bytes, uint64_t limit)
{
    return limit && limit < bytes ? limit : bytes;
}

/* `marker` stands before our group's path in /proc/self/cgroup. Any group above may have a limit.
 */
static uint64_t within_groups(uint64_t bytes, const char *marker, const char *root,
                              const char *file)
{
    char groups[PROC_TEXT_BYTES_MAX];
    read_proc("/proc/self/cgroup", groups);
    const char *group = strstr(groups, marker);
    group = group ? group + strlen(marker) : "";
    for (int size = (int)strcspn(group, "\n"); size >= 0; size--) {
        if (size && group[size] && group[size] != '/' && group[size] != '\n')
            continue;
        char path[PROC_TEXT_BYTES_MAX];
        char limit[PROC_TEXT_BYTES_MAX];
        snprintf(path, sizeof path, "%s%.*s/%s", root, size, group, file);
        read_proc(path, limit);
        bytes = lesser(bytes, strtoull(limit, NULL, 10));
    }
    return bytes;
}

static uint64_t own_memory_limit(void)
{
    struct rlimit space;
    struct rlimit data;
    getrlimit(RLIMIT_AS, &space);
    getrlimit(RLIMIT_DATA, &data);
    return lesser(space.rlim_cur, data.rlim_cur);
}

uint64_t machine_memory_bytes(void)
{
    uint64_t bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    bytes = within_groups(bytes, "0::", "/sys/fs/cgroup", "memory.max");
    bytes = within_groups(bytes, ":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes");
    return lesser(bytes, own_memory_limit());
}

void machine_keep_threads_small(void)
{
    uint64_t limit = own_memory_limit();
    if (limit == RLIM_INFINITY)
        return;
    /* The default is 8 MiB, and libcurl starts a thread for each name that it looks up. */
    enum { STACK_BYTES = 256 * 1024 };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
    /* Each further arena of malloc reserves 64 MiB, so allow one for each GiB. */
    mallopt(M_ARENA_MAX, 1 + (int)(limit >> 30));
}

uint64_t machine_raise_file_limit(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur;
}

bool machine_path_is_ephemeral(const char *path)
{
    bool is_container = access("/.dockerenv", F_OK) == 0 ||
                        access("/run/.containerenv", F_OK) == 0 ||
                        getenv("KUBERNETES_SERVICE_HOST");
    struct statfs status;
    return is_container && statfs(path, &status) == 0 &&
           (status.f_type == OVERLAYFS_SUPER_MAGIC || status.f_type == TMPFS_MAGIC);
}
