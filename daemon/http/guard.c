#include "daemon/http/guard.h"

#include "daemon/http/response.h"
#include "protocol/names.h"
#include "protocol/words.h"

#include <arpa/inet.h>

static bool is_address(int family, struct text text)
{
    char string[INET6_ADDRSTRLEN];
    struct in6_addr address;
    if (text.size >= sizeof string)
        return false;
    *text_put(string, text) = '\0';
    return inet_pton(family, string, &address) == 1;
}

static struct text without_port(const char *host)
{
    return (struct text){host, strcspn(host, ":")};
}

static bool is_our_host(const char *host, struct string_list hosts)
{
    if (host[0] == '[')
        return is_address(AF_INET6, (struct text){host + 1, strcspn(host + 1, "]")});
    struct text name = without_port(host);
    for (size_t at = 0; at < hosts.count; at++)
        if (text_equal_nocase(name, without_port(hosts.items[at])))
            return true;
    return text_equal_nocase(name, TEXT("localhost")) || is_address(AF_INET, name);
}

bool guard_host(struct exchange *exchange)
{
    const char *host = exchange->request.headers[HEADER_HOST];
    return !host || is_our_host(host, exchange->setup->hosts) ||
           respond_error(
               exchange, HTTP_STATUS_MISDIRECTED_REQUEST, "denied",
               "the daemon does not answer to the name %s; use its IP address, or allow the "
               "name with --http-host",
               EXCERPT(without_port(host)));
}

static bool is_from_our_site(const struct exchange *exchange)
{
    /* Browsers send this only over TLS and to loopback, but it holds behind any proxy. */
    const char *site = exchange->request.headers[HEADER_SEC_FETCH_SITE];
    if (site)
        return strcmp(site, "same-origin") == 0 || strcmp(site, "none") == 0;
    const char *origin = exchange->request.headers[HEADER_ORIGIN],
               *host = exchange->request.headers[HEADER_HOST];
    if (!origin)
        return true;
    const char *scheme_end = strstr(origin, "://");
    return scheme_end && host &&
           text_equal_nocase(text_of(scheme_end + strlen("://")), text_of(host));
}

bool guard_site(struct exchange *exchange)
{
    return is_from_our_site(exchange) ||
           respond_error(
               exchange, HTTP_STATUS_FORBIDDEN, "denied",
               "a page of another site may not use the daemon; call it from a server instead");
}

bool guard_token(struct exchange *exchange)
{
    const char *authorization = exchange->request.headers[HEADER_AUTHORIZATION];
    struct text token = text_of(authorization ? authorization : "");
    /* Another scheme is meant for a proxy in front of the daemon. */
    bool is_bearer = text_equal_nocase(word_take(&token), TEXT("Bearer"));
    struct error err;
    if (is_bearer && !gate_admit(&exchange->gate, blanks_skip(token), &err))
        return respond_error(exchange, HTTP_STATUS_UNAUTHORIZED, "auth", "%s", err.message);
    return exchange->gate.is_admitted ||
           respond_error(
               exchange, HTTP_STATUS_UNAUTHORIZED, "auth",
               "this daemon needs a token; send the header Authorization: Bearer <token>");
}
