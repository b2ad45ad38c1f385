#include "daemon/webhook/easy.h"

#include "protocol/commands.h"

#include <openssl/ssl.h>
#include <stdlib.h>
#include <time.h>

static size_t receive_header(char *data, size_t one, size_t size, void *context)
{
    struct easy *easy = context;
    return answer_add_header(&easy->answer, (struct text){data, one * size}) ? size : 0;
}

static size_t receive_body(char *data, size_t one, size_t size, void *context)
{
    struct easy *easy = context;
    return answer_add_body(&easy->answer, (struct text){data, one * size}) ? size : 0;
}

static bool may_reach(struct easy *easy, struct address address)
{
    const struct target *target = easy->transfer->target;
    struct error err;
    if (target->url || address_check(&target->policy, address, &err))
        return true;
    if (!easy->progress.was_refused)
        easy->err = err;
    easy->progress.was_refused = true;
    return false;
}

/* When a kept connection breaks, libcurl sends the request again by itself, up to five times and
 * also after a CANCEL. Both callbacks that lead to a request stop that here. */
static bool may_send(struct easy *easy)
{
    easy->progress.was_repeated = easy->progress.has_started;
    return !easy->progress.was_repeated && !*easy->transfer->call.is_cancelled;
}

/* The policy is applied here, to the address really dialled, whatever the name said before. */
static curl_socket_t open_socket(void *context, curlsocktype purpose, struct curl_sockaddr *to)
{
    (void)purpose;
    struct easy *easy = context;
    struct address address;
    if (!may_send(easy) || !address_of_socket(&to->addr, &address) || !may_reach(easy, address))
        return CURL_SOCKET_BAD;
    easy->progress.has_dialled = true;
    return poller_open(easy->poller, to->family, to->socktype, to->protocol);
}

/* And again here: a kept connection may be from before a reload. */
/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is libcurl's. */
static int start_request(void *context, char *peer, char *local, int peer_port, int local_port)
{
    (void)local;
    (void)peer_port;
    (void)local_port;
    struct easy *easy = context;
    struct address address;
    if (!may_send(easy) || !address_parse(peer, &address) || !may_reach(easy, address))
        return CURL_PREREQFUNC_ABORT;
    easy->progress.has_started = true;
    return CURL_PREREQFUNC_OK;
}

static CURLcode set_trust(CURL *curl, void *tls_context, void *context)
{
    (void)curl;
    struct easy *easy = context;
    X509_STORE *store = trust_store(easy->transfer->target->trust, &easy->err);
    if (store && SSL_CTX_set1_verify_cert_store(tls_context, store))
        return CURLE_OK;
    easy->progress = (struct progress){.was_refused = !store};
    return CURLE_SSL_CACERT_BADFILE;
}

static int close_socket(void *poller, curl_socket_t fd)
{
    poller_close(poller, fd);
    return 0;
}

static bool set_callbacks(struct easy *easy)
{
    CURL *curl = easy->curl;
    return !curl_easy_setopt(curl, CURLOPT_PRIVATE, easy) &&
           !curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, easy->curl_error) &&
           !curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, receive_header) &&
           !curl_easy_setopt(curl, CURLOPT_HEADERDATA, easy) &&
           !curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive_body) &&
           !curl_easy_setopt(curl, CURLOPT_WRITEDATA, easy) &&
           !curl_easy_setopt(curl, CURLOPT_OPENSOCKETFUNCTION, open_socket) &&
           !curl_easy_setopt(curl, CURLOPT_OPENSOCKETDATA, easy) &&
           !curl_easy_setopt(curl, CURLOPT_PREREQFUNCTION, start_request) &&
           !curl_easy_setopt(curl, CURLOPT_PREREQDATA, easy) &&
           !curl_easy_setopt(curl, CURLOPT_SSL_CTX_FUNCTION, set_trust) &&
           !curl_easy_setopt(curl, CURLOPT_SSL_CTX_DATA, easy) &&
           !curl_easy_setopt(curl, CURLOPT_CLOSESOCKETFUNCTION, close_socket) &&
           !curl_easy_setopt(curl, CURLOPT_CLOSESOCKETDATA, easy->poller);
}

static bool set_behaviour(CURL *curl)
{
    return !curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L) &&
#if LIBCURL_VERSION_NUM >= 0x075700
           !curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https") &&
           /* Without this a timeout waits for the name lookup, and so does the whole thread. */
           !curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L) &&
#else
           !curl_easy_setopt(curl, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS)) &&
#endif
           /* A proxy from the environment would hide the real address from the policy. */
           !curl_easy_setopt(curl, CURLOPT_PROXY, "") &&
           !curl_easy_setopt(curl, CURLOPT_USERAGENT, "delayq/" DELAYQ_VERSION) &&
           !curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L) &&
           /* set_trust gives the certificates instead. */
           !curl_easy_setopt(curl, CURLOPT_CAINFO, NULL) &&
           !curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
}

struct easy *easy_create(struct poller *poller)
{
    struct easy *easy = calloc(1, sizeof *easy);
    if (!easy)
        return NULL;
    easy->poller = poller;
    easy->curl = curl_easy_init();
    if (easy->curl && set_callbacks(easy) && set_behaviour(easy->curl))
        return easy;
    easy_destroy(easy);
    return NULL;
}

void easy_destroy(struct easy *easy)
{
    list_remove(&easy->in_multi);
    curl_easy_cleanup(easy->curl);
    if (easy->transfer)
        transfer_destroy(easy->transfer);
    headers_deinit(&easy->headers);
    free(easy);
}

/* Giving a body makes it a POST again, whatever the handle sent before. */
static bool set_method_and_body(CURL *curl, const struct webhook_call *call)
{
    const char *name = option_specs[OPTION_METHOD].keywords[call->method];
    return !curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)call->payload.size) &&
           !curl_easy_setopt(curl, CURLOPT_POSTFIELDS, call->payload.data) &&
           !curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST,
                             call->method == METHOD_POST ? NULL : name) &&
           (call->method != METHOD_GET || !curl_easy_setopt(curl, CURLOPT_HTTPGET, 1L));
}

bool easy_prepare(struct easy *easy, struct transfer *transfer, struct cache_entry *cached)
{
    const struct webhook_call *call = &transfer->call;
    CURL *curl = easy->curl;
    easy->transfer = transfer;
    easy->cached = cached;
    easy->progress = (struct progress){0};
    easy->curl_error[0] = '\0';
    answer_reset(&easy->answer);
    long timeout_ms = MAX(1, transfer->target->timeout_ms - transfer->spent_ms);

    return headers_write(&easy->headers, transfer, time(NULL)) &&
           !curl_easy_setopt(curl, CURLOPT_HTTPHEADER, easy->headers.list) &&
           !curl_easy_setopt(curl, CURLOPT_URL, call->url.data) &&
           set_method_and_body(curl, call) &&
           !curl_easy_setopt(curl, CURLOPT_SHARE, cached->share) &&
           !curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, timeout_ms) &&
           !curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, timeout_ms) &&
           !curl_easy_setopt(curl, CURLOPT_FRESH_CONNECT, (long)transfer->is_resent);
}

bool easy_found_stale_connection(const struct easy *easy, CURLcode result)
{
    const struct progress *progress = &easy->progress;
    bool broke = progress->was_repeated || result == CURLE_SEND_ERROR ||
                 result == CURLE_RECV_ERROR || result == CURLE_GOT_NOTHING ||
                 result == CURLE_HTTP2 || result == CURLE_HTTP2_STREAM ||
                 result == CURLE_SEND_FAIL_REWIND;
    return broke && progress->has_started && !progress->has_dialled && !easy->answer.header_size;
}

static const char *cause_of(const struct easy *easy, CURLcode result)
{
    if (easy->progress.was_refused && !easy->progress.has_dialled)
        return easy->err.message;
    if (easy->progress.was_repeated)
        return "The server dropped the request with no answer";
    if (easy->curl_error[0])
        return easy->curl_error;
    return result ? curl_easy_strerror(result) : "The answer had no final status";
}

void easy_judge(struct easy *easy, CURLcode result)
{
    struct answer *answer = &easy->answer;
    /* A status decides, even if its body was cut off. But a handle that never started still has
     * the status of the call before. */
    if (easy->progress.has_started)
        curl_easy_getinfo(easy->curl, CURLINFO_RESPONSE_CODE, &answer->status);
    answer->cause = cause_of(easy, result);
    answer_judge(answer, easy->transfer);
    if (!easy->progress.has_started)
        easy->transfer->verdict =
            *easy->transfer->call.is_cancelled ? WEBHOOK_CANCELLED : WEBHOOK_UNREACHABLE;
}
