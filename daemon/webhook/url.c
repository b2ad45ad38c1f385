#include "daemon/webhook/url.h"

#include "protocol/limits.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <glib.h>
#include <stdio.h>

enum { HOST_BYTES_MAX = 254 };

#define URL_FORM "write it like https://example.org/hook"

/* Whatever the result, release *parsed with curl_url_cleanup. */
static CURLUcode parse(struct text url, CURLU **parsed)
{
    char terminated[URL_BYTES_MAX + 1];
    *parsed = NULL;
    if (url.size == 0 || url.size > URL_BYTES_MAX || memchr(url.data, '\0', url.size))
        return CURLUE_MALFORMED_INPUT;
    *text_put(terminated, url) = '\0';
    *parsed = curl_url();
    return *parsed ? curl_url_set(*parsed, CURLUPART_URL, terminated, 0) : CURLUE_OUT_OF_MEMORY;
}

static bool has_web_scheme(struct text url)
{
    return (url.size >= strlen("http://") && !g_ascii_strncasecmp(url.data, "http://", 7)) ||
           (url.size >= strlen("https://") && !g_ascii_strncasecmp(url.data, "https://", 8));
}

/* libcurl answers for localhost itself, with both loopback addresses. */
static bool check_localhost(const struct address_policy *policy, struct error *err)
{
    return address_check(policy, (struct address){IPV6_BYTES, {[15] = 1}}, err) ||
           address_check(policy, (struct address){IPV4_BYTES, {127, 0, 0, 1}}, err);
}

/* Any other name is judged by the addresses that it has when it is dialled. */
static bool check_host(const char *host, const struct address_policy *policy, struct error *err)
{
    char bare[HOST_BYTES_MAX + 1];
    g_strlcpy(bare, host + (host[0] == '['), sizeof bare);
    if (g_str_has_suffix(bare, "]") || g_str_has_suffix(bare, "."))
        bare[strlen(bare) - 1] = '\0';

    if (strcmp(bare, "localhost") == 0 || g_str_has_suffix(bare, ".localhost"))
        return check_localhost(policy, err);
    /* Like a resolver, inet_aton takes 127.1, 0x7f000001 and 0177.0.0.1. */
    struct address address = {.size = IPV4_BYTES};
    struct in_addr ipv4;
    if (inet_aton(bare, &ipv4))
        memcpy(address.bytes, &ipv4, IPV4_BYTES);
    else if (!address_parse(bare, &address))
        return true;
    return address_check(policy, address, err);
}

static bool check_authority(char *host, const char *port, const struct address_policy *policy,
                            struct error *err)
{
    if (strlen(host) > HOST_BYTES_MAX)
        return error_set(err, ERROR_TOO_BIG, "the URL's host is longer than %d bytes",
                         HOST_BYTES_MAX);
    if (!g_str_is_ascii(host))
        return error_set(err, ERROR_SYNTAX, "the URL's host is not ASCII; give its xn-- form");
    if (strcmp(port, "0") == 0)
        return error_set(err, ERROR_RANGE, "the URL's port must be from 1 to 65535");
    for (char *letter = host; *letter; letter++)
        *letter = g_ascii_tolower(*letter);
    return !policy || check_host(host, policy, err);
}

bool url_check(struct text url, const struct address_policy *policy, char origin[ORIGIN_BYTES_MAX],
               struct error *err)
{
    if (url.size > URL_BYTES_MAX)
        return error_set(err, ERROR_TOO_BIG, "the URL is longer than %d bytes", URL_BYTES_MAX);
    if (!has_web_scheme(url))
        return error_set(err, ERROR_SYNTAX,
                         "the URL must start with http:// or https://; " URL_FORM);

    CURLU *parsed = NULL;
    char *scheme = NULL;
    char *host = NULL;
    char *port = NULL;
    CURLUcode code = parse(url, &parsed);
    if (!code)
        code = curl_url_get(parsed, CURLUPART_SCHEME, &scheme, 0);
    if (!code)
        code = curl_url_get(parsed, CURLUPART_HOST, &host, 0);
    if (!code)
        code = curl_url_get(parsed, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT);

    bool accepted = false;
    if (code)
        error_set(err, code == CURLUE_OUT_OF_MEMORY ? ERROR_FULL : ERROR_SYNTAX,
                  "the URL cannot be read (%s); " URL_FORM, curl_url_strerror(code));
    else
        accepted = check_authority(host, port, policy, err);
    if (accepted)
        snprintf(origin, ORIGIN_BYTES_MAX, "%s://%s:%s", scheme, host, port);

    curl_free(port);
    curl_free(host);
    curl_free(scheme);
    curl_url_cleanup(parsed);
    return accepted;
}

static bool may_have_credentials(struct text url)
{
    return url.size > 0 && memchr(url.data, '@', url.size);
}

void url_show(struct text url, struct buffer *out)
{
    if (!may_have_credentials(url)) {
        buffer_add(out, url);
        return;
    }
    CURLU *parsed = NULL;
    char *shown = NULL;
    if (!parse(url, &parsed) && !curl_url_set(parsed, CURLUPART_USER, NULL, 0) &&
        !curl_url_set(parsed, CURLUPART_PASSWORD, NULL, 0))
        curl_url_get(parsed, CURLUPART_URL, &shown, 0);
    buffer_add(out, shown ? text_of(shown) : TEXT("(unreadable URL)"));
    curl_free(shown);
    curl_url_cleanup(parsed);
}

void url_credentials(struct text url, struct buffer *out)
{
    CURLU *parsed = NULL;
    char *user = NULL;
    char *password = NULL;
    if (may_have_credentials(url) && !parse(url, &parsed)) {
        curl_url_get(parsed, CURLUPART_USER, &user, CURLU_URLDECODE);
        curl_url_get(parsed, CURLUPART_PASSWORD, &password, CURLU_URLDECODE);
    }
    if (user || password)
        buffer_printf(out, "%s:%s", user ? user : "", password ? password : "");
    curl_free(password);
    curl_free(user);
    curl_url_cleanup(parsed);
}
