/* GLib's queues are built on futexes, which ThreadSanitizer cannot see. Linked with --wrap, these
 * tell it that what a thread did before it handed an item over happened before it was taken. */
#include <glib.h>
#include <sanitizer/tsan_interface.h>

__typeof__(g_async_queue_push) __real_g_async_queue_push, __wrap_g_async_queue_push;
__typeof__(g_async_queue_pop) __real_g_async_queue_pop, __wrap_g_async_queue_pop;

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
