#include "daemon/webhook/multi.h"

#include "protocol/limits.h"

#include <stdlib.h>
#include <sys/epoll.h>

/* libcurl's cache of names has no bound, and it walks all of that after each call. So the cache is
 * cleared after this many new connections. */
enum { DNS_CACHE_NAMES_MAX = 256 };

struct multi {
    CURLM *curl;
    struct poller *poller;
    struct transfer_list *finished;
    struct list busy, spare; /* easy handles */
    long busy_count, spare_count, idle_max;
    long dialled_count; /* since the cache of names was cleared */
    int64_t deadline_us;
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
    curl_multi_cleanup(multi->curl);
    free(multi);
}

void multi_limit_idle(struct multi *multi, long count_max)
{
    multi->idle_max = count_max;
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
        transfer_list_push(multi->finished, transfer);
    }
    curl_multi_remove_handle(multi->curl, easy->curl);
    easy->transfer = NULL;
    multi->busy_count--;
    multi->dialled_count += easy->progress.has_dialled || !easy->progress.has_started;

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

void multi_add(struct multi *multi, struct transfer *transfer)
{
    struct list *spare = list_first(&multi->spare);
    struct easy *easy = spare ? OWNER(spare, struct easy, in_multi) : easy_create(multi->poller);
    if (!easy) {
        transfer_fail(transfer, "Out of memory");
        transfer_list_push(multi->finished, transfer);
        return;
    }
    multi->spare_count -= spare != NULL;
    multi->busy_count++;
    list_append(&multi->busy, &easy->in_multi);
    bool clears_dns_cache = multi->dialled_count >= DNS_CACHE_NAMES_MAX;
    if (clears_dns_cache)
        multi->dialled_count = 0;
    if (!easy_prepare(easy, transfer, clears_dns_cache) ||
        curl_multi_add_handle(multi->curl, easy->curl) != CURLM_OK)
        finish(multi, easy, CURLE_FAILED_INIT);
}

static void act(struct multi *multi, curl_socket_t fd, int readiness)
{
    /* libcurl counts busy connections too, and closes one as each call ends over the limit. */
    curl_multi_setopt(multi->curl, CURLMOPT_MAXCONNECTS,
                      multi->idle_max + MAX(multi->busy_count, 1) - 1);
    int count = 0;
    curl_multi_socket_action(multi->curl, fd, readiness, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(multi->curl, &count));) {
        char *easy = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &easy);
        finish(multi, (struct easy *)easy, message->data.result);
    }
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
    if (multi->deadline_us == INT64_MAX)
        return -1;
    return (int)CLAMP((multi->deadline_us - now_us + US_PER_MS - 1) / US_PER_MS, 0, INT_MAX);
}
