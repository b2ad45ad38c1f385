/* Who may use the HTTP port. tests/net has the table of commands and rights. */

#include "tests/http/web.h"
#include "tests/support/suite.h"

#define BEARER(token) "Authorization: Bearer " token "\r\n"

static const struct {
    const char *headers;
    int status;
} visitors[] = {
    {"", 200},
    {"Host: 127.0.0.1:80\r\n", 200},
    {"Host: [::1]:80\r\n", 200},
    {"Host: LocalHost\r\n", 200},
    {"Host: localhost \r\nEmpty:\r\nBlank: \r\n", 200},
    {"Host: Queue.Example:8443\r\n", 200},
    {"Host: localhost:1\r\nOrigin: http://localhost:1\r\n", 200},
    {"Origin: https://behind-a-proxy.example\r\nSec-Fetch-Site: same-origin\r\n", 200},
    {"Sec-Fetch-Site: none\r\n", 200},

    {"Origin: http://other.example\r\n", 403},
    {"Origin: null\r\n", 403},
    {"Empty:\r\nOrigin: null\r\n", 403},
    {"Host: localhost:1\r\nOrigin: http://localhost:12\r\n", 403},
    {"Origin: http://localhost.other.example\r\n", 403},
    {"Sec-Fetch-Site: cross-site\r\n", 403},
    {"Sec-Fetch-Site: same-site\r\n", 403},

    {"Host: other.example\r\nOrigin: http://other.example\r\nSec-Fetch-Site: same-origin\r\n", 421},
    {"Host: localhost.other.example\r\n", 421},
    {"Host: 127.0.0.1.other.example\r\n", 421},
    {"Host: my.queue.example\r\n", 421},
    {"Host: [other.example]\r\n", 421},
    {"Host: other.example\r\nHost: localhost\r\n", 421},
    {"Host: \xff\t\xfe\r\n", 421},
};

START_TEST(no_other_site_gets_in_with_or_without_a_token)
{
    bool has_tokens = _i;
    struct site site = {0};
    site_start(&site, STRINGS("--http-host", "queue.example", has_tokens ? "--token-file" : NULL,
                              rig_write(NULL, TOKEN_A " all\n")));
    struct web *web = web_open(site.port);
    long admitted = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(visitors); i++) {
        g_autofree char *headers =
            g_strconcat(visitors[i].headers, has_tokens ? BEARER(TOKEN_A) : "", NULL);
        int put = web_post(web, headers, "PUT q 1h x"), scrape = web_get(web, "/metrics", headers);
        web_send(web, "POST /v1/queues/q/resume", headers, TEXT(""));
        int api = web_answer(web);
        require(put == visitors[i].status && scrape == put && api == put, "%s gave %d, %d and %d",
                headers, put, scrape, api);
        require(!strstr(web->head->str, "Access-Control"), "%s", web->head->str);
        admitted += put == 200;
    }
    if (has_tokens)
        wire_ask(site.wire, "OK", "AUTH " TOKEN_A);
    ck_assert_int_eq(member_number(wire_json(site.wire, "STATS"), "put"), admitted);

    ck_assert_int_eq(web_get(web, "/", "Host: other.example\r\n"), 421);
    require_match(web->body, "*other.example*--http-host*");
    ck_assert_int_eq(web_get(web, "/", "Sec-Fetch-Site: cross-site\r\n"), 200);
    require_match(web->head->str, "*nosniff*Policy: default-src 'none';*frame-ancestors 'none'*");
    ck_assert_int_eq(web_get(web, "/v1/openapi.json", ""), 200);
    require_match(web->head->str, "*nosniff*X-Frame-Options: DENY*");
    web_close(web);
    site_stop(&site);
}
END_TEST

START_TEST(each_request_shows_its_own_token)
{
    struct site site = {0};
    const char *tokens = rig_write(NULL, TOKEN_A " all\n" TOKEN_B " put\n");
    const char *config = rig_write(NULL, "http-host = old.example\n");
    site_start(&site, STRINGS("--token-file", tokens, "--config", config));
    struct web *web = web_open(site.port);
    ck_assert_int_eq(web_post(web, "authorization: bearer  " TOKEN_A "\r\n", "STATS"), 200);
    web_expect(web, "STATS", 401, "{\"error\":\"auth\",*Authorization: Bearer <token>*");
    require_match(web->head->str, "*WWW-Authenticate: Bearer *");
    ck_assert_int_eq(web_post(web, "Authorization: Basic " TOKEN_A "\r\n", "STATS"), 401);
    ck_assert_int_eq(web_post(web, "Authorization: Bearer\r\n", "STATS"), 401);
    ck_assert_int_eq(web_get(web, "/metrics", ""), 401);
    ck_assert_int_eq(web_get(web, "/metrics", BEARER(TOKEN_B)), 403);
    ck_assert_int_eq(web_get(web, "/", "Host: old.example\r\n"), 200);

    rig_write(tokens, TOKEN_C " all\n");
    rig_write(config, "http-host = new.example:7734\n");
    rig_reload(&site.daemon, RELOADED);
    ck_assert_int_eq(web_post(web, BEARER(TOKEN_A), "STATS"), 401);
    ck_assert_int_eq(web_post(web, "Host: new.example\r\n" BEARER(TOKEN_C), "STATS"), 200);
    ck_assert_int_eq(web_get(web, "/", "Host: old.example\r\n"), 421);
    web_close(web);
    site_stop(&site);
}
END_TEST

START_TEST(a_token_must_hold_from_the_headers_to_the_end_of_the_body)
{
    struct site site = {0};
    const char *tokens = rig_write(NULL, TOKEN_A " all\n");
    site_start(&site, STRINGS("--token-file", tokens));
    struct web *web = web_open(site.port);
    web_write(web, TEXT("POST /command HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
                        "a\r\nPUT q 1h x\r\n0\r\n" BEARER(TOKEN_A) "\r\n"));
    ck_assert_int_eq(web_answer(web), 401);

    web_write(web, TEXT("POST /command HTTP/1.1\r\nExpect: 100-continue\r\n"
                        "Content-Length: 10\r\n" BEARER(TOKEN_A) "\r\n"));
    ck_assert_int_eq(web_head(web), 100);
    rig_write(tokens, TOKEN_B " all\n");
    rig_reload(&site.daemon, RELOADED);
    web_write(web, TEXT("PUT q 1h x"));
    ck_assert_int_eq(web_answer(web), 401);

    web_write(web, TEXT("POST /command HTTP/1.1\r\nExpect: 100-continue\r\n"
                        "Content-Length: 10\r\n\r\n"));
    ck_assert_int_eq(web_answer(web), 401);
    require_match(web->head->str, "*Connection: close*");
    ck_assert_int_eq(web_answer(web), 0);
    wire_ask(site.wire, "OK", "AUTH " TOKEN_B);
    ck_assert_int_eq(member_number(wire_json(site.wire, "STATS"), "put"), 0);
    web_close(web);
    site_stop(&site);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, no_other_site_gets_in_with_or_without_a_token, 0, 2);
    tcase_add_test(tests, each_request_shows_its_own_token);
    tcase_add_test(tests, a_token_must_hold_from_the_headers_to_the_end_of_the_body);
}
