#include "daemon/folder/workers.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

/* Each kind of work has its own threads, so that none waits behind another. */
enum crew_name { CREW_WRITE, CREW_CHORES, CREW_READ, CREW_COUNT };
enum { CREW_THREADS_MAX = 4, STACK_BYTES = 256 * 1024, APART_WRITE_BYTES_MAX = 24 * 1024 };
static const size_t crew_sizes[CREW_COUNT] = {1, 1, CREW_THREADS_MAX};

struct crew {
    struct workers *workers;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct storage_task *first, *last;
    bool stopping;
    pthread_t threads[CREW_THREADS_MAX];
    size_t thread_count;
};

struct workers {
    workers_perform *perform;
    void *context;
    int fd;
    int avoided_core; /* by the writer; -1 for none */
    _Atomic(struct storage_task *) finished;
    struct crew crews[CREW_COUNT];
};

static int64_t uptime_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * US_PER_S + now.tv_nsec / 1000;
}

static struct storage_task *next_task(struct crew *crew)
{
    pthread_mutex_lock(&crew->lock);
    while (!crew->first && !crew->stopping)
        pthread_cond_wait(&crew->changed, &crew->lock);
    struct storage_task *task = crew->stopping ? NULL : crew->first;
    if (task)
        crew->first = task->next;
    pthread_mutex_unlock(&crew->lock);
    return task;
}

void workers_lend_hand(struct workers *workers, struct storage_task *task)
{
    int64_t started = uptime_us();
    workers->perform(workers->context, task);
    task->took_us = uptime_us() - started;

    struct storage_task *others = atomic_load(&workers->finished);
    do
        task->next = others;
    while (!atomic_compare_exchange_weak(&workers->finished, &others, task));
}

static void *work(void *argument)
{
    struct crew *crew = argument;
    for (struct storage_task *task; (task = next_task(crew));) {
        workers_lend_hand(crew->workers, task);
        eventfd_write(crew->workers->fd, 1);
    }
    return NULL;
}

static int start_threads(struct workers *workers)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int error = 0;
    for (int name = 0; name < CREW_COUNT; name++) {
        struct crew *crew = &workers->crews[name];
        while (!error && crew->thread_count < crew_sizes[name]) {
            error = pthread_create(&crew->threads[crew->thread_count], &attributes, work, crew);
            crew->thread_count += !error;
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
    workers->avoided_core = -1;
    for (int name = 0; name < CREW_COUNT; name++)
        workers->crews[name] = (struct crew){.workers = workers,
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
    for (int name = 0; name < CREW_COUNT; name++) {
        struct crew *crew = &workers->crews[name];
        pthread_mutex_lock(&crew->lock);
        crew->stopping = true;
        pthread_mutex_unlock(&crew->lock);
        pthread_cond_broadcast(&crew->changed);
        for (size_t at = 0; at < crew->thread_count; at++)
            pthread_join(crew->threads[at], NULL);
    }
    if (workers->fd >= 0)
        close(workers->fd);
    free(workers);
}

/* On a busy machine the kernel tends to wake a thread on its waker's core, though another is idle.
 * A stream of small syncs would then keep the loop from its timers. Large ones are fewer, and go
 * faster where the kernel is free to choose. */
static void place_writer(struct workers *workers, const struct storage_task *task)
{
    int core = task->size <= APART_WRITE_BYTES_MAX ? sched_getcpu() : -1;
    cpu_set_t allowed;
    if (core == workers->avoided_core || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    workers->avoided_core = core;
    if (core >= 0 && CPU_COUNT(&allowed) > 1)
        CPU_CLR((size_t)core, &allowed);
    pthread_setaffinity_np(workers->crews[CREW_WRITE].threads[0], sizeof allowed, &allowed);
}

void workers_start(struct workers *workers, struct storage_task *task)
{
    static const enum crew_name crew_for[] = {
        [TASK_WRITE] = CREW_WRITE,         [TASK_PREPARE] = CREW_CHORES,
        [TASK_REMOVE] = CREW_CHORES,       [TASK_READ] = CREW_READ,
        [TASK_SCAN] = CREW_READ,           [TASK_WARM] = CREW_READ,
        [TASK_REMOVE_SPARE] = CREW_CHORES,
    };
    struct crew *crew = &workers->crews[crew_for[task->kind]];
    if (task->kind == TASK_WRITE)
        place_writer(workers, task);
    task->next = NULL;
    pthread_mutex_lock(&crew->lock);
    if (crew->first)
        crew->last->next = task;
    else
        crew->first = task;
    crew->last = task;
    pthread_mutex_unlock(&crew->lock);
    pthread_cond_signal(&crew->changed);
}

struct storage_task *workers_finished(struct workers *workers)
{
    return atomic_load(&workers->finished) ? atomic_exchange(&workers->finished, NULL) : NULL;
}

int workers_fd(const struct workers *workers)
{
    return workers->fd;
}
