#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Start a program in a process group of its own, with its output added to `log_path`. It dies
 * with the benchmark. Returns its pid, or 0 with `error` set. */
GPid process_start(const char *const *arguments, const char *log_path, GError **error);

/* Kill the group, and wait for its leader. */
void process_kill(GPid pid);

/* Does not reap it, so the pid stays safe to kill. `succeeded` may be NULL. */
bool process_ended(GPid pid, bool *succeeded);

/* 0 if it cannot be read. */
int64_t process_resident_bytes(GPid pid);

/* Each since its start, or -1 if it cannot be read. */
int64_t process_cpu_us(GPid pid);
int64_t process_disk_read_bytes(GPid pid);

/* The first line that a program prints, such as its version. The caller frees it. */
char *process_first_line(const char *const *arguments);

/* A loopback port that was free just now, or 0. */
int free_port(void);

void remove_folder(const char *path);
void sync_folder(const char *path);

/* Take its files, and no others, out of the page cache. */
void evict_folder(const char *path);
