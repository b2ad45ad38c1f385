/* POST /command: what goes in, and what comes out. */

#include "tests/http/web.h"
#include "tests/support/suite.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#define ERROR(code, message) "{\"error\":\"" code "\",\"message\":\"" message "\"}"
#define DUE "@4000000000"
#define DUE_MS "\"due\":\"2096-10-02T07:06:40Z\",\"due_ms\":4000000000000"

static struct site site;
static struct web *web;

static void set_up(void)
{
    site_start(&site, STRINGS("--max-payload", "1000"));
    web = web_open(site.port);
}

static void tear_down(void)
{
    web_close(web);
    site_stop(&site);
}

static void require_jobs_put(long count)
{
    ck_assert_int_eq(member_number(wire_json(site.wire, "STATS"), "put"), count);
}

START_TEST(each_kind_of_reply_has_its_json_and_status)
{
    web_expect(web, "PUT q id=a " DUE " x", 200,
               "{\"id\":\"a\"," DUE_MS ",\"replaced\":false,\"late\":false}");
    web_expect(web, "PUT q id=a 1h y", 409,
               "{\"error\":\"exists\",\"message\":\"*\",\"id\":\"a\"," DUE_MS "}");
    web_expect(web, "QUEUE kept retain=1h", 200, "*");
    web_expect(web, "PUT kept id=a 1h x", 200, "*");
    web_expect(web, "CANCEL kept a", 200, "*");
    web_expect(web, "PUT kept id=a 1h x", 409, "*,\"ended\":\"cancelled\"}");
    web_expect(web, "PUT q id=a if-exists=replace 1h y", 200, "*\"replaced\":true,\"late\":false}");
    web_expect(web, "MOVE q a " DUE, 200, "{\"id\":\"a\"," DUE_MS ",\"late\":false}");
    web_expect(web, "get q a", 200, "{\"id\":\"a\",\"queue\":\"q\",*\"payload\":\"y\"}");
    web_expect(web, "CANCEL q a", 200, "{\"late\":false}");
    web_expect(web, "CANCEL q a", 404, ERROR("not_found", "*"));
    web_expect(web, "PUT q id=old 1969-12-31T23:59:59Z", 200,
               "{\"id\":\"old\",*\"due_ms\":-1000,*");
    wire_ask(site.wire, "OK", "SUB q");
    wire_job(site.wire);
    web_expect(web, "CANCEL q old", 200, "{\"late\":true}");

    web_expect(web, "PUT r id={\"x\"} 1h", 200, "{\"id\":\"{\\\"x\\\"}\",*");
    web_expect(web, "PUT s id=\\\xc3\xa9 1h", 200, "{\"id\":\"\\\\\xc3\xa9\",*");
    web_expect(web, "PUT r id=late 1h", 200, "*\"late\":false}");
    web_expect(web, "PURGE r", 200, "{\"count\":2}");
    web_expect(web, "PAUSE r", 200, "{}");
    web_expect(web, "HELP PING", 200, "{\"help\":[\"PING*\",\"*\"]}");
    web_expect(web, "HELP", 200, "{\"help\":[*PUT*QUIT*]}");
}
END_TEST

START_TEST(a_mistake_gets_the_protocols_own_message)
{
    web_expect(web, "PUT q 30 x", 400, ERROR("syntax", "*30s*"));
    web_expect(web, "PTU q 1h x", 400, ERROR("unknown", "*PUT*"));
    web_expect(web, "PUT q 9999w x", 400, ERROR("range", "*"));
    web_expect(web, "PUT q url=http://127.0.0.1:9/ 1h x", 403, ERROR("denied", "*"));
    web_expect(web, "LIST q after=!", 400, ERROR("syntax", "*cursor*"));
    web_expect(web, "PUT \xff\x1b 1h x", 400, ERROR("syntax", "*"));
    web_expect(web, "\xff\xfeP", 400, ERROR("syntax", "*UTF-16*"));
    for (const char *const *body =
             STRINGS("", "\r\n \n", "\xff\xfd\x06PUT q 1h x", "GET / HTTP/1.1");
         *body; body++)
        web_expect(web, *body, 400, ERROR("syntax", "the body must be a command*"));
    for (const char *const *line = STRINGS("SUB q", "UNSUB q", "AUTH x", "QUIT"); *line; line++)
        web_expect(web, *line, 400, ERROR("unknown", "*only on the protocol port*"));

    g_autofree char *payload = g_strnfill(1001, 'x');
    g_autofree char *command = g_strconcat("PUT q 1h ", payload, NULL);
    web_expect(web, command, 413, ERROR("too_big", "*1000*"));
    require_jobs_put(0);
}
END_TEST

START_TEST(a_body_is_one_command_however_it_was_saved)
{
    for (const char *const *body =
             STRINGS("PUT q id=a 1h x y", "PUT q id=a 1h x y\n", "PUT q id=a 1h x y\r\n\r\n",
                     "\xef\xbb\xbf\r\nput q id=a 1h x y\r\n", "PUT q id=a bytes=3 1h\nx y",
                     "PUT q id=a bytes=3 1h\r\nx y\r\n");
         *body; body++) {
        web_expect(web, *body, 200, "{\"id\":\"a\",*");
        wire_ask(site.wire, "OK *\"payload\":\"x y\"}", "GET q a");
        wire_ask(site.wire, "OK", "CANCEL q a");
    }
    web_expect(web, "RESTORE q id=e state=dead reason=\"a\\\"b\" " DUE " x", 200, "*");
    wire_ask(site.wire, "OK *\"last_error\":\"a\\\"b\"*", "GET q e");

    web_send_post(web, "", TEXT("PUT q bytes=12 now\n\0\xff\nPURGE q\r\n"));
    ck_assert_int_eq(web_answer(web), 200);
    wire_ask(site.wire, "OK", "SUB q");
    const struct wire_job *job = wire_job(site.wire);
    ck_assert_uint_eq(job->size, 12);
    ck_assert_mem_eq(job->payload, "\0\xff\nPURGE q\r\n", 12);
}
END_TEST

START_TEST(a_body_that_is_more_or_less_than_one_command_runs_nothing)
{
    web_expect(web, "PUT q 1h x\nPUT q 1h y", 400, ERROR("syntax", "*nothing was run*bytes=*"));
    web_expect(web, "PUT q bytes=1 1h\nx\nSUB q", 400, ERROR("syntax", "*nothing was run*"));
    web_expect(web, "PUT q bytes=3 1h\nxy", 400, ERROR("syntax", "*ended before the payload*"));
    web_expect(web, "PUT q bytes=1 1h\nxy", 400, ERROR("syntax", "*bytes= was wrong*"));
    web_send_post(web, "", TEXT("PUT q 1h x\r\0PUT q 1h y"));
    ck_assert_int_eq(web_answer(web), 400);

    struct web *cut = web_open(site.port);
    web_write(cut, TEXT("POST /command HTTP/1.1\r\nContent-Length: 20\r\n\r\nPUT q 1h x"));
    shutdown(cut->fd, SHUT_WR);
    ck_assert_int_eq(web_answer(cut), 0);
    web_close(cut);
    require_jobs_put(0);
}
END_TEST

START_TEST(curl_can_put_and_cancel)
{
    g_autofree char *url = g_strdup_printf("http://localhost:%d/command", site.port);
    struct outcome outcome = child_run(STRINGS("curl", "-q", "--noproxy", "*", "-fsS", url, "-H",
                                               "Transfer-Encoding: chunked", "-H",
                                               "Expect: 100-continue", "--data-binary", "@-",
                                               "--next", "--noproxy", "*", url, "-d", "CANCEL q a"),
                                       NULL, TEXT("PUT q id=a 30m {\"close\":\"A17\"}\n"));
    require_match(outcome.out, "{\"id\":\"a\",*}\n{\"late\":false}\n");
    outcome_deinit(&outcome);
}
END_TEST

static const char *const framings[] = {
    "POST /command HTTP/1.1\r\nHost: localhost\r\nContent-Length: 10\r\n\r\nPUT q 1h x",
    "\r\nPOST http://localhost/command?a HTTP/1.1\ncontent-length:10\n\nPUT q 1h x",
    "POST /command HTTP/1.0\r\nConnection: keep-alive\r\nContent-Length: 10\r\n\r\nPUT q 1h x",
    ("POST /command HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
     "4;a=b\r\nPUT \r\n6\r\nq 1h x\r\n0\r\nOrigin: null\r\n\r\n"),
    /* As Java's client sends it. */
    ("POST /command HTTP/1.1\r\nConnection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\n"
     "HTTP2-Settings: AAEAAEAA\r\nContent-Length: 10\r\n\r\nPUT q 1h x"),
};

START_TEST(a_request_may_be_framed_and_cut_in_any_way)
{
    long count = 0;
    setsockopt(web->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    for (size_t i = 0; i < G_N_ELEMENTS(framings); i++) {
        struct text request = text_of(framings[i]);
        for (size_t cut = 0; cut < request.size; cut++, count++) {
            web_write(web, (struct text){request.data, cut});
            wire_ask(site.wire, "OK", "PING");
            web_write(web, text_after(request, cut));
            require(web_answer(web) == 200, "request %zu, cut at %zu: %s", i, cut, web->body);
        }
    }
    require_jobs_put(count);
}
END_TEST

START_TEST(a_request_that_is_not_clear_runs_nothing_and_ends_the_connection)
{
    for (const char *const *headers =
             STRINGS("Content-Length: 4\r\n", "Transfer-Encoding: chunked\r\n", "Host: a\x01\r\n",
                     "No colon\r\n");
         *headers; headers++) {
        struct web *other = web_open(site.port);
        ck_assert_int_eq(web_post(other, *headers, "PUT q 1h x"), 400);
        require_match(other->body, ERROR("syntax", "this port speaks HTTP/1.1: *") "\n");
        ck_assert_int_eq(web_answer(other), 0);
        web_close(other);
    }
    require_jobs_put(0);
}
END_TEST

START_TEST(a_client_that_closes_its_side_gets_its_answers)
{
    web_send_post(web, "", TEXT("PUT q 1h x"));
    web_send_post(web, "", TEXT("PUT q 1h y"));
    shutdown(web->fd, SHUT_WR);
    for (int i = 0; i < 3; i++)
        ck_assert_int_eq(web_answer(web), i < 2 ? 200 : 0);
}
END_TEST

START_TEST(other_paths_and_methods_are_told_what_is_right)
{
    ck_assert_int_eq(web_get(web, "/command?PUT%20q%201h", ""), 405);
    require_match(web->head->str, "*Allow: POST\r\n*");
    for (const char *const *path = STRINGS("/jobs", "/../files.c", "/lib/"); *path; path++) {
        ck_assert_int_eq(web_get(web, *path, ""), 404);
        require_match(web->body, "*/command, /metrics, /healthz and /readyz*");
    }
    web_write(web, TEXT("DELETE / HTTP/1.1\r\n\r\nHEAD /healthz HTTP/1.1\r\n\r\n"));
    ck_assert_int_eq(web_answer(web), 405);
    ck_assert_int_eq(web_head(web), 200);
    ck_assert_int_eq(web_get(web, "/healthz", ""), 200);
    ck_assert_str_eq(web->body, "ok\n");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, each_kind_of_reply_has_its_json_and_status);
    tcase_add_test(tests, a_mistake_gets_the_protocols_own_message);
    tcase_add_test(tests, a_body_is_one_command_however_it_was_saved);
    tcase_add_test(tests, a_body_that_is_more_or_less_than_one_command_runs_nothing);
    tcase_add_test(tests, curl_can_put_and_cancel);
    tcase_add_test(tests, a_request_may_be_framed_and_cut_in_any_way);
    tcase_add_test(tests, a_request_that_is_not_clear_runs_nothing_and_ends_the_connection);
    tcase_add_test(tests, a_client_that_closes_its_side_gets_its_answers);
    tcase_add_test(tests, other_paths_and_methods_are_told_what_is_right);
}
