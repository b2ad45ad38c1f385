#include "daemon/webhook/caller.h"

#include <stdlib.h>
#include <time.h>

static size_t receive_body(char *data, size_t one, size_t size, void *context)
{
    struct caller *caller = context;
    return answer_add_body(&caller->answer, (struct text){data, one * size}) ? size : 0;
}

/* The policy is applied here, to the address really dialled, whatever the name said before. */
static curl_socket_t open_socket(void *context, curlsocktype purpose, struct curl_sockaddr *to)
{
    (void)purpose;
    struct caller *caller = context;
    const struct address_policy *policy = caller->transfer->target->policy;
    struct address address;
    struct refusal denial;
    if (!address_of_socket(&to->addr, &address))
        return CURL_SOCKET_BAD;
    if (policy && !address_check(policy, address, &denial)) {
        if (!caller->was_denied)
            caller->denial = denial;
        caller->was_denied = true;
        return CURL_SOCKET_BAD;
    }
    caller->was_permitted = true;
    return poller_open(caller->poller, to->family, to->socktype, to->protocol);
}

static int close_socket(void *poller, curl_socket_t fd)
{
    poller_close(poller, fd);
    return 0;
}

static bool set_callbacks(struct caller *caller)
{
    CURL *easy = caller->easy;
    return !curl_easy_setopt(easy, CURLOPT_PRIVATE, caller) &&
           !curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, caller->curl_error) &&
           !curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, receive_body) &&
           !curl_easy_setopt(easy, CURLOPT_WRITEDATA, caller) &&
           !curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket) &&
           !curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, caller) &&
           !curl_easy_setopt(easy, CURLOPT_CLOSESOCKETFUNCTION, close_socket) &&
           !curl_easy_setopt(easy, CURLOPT_CLOSESOCKETDATA, caller->poller);
}

static bool set_behaviour(CURL *easy, const struct target *target)
{
    return !curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L) &&
           !curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https") &&
           /* A proxy from the environment would hide the real address from the policy. */
           !curl_easy_setopt(easy, CURLOPT_PROXY, "") &&
           !curl_easy_setopt(easy, CURLOPT_USERAGENT, "delayq/" DELAYQ_VERSION) &&
           !curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L) &&
           !curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, target->timeout_ms) &&
           !curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, target->timeout_ms) &&
           /* Without this a timeout waits for the name lookup, and so does the whole thread. The
            * lookup ends by itself; the cap on an endpoint and its pause bound how many do. */
           !curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L) &&
           /* A CA folder would turn off the cache of parsed certificates. */
           !curl_easy_setopt(easy, CURLOPT_CAPATH, NULL) &&
           (!target->ca_file || !curl_easy_setopt(easy, CURLOPT_CAINFO, target->ca_file));
}

struct caller *caller_create(const struct target *target, struct poller *poller)
{
    struct caller *caller = calloc(1, sizeof *caller);
    if (!caller)
        return NULL;
    caller->poller = poller;
    caller->easy = curl_easy_init();
    if (caller->easy && set_callbacks(caller) && set_behaviour(caller->easy, target))
        return caller;
    caller_destroy(caller);
    return NULL;
}

void caller_destroy(struct caller *caller)
{
    curl_easy_cleanup(caller->easy);
    if (caller->transfer)
        transfer_destroy(caller->transfer);
    headers_deinit(&caller->headers);
    free(caller);
}

bool caller_prepare(struct caller *caller, struct transfer *transfer)
{
    const struct webhook_call *call = &transfer->call;
    CURL *easy = caller->easy;
    caller->transfer = transfer;
    caller->answer.body_size = 0;
    caller->was_denied = caller->was_permitted = false;
    caller->curl_error[0] = '\0';

    return headers_write(&caller->headers, transfer, time(NULL)) &&
           !curl_easy_setopt(easy, CURLOPT_HTTPHEADER, caller->headers.list) &&
           !curl_easy_setopt(easy, CURLOPT_URL, call->url.data) &&
           !curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)call->payload.size) &&
           !curl_easy_setopt(easy, CURLOPT_POSTFIELDS, call->payload.data);
}

static const char *cause_of(const struct caller *caller, CURLcode result)
{
    if (caller->was_denied && !caller->was_permitted)
        return caller->denial.message;
    if (caller->curl_error[0])
        return caller->curl_error;
    return result ? curl_easy_strerror(result) : "The answer had no final status";
}

struct transfer *caller_finish(struct caller *caller, CURLcode result)
{
    struct answer *answer = &caller->answer;
    curl_off_t retry_after_s = 0;
    answer->status = 0;
    /* A status decides, even if its body was cut off. But a handle that never started still has
     * the status of the call before. */
    if (result != CURLE_FAILED_INIT) {
        curl_easy_getinfo(caller->easy, CURLINFO_RESPONSE_CODE, &answer->status);
        curl_easy_getinfo(caller->easy, CURLINFO_RETRY_AFTER, &retry_after_s);
    }
    answer->retry_after_s = retry_after_s;
    answer->cause = cause_of(caller, result);

    struct transfer *transfer = caller->transfer;
    caller->transfer = NULL;
    answer_judge(answer, transfer);
    return transfer;
}
