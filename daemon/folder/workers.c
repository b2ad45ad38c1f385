#include "daemon/folder/workers.h"

#include <errno.h>
#include <glib.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Each kind of work has its own threads, so that none waits behind another. */
enum group_name { GROUP_WRITE, GROUP_MAINTENANCE, GROUP_READ, GROUP_CALL, GROUP_COUNT };
enum { GROUP_THREADS_MAX = 4, STACK_BYTES = 256 * 1024 };
static const size_t group_sizes[GROUP_COUNT] = {1, 1, GROUP_THREADS_MAX, 1};

struct thread_group {
    struct workers *workers;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct storage_task *first, *last;
    bool stopping;
    pthread_t threads[GROUP_THREADS_MAX];
    size_t thread_count;
};

struct workers {
    workers_perform *perform;
    void *context;
    int fd;
    finished_tasks finished;
    struct thread_group groups[GROUP_COUNT];
};

static struct storage_task *next_task(struct thread_group *group)
{
    pthread_mutex_lock(&group->lock);
    while (!group->first && !group->stopping)
        pthread_cond_wait(&group->changed, &group->lock);
    struct storage_task *task = group->stopping ? NULL : group->first;
    if (task)
        group->first = task->next;
    pthread_mutex_unlock(&group->lock);
    return task;
}

void workers_perform_here(struct workers *workers, struct storage_task *task)
{
    int64_t started = g_get_monotonic_time();
    workers->perform(workers->context, task);
    task->took_us = g_get_monotonic_time() - started;

    finished_tasks_add(&workers->finished, task);
}

static void *work(void *argument)
{
    struct thread_group *group = argument;
    for (struct storage_task *task; (task = next_task(group));) {
        workers_perform_here(group->workers, task);
        eventfd_write(group->workers->fd, 1);
    }
    return NULL;
}

static int start_threads(struct workers *workers)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int error = 0;
    for (int name = 0; name < GROUP_COUNT; name++) {
        struct thread_group *group = &workers->groups[name];
        while (!error && group->thread_count < group_sizes[name]) {
            error = pthread_create(&group->threads[group->thread_count], &attributes, work, group);
            group->thread_count += !error;
        }
    }
    pthread_attr_destroy(&attributes);
    return error;
}

struct workers *workers_create(workers_perform *perform, void *context)
{
    struct workers *workers = calloc(1, sizeof *workers);
    if (!workers)
        return NULL;
    workers->perform = perform;
    workers->context = context;
    for (int name = 0; name < GROUP_COUNT; name++)
        workers->groups[name] = (struct thread_group){.workers = workers,
                                                      .lock = PTHREAD_MUTEX_INITIALIZER,
                                                      .changed = PTHREAD_COND_INITIALIZER};
    workers->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int error = workers->fd < 0 ? errno : start_threads(workers);
    if (!error)
        return workers;
    workers_destroy(workers);
    errno = error;
    return NULL;
}

void workers_destroy(struct workers *workers)
{
    for (int name = 0; name < GROUP_COUNT; name++) {
        struct thread_group *group = &workers->groups[name];
        pthread_mutex_lock(&group->lock);
        group->stopping = true;
        pthread_mutex_unlock(&group->lock);
        pthread_cond_broadcast(&group->changed);
        for (size_t at = 0; at < group->thread_count; at++)
            pthread_join(group->threads[at], NULL);
    }
    if (workers->fd >= 0)
        close(workers->fd);
    free(workers);
}

void workers_start(struct workers *workers, struct storage_task *task)
{
    static const enum group_name group_for[] = {
        [TASK_WRITE] = GROUP_WRITE,
        [TASK_PREPARE] = GROUP_MAINTENANCE,
        [TASK_REMOVE] = GROUP_MAINTENANCE,
        [TASK_READ] = GROUP_READ,
        [TASK_SCAN] = GROUP_READ,
        [TASK_READAHEAD] = GROUP_READ,
        [TASK_CALL] = GROUP_CALL,
        [TASK_REMOVE_SPARE] = GROUP_MAINTENANCE,
        [TASK_SUMMARIZE] = GROUP_MAINTENANCE,
    };
    struct thread_group *group = &workers->groups[group_for[task->kind]];
    task->next = NULL;
    pthread_mutex_lock(&group->lock);
    if (group->first)
        group->last->next = task;
    else
        group->first = task;
    group->last = task;
    pthread_mutex_unlock(&group->lock);
    pthread_cond_signal(&group->changed);
}

struct storage_task *workers_finished(struct workers *workers)
{
    return finished_tasks_take(&workers->finished);
}

int workers_fd(const struct workers *workers)
{
    return workers->fd;
}
