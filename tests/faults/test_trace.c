/* The system calls of every thread, in order: no reply, frame or webhook names a job before a sync
 * of the file that the job was written to has both begun after that write, and ended well. */
#include "tests/faults/traffic.h"
#include "tests/support/scratch.h"

#include <signal.h>
#include <stdlib.h>

enum { STEPS = 100, COMMANDS_PER_STEP = 4, TASKS_MAX = STEPS * COMMANDS_PER_STEP };

static struct {
    enum { UNWRITTEN, WRITING, WRITTEN, SYNCING, DURABLE } stage;
    long fd, thread;
} tasks[TASKS_MAX];
static long sightings;

/* Each task that the call's bytes name. */
static void note_tasks(long thread, long fd, const char *call, bool is_stored)
{
    for (const char *at = call; (at = strstr(at, TASK_PREFIX));) {
        at += strlen(TASK_PREFIX);
        if (strspn(at, "0123456789") < TASK_DIGITS)
            continue;
        g_autofree char *digits = g_strndup(at, TASK_DIGITS);
        long number = strtol(digits, NULL, 10);
        require(number < TASKS_MAX, "there is no task %ld", number);
        if (!is_stored) {
            require(tasks[number].stage == DURABLE, "task %ld left before its sync: %.300s", number,
                    call);
            sightings++;
        } else if (tasks[number].stage == UNWRITTEN) {
            tasks[number].stage = WRITING;
            tasks[number].fd = fd;
            tasks[number].thread = thread;
        }
    }
}

static void note_start(long thread, const char *call)
{
    long fd = strtol(strchr(call, '(') + 1, NULL, 10);
    if (!g_str_has_prefix(call, "fdatasync(") && !g_str_has_prefix(call, "fsync(")) {
        note_tasks(thread, fd, call, g_str_has_prefix(call, "pwrite"));
        return;
    }
    for (long number = 0; number < TASKS_MAX; number++)
        if (tasks[number].stage == WRITTEN && tasks[number].fd == fd) {
            tasks[number].stage = SYNCING;
            tasks[number].thread = thread;
        }
}

/* The call that this thread was in has ended. */
static void note_end(long thread, const char *result)
{
    for (long number = 0; number < TASKS_MAX; number++)
        if (tasks[number].thread == thread && !g_str_has_prefix(result, "= -1") &&
            (tasks[number].stage == WRITING || tasks[number].stage == SYNCING))
            tasks[number].stage++;
}

static void read_trace(const char *path)
{
    g_autofree char *trace = file_contents(path, NULL);
    for (char *rest = trace, *line; (line = strsep(&rest, "\n"));) {
        char *call;
        long thread = strtol(line, &call, 10);
        call += strspn(call, " ");
        if (g_ascii_isalpha(*call))
            note_start(thread, call);
        if (!g_str_has_suffix(call, "...>") && strchr(call, '='))
            note_end(thread, strrchr(call, '='));
    }
}

START_TEST(nothing_leaves_before_its_sync)
{
    traffic_begin(NULL);
    const char *path = scratch_path(scratch_folder(), "trace");
    g_autofree char *pid = g_strdup_printf("%d", server.child.pid);
    struct child strace =
        child_start(STRINGS("strace", "-f", "-p", pid, "-o", path, "-s", "100000", "--signal=none",
                            "--trace=/^(pwrite|write|send|fsync|fdatasync)",
                            "--inject=fsync,fdatasync:delay_enter=3ms"),
                    NULL);
    g_free(child_await(&strace, strace.err_path, "*attached*"));
    for (int step = 0; step < STEPS; step++)
        traffic_step(COMMANDS_PER_STEP, 3 * US_PER_MS);
    g_free(child_await(&strace, path, "*delayq-id: " TASK_PREFIX "*"));
    struct outcome outcome = child_finish(&strace, SIGTERM);
    outcome_deinit(&outcome);
    traffic_end();

    read_trace(path);
    ck_assert_int_gt(sightings, STEPS / 10);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, nothing_leaves_before_its_sync);
}
