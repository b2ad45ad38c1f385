#pragma once

/* The daemon as it is shipped, and what the kernel says of it. Under ASan, neither its memory nor
 * its address space would mean anything. */

#include "tests/daemon/scene.h"

#define MEBIBYTE (1024L * 1024)

/* From now on this test starts the release build, behind `launcher`: the start of a shell command,
 * such as "prlimit --nofile=100", or "". */
void launch_release_through(const char *launcher);

/* As in a container with this much memory. The daemon sees the limit, but nothing enforces it, so
 * the test must look at daemon_peak_bytes. */
void launch_release_in_container(long bytes);

long daemon_resident_bytes(void);
/* That, less the pages of files, which the kernel takes back as it likes. */
long daemon_anonymous_bytes(void);
long daemon_peak_bytes(void);
long daemon_descriptors(void);

/* The length of a long run, which a variable can change. */
long run_length(const char *variable, long otherwise);
