#pragma once

#include "client/delayq.h"

#include <limits.h>
#include <spawn.h>

/* Starts the user's command for a job: directly, with the payload as its stdin and the job's facts
 * in variables. Each has a process group of its own, so that Ctrl-C does not cut it short. */
struct spawner {
    char path[PATH_MAX];
    char *const *arguments;
    const char *server;
    char **environment; /* the job's variables, then those inherited */
    posix_spawnattr_t attributes;
};

/* False, with nothing to undo, if there is no such program. */
bool spawner_init(struct spawner *spawner, char *const *arguments, const char *server);
void spawner_deinit(struct spawner *spawner);

/* Returns 0 or an errno. `errors` reads the command's stderr without blocking. */
int spawner_start(struct spawner *spawner, const struct delayq_job *job, pid_t *pid, int *errors);
