#include "client/cli/context/signals.h"
#include "client/cli/output/human.h"
#include "client/cli/worker/consumer.h"
#include "client/cli/worker/spawner.h"
#include "client/cli/worker/worker.h"
#include "client/lib/system.h"
#include "protocol/names.h"

#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

enum {
    TAIL_BYTES = REASON_BYTES_MAX - 64, /* the rest is for how the command ended */
    PIPE_BYTES = 64 * 1024,
    KILL_AFTER_US = 5 * US_PER_S,
};

struct task {
    const struct delayq_job *job; /* NULL when the slot is free */
    pid_t pid;
    int errors; /* its stderr, or -1 */
    struct buffer tail;
    int64_t signal_at_us; /* for --job-timeout, or 0 */
    bool has_timed_out;
};

struct worker {
    struct consumer consumer;
    struct spawner spawner;
    struct task *tasks;
    size_t slots, running;
    int stop_requests;
};

static void close_errors(struct task *task)
{
    if (task->errors >= 0)
        close(task->errors);
    task->errors = -1;
}

/* Pass the command's stderr on, and keep its end. */
static void read_errors(struct worker *worker, struct task *task)
{
    char bytes[PIPE_BYTES];
    ssize_t size = task->errors < 0 ? 0 : read(task->errors, bytes, sizeof bytes);
    if (size == 0)
        close_errors(task);
    if (size <= 0)
        return;
    buffer_add(&worker->consumer.notices.waiting, (struct text){bytes, (size_t)size});
    buffer_add(&task->tail, (struct text){bytes, (size_t)size});
    if (buffer_size(&task->tail) > TAIL_BYTES)
        buffer_take(&task->tail, buffer_size(&task->tail) - TAIL_BYTES);
}

static bool continues_a_character(char byte)
{
    return (byte & 0xC0) == 0x80;
}

/* The end of stderr as one printable line. */
static void add_tail(struct buffer *reason, struct buffer *tail)
{
    for (size_t i = tail->start; i < tail->end; i++)
        if (isspace((unsigned char)tail->memory[i]))
            tail->memory[i] = ' ';
    struct buffer escaped = {0};
    buffer_add_printable(&escaped, contents_of(tail));
    struct text line = contents_of(&escaped);
    while (line.size && line.data[line.size - 1] == ' ')
        line.size--;
    while (line.size &&
           (line.size > TAIL_BYTES || *line.data == ' ' || continues_a_character(*line.data)))
        line = (struct text){line.data + 1, line.size - 1};
    buffer_add(reason, line.size ? TEXT(": ") : TEXT(""));
    buffer_add(reason, line);
    buffer_deinit(&escaped);
}

static void answer_failure(struct worker *worker, struct task *task, int status)
{
    struct buffer reason = {0};
    bool gives_up =
        !task->has_timed_out && WIFEXITED(status) &&
        WEXITSTATUS(status) == worker->consumer.invocation->numbers[FLAG_GIVE_UP_STATUS];
    if (task->has_timed_out)
        buffer_add(&reason, TEXT("timed out"));
    else if (WIFEXITED(status))
        buffer_printf(&reason, "exit status %d", WEXITSTATUS(status));
    else
        buffer_printf(&reason, "signal %d, %s", WTERMSIG(status), strsignal(WTERMSIG(status)));
    add_notice(&worker->consumer.notices.waiting, "%s in %s failed on attempt %u: %s",
               task->job->id, task->job->queue, task->job->attempt, string_of(&reason));
    add_tail(&reason, &task->tail);
    consumer_answer(&worker->consumer, task->job,
                    (struct delayq_answer){.verdict = DELAYQ_NACK,
                                           .when = gives_up ? "dead" : NULL,
                                           .reason = string_of(&reason)});
    buffer_deinit(&reason);
}

static void finish_task(struct worker *worker, struct task *task, int status)
{
    read_errors(worker, task);
    close_errors(task);
    bool cut_short = worker->stop_requests > 1;
    const char *snooze = worker->consumer.invocation->flags[FLAG_SNOOZE];
    if (snooze && !task->has_timed_out && WIFEXITED(status) && WEXITSTATUS(status) == EX_TEMPFAIL)
        consumer_answer(&worker->consumer, task->job,
                        (struct delayq_answer){.verdict = DELAYQ_RELEASE, .when = snooze});
    else if (!task->has_timed_out && (status == 0 || cut_short))
        consumer_answer(&worker->consumer, task->job,
                        (struct delayq_answer){.verdict = status ? DELAYQ_RELEASE : DELAYQ_ACK});
    else
        answer_failure(worker, task, status);
    buffer_deinit(&task->tail);
    task->job = NULL;
    worker->running--;
}

static void reap(struct worker *worker)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
        for (size_t i = 0; i < worker->slots; i++)
            if (worker->tasks[i].job && worker->tasks[i].pid == pid)
                finish_task(worker, &worker->tasks[i], status);
}

/* The first request lets running jobs finish, the second asks them to end, the third ends them. */
static void on_stop_request(struct worker *worker)
{
    consumer_stop(&worker->consumer, EXIT_DONE);
    if (++worker->stop_requests == 1 && worker->running)
        add_notice(&worker->consumer.notices.waiting,
                   "finishing %s; signal again to cut that short",
                   human_amount((int64_t)worker->running, "running job").string);
    for (size_t i = 0; worker->stop_requests > 1 && i < worker->slots; i++)
        if (worker->tasks[i].job)
            kill(-worker->tasks[i].pid, worker->stop_requests == 2 ? SIGTERM : SIGKILL);
}

static bool stderr_keeps_up(const struct worker *worker)
{
    return buffer_size(&worker->consumer.notices.waiting) < NOTICES_BYTES_MAX;
}

static void start_tasks(struct worker *worker)
{
    struct consumer *consumer = &worker->consumer;
    for (size_t i = 0; i < worker->slots && stderr_keeps_up(worker); i++) {
        struct task *task = &worker->tasks[i];
        if (task->job)
            continue;
        const struct delayq_job *job = delayq_take(consumer->invocation->client);
        if (!job)
            return;
        int error = spawner_start(&worker->spawner, job, &task->pid, &task->errors);
        if (error) {
            add_notice(&consumer->notices.waiting, "cannot run %s: %s%s", worker->spawner.path,
                       strerror(error), error == ENOEXEC ? ". A script needs a #! line" : "");
            consumer_stop(consumer, EXIT_FAILED);
            consumer_answer(consumer, job, (struct delayq_answer){.verdict = DELAYQ_RELEASE});
            return;
        }
        int64_t timeout_us = consumer->invocation->numbers[FLAG_JOB_TIMEOUT];
        task->signal_at_us = timeout_us ? monotonic_us() + timeout_us : 0;
        task->has_timed_out = false;
        task->job = job;
        worker->running++;
    }
}

/* Returns how long it is until the next signal is due, or -1. */
static int64_t signal_overdue_tasks(struct worker *worker)
{
    int64_t now_us = monotonic_us(), wait_us = -1;
    for (struct task *task = worker->tasks; task < worker->tasks + worker->slots; task++) {
        if (!task->job || !task->signal_at_us)
            continue;
        if (task->signal_at_us <= now_us) {
            kill(-task->pid, task->has_timed_out ? SIGKILL : SIGTERM);
            task->has_timed_out = true;
            task->signal_at_us = now_us + KILL_AFTER_US;
        }
        if (wait_us < 0 || task->signal_at_us - now_us < wait_us)
            wait_us = task->signal_at_us - now_us;
    }
    return wait_us;
}

static void turn(struct worker *worker)
{
    struct pollfd watched[WATCH_OTHERS + PARALLEL_MAX], *errors = watched + WATCH_OTHERS;
    size_t slots = worker->slots;
    for (size_t i = 0; i < slots; i++) {
        bool wanted = worker->tasks[i].job && stderr_keeps_up(worker);
        errors[i] = (struct pollfd){.fd = wanted ? worker->tasks[i].errors : -1, .events = POLLIN};
    }
    consumer_turn(&worker->consumer, watched, WATCH_OTHERS + slots, signal_overdue_tasks(worker));
    for (size_t i = 0; i < slots; i++)
        if (errors[i].revents)
            read_errors(worker, &worker->tasks[i]);
    int signal_number = watched[WATCH_SIGNALS].revents ? signals_next(worker->consumer.signals) : 0;
    if (signal_number == SIGCHLD)
        reap(worker);
    else if (signal_number)
        on_stop_request(worker);
    start_tasks(worker);
}

enum exit_code run_work(struct invocation *invocation)
{
    if (invocation->words_before_dashes != 1)
        return complain(EXIT_USAGE,
                        "put -- between the queue and the command: delayq work %s -- %s",
                        invocation->words[0], invocation->words[1]);
    struct worker worker = {.slots = (size_t)invocation->numbers[FLAG_PARALLEL]};
    if (!spawner_init(&worker.spawner, invocation->words + 1, invocation->server))
        return complain(EXIT_USAGE,
                        "there is no program '%s' to run. For shell syntax: sh -c '...'",
                        invocation->words[1]);
    worker.tasks = allocate(worker.slots * sizeof *worker.tasks);
    consumer_start(&worker.consumer, invocation, (int64_t)worker.slots, SIGCHLD);
    while (!worker.consumer.stopping || worker.running)
        turn(&worker);
    free(worker.tasks);
    spawner_deinit(&worker.spawner);
    return consumer_finish(&worker.consumer);
}
