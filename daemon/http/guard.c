#include "daemon/http/guard.h"

#include "daemon/http/answer.h"
#include "protocol/names.h"
#include "protocol/words.h"

#include <arpa/inet.h>
#include <stdio.h>

static const char *header(const struct peer *peer, const char *name)
{
    return evhttp_find_header(evhttp_request_get_input_headers(peer_request(peer)), name);
}

static bool is_address(int family, struct text text)
{
    char string[INET6_ADDRSTRLEN];
    struct in6_addr address;
    return text.size < sizeof string && snprintf(string, sizeof string, "%.*s", TEXT_ARGS(text)) &&
           inet_pton(family, string, &address) == 1;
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

bool guard_host(struct peer *peer, struct string_list hosts)
{
    const char *host = header(peer, "Host");
    if (!host || is_our_host(host, hosts))
        return true;
    answer_error(peer, HTTP_MISDIRECTED, "denied",
                 "the daemon does not answer to the name %s; use its IP address, or allow the "
                 "name with --http-host",
                 EXCERPT(without_port(host)));
    return false;
}

static bool is_from_our_site(const struct peer *peer)
{
    /* Browsers send this only over TLS and to loopback, but it holds behind any proxy. */
    const char *site = header(peer, "Sec-Fetch-Site");
    if (site)
        return strcmp(site, "same-origin") == 0 || strcmp(site, "none") == 0;
    const char *origin = header(peer, "Origin"), *host = header(peer, "Host");
    if (!origin)
        return true;
    const char *scheme_end = strstr(origin, "://");
    return scheme_end && host &&
           text_equal_nocase(text_of(scheme_end + strlen("://")), text_of(host));
}

bool guard_site(struct peer *peer)
{
    if (is_from_our_site(peer))
        return true;
    answer_error(peer, HTTP_FORBIDDEN, "denied",
                 "a page of another site may not use the daemon; call it from a server instead");
    return false;
}

bool guard_token(struct peer *peer, struct gate *gate)
{
    const char *authorization = header(peer, "Authorization");
    struct text token = text_of(authorization ? authorization : "");
    /* Another scheme is meant for a proxy in front of the daemon. */
    bool is_bearer = text_equal_nocase(word_take(&token), TEXT("Bearer"));
    struct refusal refusal;
    if (is_bearer && !gate_admit(gate, blanks_skip(token), &refusal)) {
        answer_error(peer, HTTP_UNAUTHORIZED, "auth", "%s", refusal.message);
        return false;
    }
    if (!gate->is_admitted) {
        answer_error(peer, HTTP_UNAUTHORIZED, "auth",
                     "this daemon needs a token; send the header Authorization: Bearer <token>");
        return false;
    }
    peer_trust(peer);
    return true;
}
