#include "bench/harness/process.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { OPEN_FOLDERS_MAX = 16 };

static void detach(void *log_path)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close(STDOUT_FILENO);
    if (open(log_path, O_WRONLY | O_CREAT | O_APPEND, 0600) != STDOUT_FILENO ||
        dup2(STDOUT_FILENO, STDERR_FILENO) < 0)
        _exit(EXIT_FAILURE);
}

GPid process_start(const char *const *arguments, const char *log_path, GError **error)
{
    GPid pid = 0;
    g_spawn_async(NULL, (char **)arguments, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
                  detach, (void *)log_path, &pid, error);
    return pid;
}

void process_kill(GPid pid)
{
    if (pid <= 0)
        return;
    kill(-pid, SIGKILL);
    waitpid(pid, NULL, 0);
}

bool process_ended(GPid pid, bool *succeeded)
{
    siginfo_t end = {0};
    waitid(P_PID, (id_t)pid, &end, WEXITED | WNOHANG | WNOWAIT);
    if (succeeded)
        *succeeded = end.si_code == CLD_EXITED && end.si_status == 0;
    return end.si_pid != 0;
}

static int64_t read_field(GPid pid, const char *file, const char *label)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, file), *text = NULL;
    const char *line = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, label) : NULL;
    return line ? g_ascii_strtoll(line + strlen(label), NULL, 10) : -1;
}

int64_t process_resident_bytes(GPid pid)
{
    int64_t kibibytes = read_field(pid, "smaps_rollup", "Rss:");
    return MAX(kibibytes, 0) * 1024;
}

int64_t process_disk_read_bytes(GPid pid)
{
    return read_field(pid, "io", "read_bytes:");
}

int64_t process_cpu_us(GPid pid)
{
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return -1;
    return used.tv_sec * G_USEC_PER_SEC + used.tv_nsec / 1000;
}

char *process_first_line(const char *const *arguments)
{
    g_autofree char *out = NULL, *err = NULL;
    if (!g_spawn_sync(NULL, (char **)arguments, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &out, &err,
                      NULL, NULL))
        return g_strdup("version unknown");
    const char *said = *out ? out : err;
    return g_strndup(said, strcspn(said, "\n"));
}

int free_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int probe = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(probe, (struct sockaddr *)&address, size) == 0)
        getsockname(probe, (struct sockaddr *)&address, &size);
    close(probe);
    return ntohs(address.sin_port);
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int type, G_GNUC_UNUSED struct FTW *place)
{
    remove(path);
    return 0;
}

void remove_folder(const char *path)
{
    nftw(path, remove_entry, OPEN_FOLDERS_MAX, FTW_DEPTH | FTW_PHYS);
}

static int settle(const char *path, int advice)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        fsync(file);
        posix_fadvise(file, 0, 0, advice);
        close(file);
    }
    return 0;
}

static int sync_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                      G_GNUC_UNUSED int type, G_GNUC_UNUSED struct FTW *place)
{
    return settle(path, POSIX_FADV_NORMAL);
}

static int evict_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                       G_GNUC_UNUSED int type, G_GNUC_UNUSED struct FTW *place)
{
    return settle(path, POSIX_FADV_DONTNEED);
}

void sync_folder(const char *path)
{
    nftw(path, sync_entry, OPEN_FOLDERS_MAX, FTW_DEPTH | FTW_PHYS);
}

void evict_folder(const char *path)
{
    nftw(path, evict_entry, OPEN_FOLDERS_MAX, FTW_DEPTH | FTW_PHYS);
}
