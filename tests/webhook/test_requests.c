/* What a receiver gets. */

#include "tests/support/scratch.h"
#include "tests/support/suite.h"
#include "tests/webhook/stage.h"

#include <signal.h>

static void require_body(const json_t *request, struct text payload)
{
    char *encoded = g_base64_encode((const guchar *)payload.data, payload.size);
    require(strcmp(member_string(request, "body"), encoded) == 0, "the body differs: %.200s",
            member_string(request, "body"));
    require_member(request, "verified", "yn");
    g_free(encoded);
}

START_TEST(a_due_job_is_posted_signed_and_ends)
{
    /* If the proxy were obeyed, the request's path would be the whole URL. */
    char proxy[64];
    snprintf(proxy, sizeof proxy, "http_proxy=" HTTP, receiver.http);
    delayqd.variables = STRINGS(proxy, "no_proxy=", "NO_PROXY=");
    stage_start(ALLOW_LOOPBACK);
    char *reply = g_strdup(
        wire_ask(wire, "OK a *", "PUT q id=a url=" HTTP "/204 100ms {\"n\": 1}", receiver.http));
    const char *due_ms = reply + strlen("OK a ");

    const json_t *request = receiver_next(&receiver);
    require_member(request, "method", "POST");
    require_member(request, "path", "/204");
    require_member(request, "delayq-queue", "q");
    require_member(request, "delayq-id", "a");
    require_member(request, "delayq-due", due_ms);
    require_member(request, "delayq-attempt", "1");
    require_body(request, TEXT("{\"n\": 1}"));
    ck_assert_ptr_null(strchr(member_string(request, "webhook-id"), '.'));
    ck_assert_int_ge(member_number(request, "at_ms"), g_ascii_strtoll(due_ms, NULL, 10));
    stage_await_end("a");

    stage_end(SIGTERM);
    stage_start(ALLOW_LOOPBACK);
    wire_ask(wire, "NOT_FOUND*", "GET q a");
    g_free(reply);
}

START_TEST(any_payload_arrives_whole_on_one_connection_in_each_protocol)
{
    static char payload[PAYLOAD_BYTES_DEFAULT];
    for (size_t i = 0; i < sizeof payload; i++)
        payload[i] = (char)(i % 257);
    const size_t sizes[] = {300, 0, sizeof payload, 1};
    const struct {
        const char *scheme, *version;
        int port;
    } servers[] = {{"http", "1.1", receiver.http},
                   {"https", "1.1", receiver.https},
                   {"https", "2.0", receiver.http2}};

    stage_start(ALLOW_LOOPBACK "webhook-ca-file = %s\n", receiver.ca_file);
    for (size_t server = 0; server < G_N_ELEMENTS(servers); server++) {
        long port = 0;
        for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
            wire_send(wire, "PUT q id=a url=%s://127.0.0.1:%d/200?body=thanks bytes=%zu now",
                      servers[server].scheme, servers[server].port, sizes[i]);
            wire_write(wire, (struct text){payload, sizes[i]});
            wire_write(wire, TEXT("\r\n"));
            wire_expect(wire, "OK a *");

            const json_t *request = receiver_next(&receiver);
            require_member(request, "version", servers[server].version);
            require_body(request, (struct text){payload, sizes[i]});
            port = i == 0 ? member_number(request, "port") : port;
            ck_assert_int_eq(member_number(request, "port"), port);
            stage_await_end("a");
        }
    }
}

START_TEST(many_calls_at_once_over_http2_all_succeed_the_first_time)
{
    enum { JOBS = 500 };
    stage_start(ALLOW_LOOPBACK "webhook-ca-file = %s\nwebhook-concurrency = 16\n",
                receiver.ca_file);
    wire_ask(wire, "OK*", "QUEUE q url=" HTTPS "/200?body=thanks", receiver.http2);
    for (int i = 0; i < JOBS; i++)
        wire_send(wire, "PUT q now x");
    for (int i = 0; i < JOBS; i++)
        wire_expect(wire, "OK *");
    for (int i = 0; i < JOBS; i++)
        require_member(receiver_next(&receiver), "delayq-attempt", "1");
    wire_await(wire, "*\"acked\":500,*", "STATS q");
}

START_TEST(the_content_type_is_the_one_given_or_fits_the_payload)
{
    static const char *const puts[][2] = {
        {"now {\"a\":1}", "application/json"},
        {"now  [1] ", "application/json"},
        {"now [urgent] hello", "text/plain; charset=utf-8"},
        {"now", "text/plain; charset=utf-8"},
        {"bytes=3 now\r\n{\xff}", "application/octet-stream"},
        {"type=\"text/csv; header=present\" now {}", "text/csv; header=present"},
        {"endpoint=xml now {}", "application/xml"},
        {"type=text/csv;name*=utf-8''a%20b now {}", "text/csv;name*=utf-8''a%20b"},
        {"endpoint=xml type=text/csv now {}", "text/csv"},
    };
    stage_start(ALLOW_LOOPBACK "[endpoint xml]\nurl = " HTTP "/204\n"
                               "header = content-type: application/xml\n",
                receiver.http);
    wire_ask(wire, "OK*", "QUEUE q url=" HTTP "/204", receiver.http);
    for (size_t i = 0; i < G_N_ELEMENTS(puts); i++) {
        wire_ask(wire, "OK *", "PUT q %s", puts[i][0]);
        require_member(receiver_next(&receiver), "content-type", puts[i][1]);
    }
}

START_TEST(names_are_percent_encoded_and_each_firing_has_its_own_webhook_id)
{
    char *ids[3];
    stage_start(ALLOW_LOOPBACK);
    for (size_t i = 0; i < 3; i++) {
        wire_ask(wire, "OK *", "PUT büro id=a.b:5%%日 url=" HTTP "/204 @1 x", receiver.http);
        const json_t *request = receiver_next(&receiver);
        require_member(request, "delayq-queue", "b%C3%BCro");
        require_member(request, "delayq-id", "a.b:5%25%E6%97%A5");
        ids[i] = g_strdup(member_string(request, "webhook-id"));
        wire_await(wire, "NOT_FOUND*", "GET büro a.b:5%%日");
        if (i == 1) {
            stage_end(SIGTERM);
            stage_start(ALLOW_LOOPBACK);
        }
    }
    for (size_t i = 0; i < 3; i++)
        ck_assert_str_ne(ids[i], ids[(i + 1) % 3]);
    for (size_t i = 0; i < 3; i++)
        g_free(ids[i]);
}

START_TEST(each_firing_of_a_repeating_job_has_its_own_webhook_id)
{
    stage_start(ALLOW_LOOPBACK);
    wire_ask(wire, "OK a *", "PUT q id=a every=1s url=" HTTP "/204,hold @1 x", receiver.http);
    char *first = g_strdup(member_string(receiver_next(&receiver), "webhook-id"));
    const json_t *second = receiver_next(&receiver);
    ck_assert_str_ne(member_string(second, "webhook-id"), first);
    require_member(second, "delayq-attempt", "1");
    stage_end(SIGKILL);
    g_free(first);
}

START_TEST(an_endpoint_has_its_own_headers_secrets_and_certificates)
{
    stage_start("[endpoint rotating]\nurl = " HTTPS "/204\nca-file = %s\n"
                "secret = " SECRET_A "\nsecret-file = %s\n"
                "header = X-Team: billing, north\nheader = X-Empty:\nheader = User-Agent: mine\n"
                "[endpoint rotated]\nurl = " HTTP "/204\nsecret = " SECRET_B "\n"
                "[endpoint plain]\nurl = " HTTP "/204\n",
                receiver.https, receiver.ca_file, scratch_file("secret", TEXT(SECRET_B)),
                receiver.http, receiver.http);

    wire_ask(wire, "OK *", "PUT q endpoint=rotating now x");
    const json_t *request = receiver_next(&receiver);
    require_member(request, "verified", "yy");
    require_member(request, "x-team", "billing, north");
    require_member(request, "x-empty", "");
    require_member(request, "user-agent", "mine");

    wire_ask(wire, "OK *", "PUT q endpoint=rotated now x");
    require_member(receiver_next(&receiver), "verified", "ny");

    wire_ask(wire, "OK*", "QUEUE q endpoint=plain");
    wire_ask(wire, "OK *", "PUT q now x");
    request = receiver_next(&receiver);
    require_member(request, "verified", "yn");
    ck_assert_ptr_null(json_object_get(request, "x-team"));
}

START_TEST(a_url_gets_the_jobs_method_and_headers_and_the_next_job_none_of_them)
{
    stage_start(ALLOW_LOOPBACK "webhook-ca-file = %s\n", receiver.ca_file);
    for (int is_http2 = 0; is_http2 < 2; is_http2++) {
        g_autofree char *url = is_http2 ? g_strdup_printf(HTTPS "/204", receiver.http2)
                                        : g_strdup_printf(HTTP "/204", receiver.http);
        for (const char *const *method = STRINGS("PUT", "GET", "DELETE", "PATCH"); *method;
             method++) {
            bool is_get = g_str_equal(*method, "GET");
            wire_ask(wire, "OK *",
                     "PUT q id=a url=%s method=%s header=\"X-Team:  a, b \" header=Empty: "
                     "header=User-Agent:mine %s",
                     url, *method, is_get ? "now" : "header=content-type:a/b now x");
            const json_t *request = receiver_next(&receiver);
            require_member(request, "method", *method);
            require_member(request, "x-team", "a, b");
            require_member(request, "empty", "");
            require_member(request, "user-agent", "mine");
            ck_assert_pstr_eq(json_string_value(json_object_get(request, "content-type")),
                              is_get ? NULL : "a/b");
            require_body(request, is_get ? TEXT("") : TEXT("x"));
            stage_await_end("a");

            wire_ask(wire, "OK *", "PUT q id=a url=%s now y", url);
            request = receiver_next(&receiver);
            require_member(request, "method", "POST");
            ck_assert_ptr_null(json_object_get(request, "x-team"));
            require_body(request, TEXT("y"));
            stage_await_end("a");
        }
    }
}

START_TEST(an_endpoint_gets_only_the_headers_that_it_allows)
{
    stage_start("[endpoint e]\nurl = " HTTP "/204\nheader = X-Role: own\nheader = tracestate: own\n"
                "allow-header = x-tenant\n",
                receiver.http);
    wire_ask(wire, "OK *",
             "PUT q endpoint=e header=X-Tenant:7 header=X-Role:admin header=X-Other:1 "
             "header=Content-Type:a/b header=TraceParent:00-1 header=tracestate:job now x");
    const json_t *request = receiver_next(&receiver);
    require_member(request, "x-tenant", "7");
    require_member(request, "traceparent", "00-1");
    require_member(request, "tracestate", "own");
    require_member(request, "x-role", "own");
    require_member(request, "content-type", "text/plain*");
    ck_assert_ptr_null(json_object_get(request, "x-other"));
}

START_TEST(an_error_shows_no_value_of_a_jobs_headers)
{
    stage_start(ALLOW_LOOPBACK);
    wire_ask(wire, "OK *",
             "PUT q id=a url=" HTTP "/cookies header=\"Cookie: a=0123456789; b=2\" "
             "header=\"X-Phrase: let me in\" attempts=1 now x",
             receiver.http);
    receiver_next(&receiver);
    ck_assert_str_eq(member_string(stage_await_failure("a"), "last_error"),
                     "HTTP 400: [\"**********\",\"*********\"]");
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, stage_set_up, stage_tear_down);
    tcase_add_test(tests, a_due_job_is_posted_signed_and_ends);
    tcase_add_test(tests, any_payload_arrives_whole_on_one_connection_in_each_protocol);
    tcase_add_test(tests, many_calls_at_once_over_http2_all_succeed_the_first_time);
    tcase_add_test(tests, the_content_type_is_the_one_given_or_fits_the_payload);
    tcase_add_test(tests, names_are_percent_encoded_and_each_firing_has_its_own_webhook_id);
    tcase_add_test(tests, each_firing_of_a_repeating_job_has_its_own_webhook_id);
    tcase_add_test(tests, an_endpoint_has_its_own_headers_secrets_and_certificates);
    tcase_add_test(tests, a_url_gets_the_jobs_method_and_headers_and_the_next_job_none_of_them);
    tcase_add_test(tests, an_endpoint_gets_only_the_headers_that_it_allows);
    tcase_add_test(tests, an_error_shows_no_value_of_a_jobs_headers);
}
