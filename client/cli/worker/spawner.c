#include "client/cli/worker/spawner.h"

#include "client/cli/output/human.h"
#include "client/cli/output/output.h"
#include "protocol/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { VARIABLE_COUNT = 10, VARIABLE_BYTES_MAX = 8 * 1024 };

static const char *const variable_names[VARIABLE_COUNT] = {
    "DELAYQ_QUEUE=",  "DELAYQ_ID=",           "DELAYQ_DUE=",    "DELAYQ_DUE_MS=", "DELAYQ_ATTEMPT=",
    "DELAYQ_SERVER=", "DELAYQ_MAX_ATTEMPTS=", "DELAYQ_FIRING=", "DELAYQ_GROUP=",  "DELAYQ_HEADERS=",
};

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

/* Done once, and before subscribing, so that a misspelt name costs no job anything. */
static bool find_program(const char *name, char path[PATH_MAX])
{
    if (strchr(name, '/'))
        return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX && is_program(path);
    const char *folders = getenv("PATH");
    for (folders = folders ? folders : "/bin:/usr/bin";; folders++) {
        int size = (int)strcspn(folders, ":");
        if (snprintf(path, PATH_MAX, "%.*s%s%s", size, folders, size ? "/" : "", name) < PATH_MAX &&
            is_program(path))
            return true;
        folders += size;
        if (!*folders)
            return false;
    }
}

static bool is_job_variable(const char *variable)
{
    for (size_t i = 0; i < VARIABLE_COUNT; i++)
        if (text_starts_with(text_of(variable), text_of(variable_names[i])))
            return true;
    return false;
}

bool spawner_init(struct spawner *spawner, char *const *arguments, const char *server)
{
    if (!find_program(arguments[0], spawner->path))
        return false;
    spawner->arguments = arguments;
    spawner->server = server;

    size_t inherited = 0;
    while (environ[inherited])
        inherited++;
    spawner->environment = allocate((VARIABLE_COUNT + inherited + 1) * sizeof(char *));
    for (size_t i = 0, count = VARIABLE_COUNT; i < inherited; i++)
        if (!is_job_variable(environ[i]))
            spawner->environment[count++] = environ[i];

    sigset_t signals;
    posix_spawnattr_init(&spawner->attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&spawner->attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(&spawner->attributes, &signals);
    posix_spawnattr_setflags(&spawner->attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                                       POSIX_SPAWN_SETPGROUP);
    return true;
}

void spawner_deinit(struct spawner *spawner)
{
    posix_spawnattr_destroy(&spawner->attributes);
    free(spawner->environment);
}

static int spawn(struct spawner *spawner, const struct delayq_job *job, int input, int errors,
                 pid_t *pid)
{
    char due_ms[24], attempt[12], max_attempts[12], firing[12],
        variables[VARIABLE_COUNT][VARIABLE_BYTES_MAX];
    snprintf(due_ms, sizeof due_ms, "%" PRId64, job->due_ms);
    snprintf(attempt, sizeof attempt, "%" PRIu32, job->attempt);
    snprintf(max_attempts, sizeof max_attempts, "%" PRIu32, job->max_attempts);
    snprintf(firing, sizeof firing, "%" PRIu32, job->firing);
    struct buffer headers = {0};
    for (size_t i = 0; i < job->header_count; i++)
        buffer_printf(&headers, "%s%s: %s", i ? "\n" : "", job->headers[i].name,
                      job->headers[i].value);
    struct phrase due = exact_instant(job->due_ms * US_PER_MS);
    const char *values[] = {job->queue,
                            job->id,
                            due.string,
                            due_ms,
                            attempt,
                            spawner->server,
                            max_attempts,
                            firing,
                            job->group ? job->group : "",
                            string_of(&headers)};
    for (size_t i = 0; i < VARIABLE_COUNT; i++) {
        snprintf(variables[i], VARIABLE_BYTES_MAX, "%s%s", variable_names[i], values[i]);
        spawner->environment[i] = variables[i];
    }
    buffer_deinit(&headers);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    if (!error)
        error = posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    if (!error)
        error = posix_spawn(pid, spawner->path, &actions, &spawner->attributes, spawner->arguments,
                            spawner->environment);
    posix_spawn_file_actions_destroy(&actions);
    memset(spawner->environment, 0, VARIABLE_COUNT * sizeof(char *));
    return error;
}

/* The payload is a file in memory, not a pipe: nothing waits on a command that does not read it,
 * and a command never takes part of it for the whole because the worker died. */
int spawner_start(struct spawner *spawner, const struct delayq_job *job, pid_t *pid, int *errors)
{
    int input = memfd_create("payload", MFD_CLOEXEC);
    if (input < 0)
        return errno;
    int ends[2], error;
    errno = ENOSPC; /* for a short write */
    if (pwrite(input, job->payload, job->payload_size, 0) != (ssize_t)job->payload_size ||
        pipe2(ends, O_CLOEXEC) != 0) {
        error = errno;
    } else {
        fcntl(ends[0], F_SETFL, O_NONBLOCK);
        error = spawn(spawner, job, input, ends[1], pid);
        close(ends[1]);
        if (error)
            close(ends[0]);
        *errors = ends[0];
    }
    close(input);
    return error;
}
