#include "daemon/webhook/multi.h"

#include "protocol/limits.h"

#include <stdlib.h>
#include <sys/epoll.h>

/* A name lookup cannot be stopped: its thread and descriptors outlive a call that has timed out, by
 * up to this long. Past a few such lookups in that time, the outcomes are held back as long, so
 * that the limiter goes on counting the calls. */
#define LOOKUP_US_MAX (30 * US_PER_S)
enum { IDLE_CONNECTIONS_PER_STRAY_LOOKUP = 4 };

struct multi {
    CURLM *curl;
    struct poller *poller;
    struct transfer_list *finished;
    struct list busy, spare; /* easy handles */
    size_t spare_count, idle_max;
    struct connection_cache cache;
    int64_t deadline_us;
    size_t stray_lookups; /* since LOOKUP_US_MAX before `strays_end_us` */
    int64_t strays_end_us;
    struct transfer_list held;
};

static int watch_socket(CURL *curl, curl_socket_t fd, int what, void *context, void *unused)
{
    (void)curl;
    (void)unused;
    struct multi *multi = context;
    uint32_t events = (what & CURL_POLL_IN ? EPOLLIN : 0U) | (what & CURL_POLL_OUT ? EPOLLOUT : 0U);
    /* On failure this one call times out. Telling libcurl would end all the others too. */
    poller_watch(multi->poller, fd, events, multi);
    return 0;
}

static int set_timer(CURLM *curl, long timeout_ms, void *context)
{
    (void)curl;
    struct multi *multi = context;
    if (timeout_ms <= 0)
        multi->deadline_us = timeout_ms < 0 ? INT64_MAX : 0;
    else
        multi->deadline_us = g_get_monotonic_time() + timeout_ms * US_PER_MS;
    return 0;
}

struct multi *multi_create(struct poller *poller, struct transfer_list *finished)
{
    struct multi *multi = malloc(sizeof *multi);
    if (!multi)
        return NULL;
    CURLM *curl = curl_multi_init();
    *multi = (struct multi){
        .curl = curl, .poller = poller, .finished = finished, .deadline_us = INT64_MAX};
    connection_cache_init(&multi->cache);
    if (curl && !curl_multi_setopt(curl, CURLMOPT_SOCKETFUNCTION, watch_socket) &&
        !curl_multi_setopt(curl, CURLMOPT_SOCKETDATA, multi) &&
        !curl_multi_setopt(curl, CURLMOPT_TIMERFUNCTION, set_timer) &&
        !curl_multi_setopt(curl, CURLMOPT_TIMERDATA, multi) &&
#if LIBCURL_VERSION_NUM >= 0x081400
        /* Lookups now share a few threads, which names that hang would all take. The limiter
         * bounds the calls, and so the threads. */
        !curl_multi_setopt(curl, CURLMOPT_RESOLVE_THREADS_MAX, (long)INT_MAX) &&
        !curl_multi_setopt(curl, CURLMOPT_QUICK_EXIT, 1L) &&
#endif
        /* One call at a time on a connection, in HTTP/2 too. When streams share one, libcurl
         * 7.88 fails some that were answered, and leaves others to time out. */
        !curl_multi_setopt(curl, CURLMOPT_PIPELINING, CURLPIPE_NOTHING))
        return multi;
    multi_destroy(multi);
    return NULL;
}

void multi_destroy(struct multi *multi)
{
    if (!multi)
        return;
    list_splice(&multi->busy, &multi->spare);
    for (struct list *node; (node = list_first(&multi->busy));) {
        struct easy *easy = OWNER(node, struct easy, in_multi);
        curl_multi_remove_handle(multi->curl, easy->curl);
        easy_destroy(easy);
    }
    transfer_list_deinit(&multi->held);
    connection_cache_deinit(&multi->cache);
    curl_multi_cleanup(multi->curl);
    free(multi);
}

void multi_limit_idle(struct multi *multi, size_t count_max)
{
    multi->idle_max = count_max;
}

static void report(struct multi *multi, struct transfer *transfer, bool leaves_lookup)
{
    if (leaves_lookup) {
        int64_t now_us = g_get_monotonic_time();
        if (now_us >= multi->strays_end_us) {
            multi->strays_end_us = now_us + LOOKUP_US_MAX;
            multi->stray_lookups = 0;
        }
        if (++multi->stray_lookups * IDLE_CONNECTIONS_PER_STRAY_LOOKUP > multi->idle_max)
            transfer->held_until_us = now_us + LOOKUP_US_MAX;
    }
    transfer_list_push(transfer->held_until_us ? &multi->held : multi->finished, transfer);
}

static void finish(struct multi *multi, struct easy *easy, CURLcode result)
{
    struct transfer *transfer = easy->transfer;
    bool resends = !transfer->is_resent && easy_found_stale_connection(easy, result);
    if (resends) {
        curl_off_t spent_us = 0;
        curl_easy_getinfo(easy->curl, CURLINFO_TOTAL_TIME_T, &spent_us);
        transfer->spent_ms = (long)(spent_us / US_PER_MS);
        transfer->is_resent = true;
    } else {
        easy_judge(easy, result);
        report(multi, transfer,
               result == CURLE_OPERATION_TIMEDOUT && !easy->progress.has_dialled &&
                   !easy->progress.has_started);
    }
    curl_multi_remove_handle(multi->curl, easy->curl);
    easy->transfer = NULL;
    curl_easy_setopt(easy->curl, CURLOPT_SHARE, NULL);
    connection_cache_release(&multi->cache, easy->cached);

    /* Before 8.17, a handle carries its count of repeats over, and fails a later call for it. */
    if (resends || easy->progress.was_repeated || multi->spare_count >= multi->idle_max) {
        easy_destroy(easy);
    } else {
        list_prepend(&multi->spare, &easy->in_multi);
        multi->spare_count++;
    }
    if (resends)
        multi_add(multi, transfer);
}

static bool has_too_many_idle(const struct multi *multi)
{
    return multi->poller->idle_count > multi->idle_max;
}

void multi_add(struct multi *multi, struct transfer *transfer)
{
    struct list *spare = list_first(&multi->spare);
    struct easy *easy = spare ? OWNER(spare, struct easy, in_multi) : easy_create(multi->poller);
    struct cache_entry *cached = easy ? connection_cache_acquire(&multi->cache, transfer) : NULL;
    multi->spare_count -= spare != NULL;
    if (!cached) {
        if (easy)
            easy_destroy(easy);
        transfer_fail(transfer, "Out of memory");
        transfer_list_push(multi->finished, transfer);
        return;
    }
    list_append(&multi->busy, &easy->in_multi);
    if (!easy_prepare(easy, transfer, cached) ||
        curl_multi_add_handle(multi->curl, easy->curl) != CURLM_OK)
        finish(multi, easy, CURLE_FAILED_INIT);
}

static void act(struct multi *multi, curl_socket_t fd, int readiness)
{
    /* An endpoint with a call under way cannot be evicted. If such ones hold too many idle
     * connections, each call that ends closes one of its endpoint's. */
    curl_multi_setopt(multi->curl, CURLMOPT_MAXCONNECTS,
                      has_too_many_idle(multi) ? 1L : (long)INT_MAX);
    int count = 0;
    curl_multi_socket_action(multi->curl, fd, readiness, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(multi->curl, &count));) {
        char *easy = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &easy);
        finish(multi, (struct easy *)easy, message->data.result);
    }
    while (connection_cache_evict(&multi->cache, has_too_many_idle(multi) ||
                                                     multi->cache.unused_count > multi->idle_max))
        continue;
}

void multi_socket_ready(struct multi *multi, int fd, uint32_t events)
{
    /* A broken socket is read, not reported: an answer may have come before the reset. */
    act(multi, fd,
        (events & (EPOLLIN | EPOLLERR | EPOLLHUP) ? CURL_CSELECT_IN : 0) |
            (events & EPOLLOUT ? CURL_CSELECT_OUT : 0));
}

int multi_advance(struct multi *multi)
{
    int64_t now_us = g_get_monotonic_time();
    if (multi->deadline_us <= now_us) {
        multi->deadline_us = INT64_MAX;
        act(multi, CURL_SOCKET_TIMEOUT, 0);
    }
    while (multi->held.first && multi->held.first->held_until_us <= now_us)
        transfer_list_push(multi->finished, transfer_list_pop(&multi->held));

    int64_t next_us =
        MIN(multi->deadline_us, multi->held.first ? multi->held.first->held_until_us : INT64_MAX);
    if (next_us == INT64_MAX)
        return -1;
    return (int)CLAMP((next_us - now_us + US_PER_MS - 1) / US_PER_MS, 0, INT_MAX);
}
