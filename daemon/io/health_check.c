#include "daemon/io/health_check.h"

#include "daemon/net/address.h"

#include <curl/curl.h>
#include <glib.h>
#include <stdio.h>

enum { TIMEOUT_MS = 3000, STATUS_READY = 200 };

static bool fail(const char *address, const char *cause)
{
    fprintf(stderr, "delayqd: no health check of %s: %s\n", address, cause);
    return false;
}

bool health_check_run(const struct options *options)
{
    if (!options->http.count)
        return fail("a daemon with no HTTP port", "give the same http option as the daemon has");
    const char *written = options->http.items[0];
    struct net_address address;
    net_address_parse(&address, text_of(written), &http_schemes);
    g_autofree char *path = g_strndup(address.path.data, address.path.size);
    /* Linux connects 0.0.0.0 and [::] to loopback. */
    g_autofree char *url = g_strconcat(address.path.size ? "localhost" : written, "/readyz", NULL);

    CURL *curl = curl_easy_init();
    if (!curl)
        return fail(written, "out of memory");
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_DEFAULT_PROTOCOL, "http");
    curl_easy_setopt(curl, CURLOPT_UNIX_SOCKET_PATH, address.path.size ? path : NULL);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)TIMEOUT_MS);
    /* A certificate does not name the address that is listened on, and nothing secret is sent. */
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, 0L);
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, 0L);
    CURLcode code = curl_easy_perform(curl);
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_cleanup(curl);
    return code == CURLE_OK ? status == STATUS_READY : fail(written, curl_easy_strerror(code));
}
