#include "tests/faults/launch.h"

#include "tests/support/scratch.h"

#include <stdlib.h>
#include <sys/stat.h>

void launch_release_through(const char *launcher)
{
    static char *program;
    if (!program)
        program = g_shell_quote(built_program("../delayqd"));
    g_autofree char *script = g_strdup_printf("#!/bin/sh\nexec %s %s \"$@\"\n", launcher, program);
    const char *path = scratch_file("delayqd", text_of(script));
    chmod(path, S_IRWXU);
    g_autofree char *folder = g_path_get_dirname(path);
    setenv("DELAYQ_TEST_BUILD", folder, true);
}

void launch_release_in_container(long bytes)
{
    g_autofree char *launcher =
        g_strdup_printf("unshare --map-root-user --mount sh -c 'mount -t tmpfs none /sys/fs/cgroup "
                        "&& echo %ld >/sys/fs/cgroup/memory.max && exec \"$@\"' sh",
                        bytes);
    launch_release_through(launcher);
}

static long status_bytes(const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", server.child.pid);
    g_autofree char *status = file_contents(path, NULL);
    const char *line = strstr(status, name);
    require(line, "the daemon has ended");
    return strtol(line + strlen(name), NULL, 10) * 1024;
}

long daemon_resident_bytes(void)
{
    return status_bytes("VmRSS:");
}

long daemon_anonymous_bytes(void)
{
    return status_bytes("RssAnon:");
}

long daemon_peak_bytes(void)
{
    return status_bytes("VmHWM:");
}

long daemon_descriptors(void)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd", server.child.pid);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    long count = 0;
    while (g_dir_read_name(folder))
        count++;
    return count;
}

long run_length(const char *variable, long otherwise)
{
    const char *value = getenv(variable);
    return value ? strtol(value, NULL, 10) : otherwise;
}
