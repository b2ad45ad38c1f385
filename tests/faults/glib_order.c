/* GLib's queues are built on futexes, which ThreadSanitizer cannot see. Linked with --wrap, these
 * tell it that what a thread did before it handed an item over happened before it was taken. */
#include <glib.h>
#include <sanitizer/tsan_interface.h>

__typeof__(g_thread_pool_new) __real_g_thread_pool_new, __wrap_g_thread_pool_new;
__typeof__(g_thread_pool_push) __real_g_thread_pool_push, __wrap_g_thread_pool_push;
__typeof__(g_async_queue_push) __real_g_async_queue_push, __wrap_g_async_queue_push;
__typeof__(g_async_queue_pop) __real_g_async_queue_pop, __wrap_g_async_queue_pop;
__typeof__(g_thread_pool_free) __real_g_thread_pool_free, __wrap_g_thread_pool_free;

static char pool_work_done;

static void run_item(void *item, void *work)
{
    __tsan_acquire(item);
    ((GFunc)work)(item, NULL);
    __tsan_release(&pool_work_done);
}

GThreadPool *__wrap_g_thread_pool_new(GFunc work, void *context, int threads, gboolean exclusive,
                                      GError **error)
{
    g_assert(!context);
    return __real_g_thread_pool_new(run_item, (void *)work, threads, exclusive, error);
}

gboolean __wrap_g_thread_pool_push(GThreadPool *pool, void *item, GError **error)
{
    __tsan_release(item);
    return __real_g_thread_pool_push(pool, item, error);
}

void __wrap_g_thread_pool_free(GThreadPool *pool, gboolean immediate, gboolean wait)
{
    __real_g_thread_pool_free(pool, immediate, wait);
    __tsan_acquire(&pool_work_done);
}

void __wrap_g_async_queue_push(GAsyncQueue *queue, void *item)
{
    __tsan_release(item);
    __real_g_async_queue_push(queue, item);
}

void *__wrap_g_async_queue_pop(GAsyncQueue *queue)
{
    void *item = __real_g_async_queue_pop(queue);
    __tsan_acquire(item);
    return item;
}
