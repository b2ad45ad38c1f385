#include "daemon/webhook/lane.h"

#include "protocol/limits.h"

#include <glib.h>
#include <stdlib.h>
#include <sys/epoll.h>

struct lane {
    CURLM *multi;
    const struct target *target;
    struct poller *poller;
    struct transfer_list *finished;
    struct caller *callers, *idle_callers;
    int64_t deadline_us;
};

static int watch_socket(CURL *easy, curl_socket_t fd, int what, void *context, void *unused)
{
    (void)easy;
    (void)unused;
    struct lane *lane = context;
    uint32_t events = (what & CURL_POLL_IN ? EPOLLIN : 0U) | (what & CURL_POLL_OUT ? EPOLLOUT : 0U);
    /* On failure this one call times out. Telling libcurl would end all the others too. */
    poller_watch(lane->poller, fd, events, lane);
    return 0;
}

static int set_timer(CURLM *multi, long timeout_ms, void *context)
{
    (void)multi;
    struct lane *lane = context;
    if (timeout_ms <= 0)
        lane->deadline_us = timeout_ms < 0 ? INT64_MAX : 0;
    else
        lane->deadline_us = g_get_monotonic_time() + timeout_ms * US_PER_MS;
    return 0;
}

struct lane *lane_create(const struct target *target, long connections_max, struct poller *poller,
                         struct transfer_list *finished)
{
    struct lane *lane = malloc(sizeof *lane);
    if (!lane)
        return NULL;
    CURLM *multi = curl_multi_init();
    *lane = (struct lane){.multi = multi,
                          .target = target,
                          .poller = poller,
                          .finished = finished,
                          .deadline_us = INT64_MAX};
    if (multi && !curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, watch_socket) &&
        !curl_multi_setopt(multi, CURLMOPT_SOCKETDATA, lane) &&
        !curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, set_timer) &&
        !curl_multi_setopt(multi, CURLMOPT_TIMERDATA, lane) &&
        /* One call at a time on a connection, in HTTP/2 too. When streams share one, libcurl
         * 7.88 fails some that were answered, and leaves others to time out. */
        !curl_multi_setopt(multi, CURLMOPT_PIPELINING, CURLPIPE_NOTHING) &&
        !curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, connections_max))
        return lane;
    lane_destroy(lane);
    return NULL;
}

void lane_destroy(struct lane *lane)
{
    while (lane->callers) {
        struct caller *caller = lane->callers;
        lane->callers = caller->next;
        curl_multi_remove_handle(lane->multi, caller->easy);
        caller_destroy(caller);
    }
    curl_multi_cleanup(lane->multi);
    free(lane);
}

static struct caller *take_caller(struct lane *lane)
{
    struct caller *caller = lane->idle_callers;
    if (caller) {
        lane->idle_callers = caller->next_idle;
    } else if ((caller = caller_create(lane->target, lane->poller))) {
        caller->next = lane->callers;
        lane->callers = caller;
    }
    return caller;
}

static void finish(struct lane *lane, struct caller *caller, CURLcode result)
{
    curl_multi_remove_handle(lane->multi, caller->easy);
    transfer_list_push(lane->finished, caller_finish(caller, result));
    caller->next_idle = lane->idle_callers;
    lane->idle_callers = caller;
}

void lane_add(struct lane *lane, struct transfer *transfer)
{
    struct caller *caller = take_caller(lane);
    if (!caller) {
        transfer_fail(transfer, "Out of memory");
        transfer_list_push(lane->finished, transfer);
    } else if (!caller_prepare(caller, transfer) ||
               curl_multi_add_handle(lane->multi, caller->easy) != CURLM_OK) {
        finish(lane, caller, CURLE_FAILED_INIT);
    }
}

static void act(struct lane *lane, curl_socket_t fd, int readiness)
{
    int count = 0;
    curl_multi_socket_action(lane->multi, fd, readiness, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(lane->multi, &count));) {
        char *caller = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &caller);
        finish(lane, (struct caller *)caller, message->data.result);
    }
}

void lane_socket_ready(struct lane *lane, int fd, uint32_t events)
{
    /* A broken socket is read, not reported: an answer may have come before the reset. */
    act(lane, fd,
        (events & (EPOLLIN | EPOLLERR | EPOLLHUP) ? CURL_CSELECT_IN : 0) |
            (events & EPOLLOUT ? CURL_CSELECT_OUT : 0));
}

int64_t lane_advance(struct lane *lane, int64_t now_us)
{
    if (lane->deadline_us <= now_us) {
        lane->deadline_us = INT64_MAX;
        act(lane, CURL_SOCKET_TIMEOUT, 0);
    }
    return lane->deadline_us;
}
