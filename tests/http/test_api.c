/* The JSON API: paths, members, batches and errors. */

#include "daemon/api/json_check.h"
#include "tests/http/web.h"
#include "tests/support/suite.h"

#define ERROR(code, message) "{\"error\":\"" code "\",\"message\":\"" message "\"}"
#define JOBS "/v1/queues/q/jobs"
#define DUE "\"due\":\"2096-10-02T07:06:40Z\",\"due_ms\":4000000000000"
#define LATER "\"when\":\"1h\""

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

static long count_of(const char *figure)
{
    return member_number(wire_json(site.wire, "STATS"), figure);
}

START_TEST(a_job_is_put_shown_moved_and_cancelled)
{
    web_call(web, "POST " JOBS, "{\"id\":\"a\",\"due_ms\":4000000000000,\"attempts\":3}", 201,
             "{\"id\":\"a\"," DUE ",\"replaced\":false,\"late\":false}");
    web_call(web, "POST " JOBS, "{\"id\":\"a\"," LATER "}", 409, "{\"error\":\"exists\",*" DUE "}");
    web_call(web, "GET " JOBS "/a", "", 200, "{\"id\":\"a\",*\"max_attempts\":3,*");
    web_call(web, "PUT " JOBS "/a", "{" LATER ",\"if-exists\":\"keep\"}", 409, "*");
    web_call(web, "PUT " JOBS "/a", "{" LATER ",\"id\":\"b\"}", 400, ERROR("syntax", "id is not*"));
    web_call(web, "PUT " JOBS "/a", "{" LATER ",\"id\":\"a\"}", 200, "*\"replaced\":true*");
    web_call(web, "PUT " JOBS "/b", "{\"delay_ms\":1500.5,\"cron\":null}", 201, "{\"id\":\"b\"*");
    web_call(web, "POST " JOBS "/a/move", "{\"when\":\"2090-01-01 09:00[Asia/Tokyo]\"}", 200,
             "*2090-01-01T00:00:00Z*");
    web_call(web, "POST " JOBS "/a/move", "{\"when\":\"@4000000000\"}", 200, "*" DUE "*");
    web_call(web, "GET " JOBS "?limit=1", "", 200, "{\"jobs\":[{\"id\":\"b\"*}],\"next\":\"*");
    web_call(web, "DELETE " JOBS "/a", "", 200, "{\"late\":false}");
    web_call(web, "DELETE " JOBS "/a", "", 404, ERROR("not_found", "*"));

    web_call(web, "PATCH /v1/queues/q", "{\"attempts\":5,\"rate\":\"1/s\"}", 200, "*\"1/s\"*");
    web_call(web, "PATCH /v1/queues/q", "{\"rate\":null}", 200, "{\"attempts\":5,*\"rate\":null*");
    web_call(web, "POST /v1/queues/q/pause", "", 200, "{}");
    web_call(web, "GET /v1/queues/q", "", 200, "*\"paused\":true}");
    web_call(web, "GET /v1/queues/q?attempts=1", "", 400, ERROR("unknown", "*there are none"));
    web_call(web, "GET /v1/queues?drained=false&prefix=q", "", 200,
             "{\"queues\":[{\"name\":\"q\"*");
    web_send(web, "HEAD /v1/stats", "", TEXT(""));
    ck_assert_int_eq(web_head(web), 200);
    web_call(web, "GET /v1/ping", "", 200, "{}");
}
END_TEST

START_TEST(a_patch_changes_what_it_names_in_one_step)
{
    web_call(web, "PUT " JOBS "/a",
             "{\"due_ms\":4000000000000,\"payload\":\"x\",\"group\":\"g\",\"attempts\":3,"
             "\"headers\":{\"A\":\"\\u0062 \\\"c\",\"D\":\"\"}}",
             201, "*");
    web_call(web, "PATCH " JOBS "/a", "{\"attempts\":null,\"expires\":\"1h\"}", 200,
             "{\"id\":\"a\"," DUE ",\"late\":false}");
    web_call(web, "GET " JOBS "/a", "", 200,
             "*\"group\":\"g\",\"expires\":\"1h\",\"headers\":{\"A\":\"b \\\"c\",\"D\":\"\"},"
             "\"payload\":\"x\"}");
    web_call(web, "PATCH " JOBS "/a", "{\"when\":\"now\",\"endpoint\":\"none\"}", 400, "*");
    web_call(web, "PATCH " JOBS "/a", "{\"payload\":\"\",\"headers\":{}}", 200, "*" DUE "*");
    web_call(web, "GET /v1/queues/*/jobs?group=g&payloads=yes", "", 200,
             "*\"expires\":\"1h\",\"payload\":\"\"}]*");
    wire_ask(site.wire, "OK", "SUB q");
    web_call(web, "PATCH " JOBS "/a", "{\"when\":\"now\",\"payload\":[1]}", 200, "*");
    ck_assert_str_eq(wire_job(site.wire)->payload, "[1]");
    wire_ask(site.wire, "OK {\"events\":[{*\"event\":\"moved\"*", "HISTORY q id=a");
    web_call(web, "PATCH " JOBS "/b", "{}", 404, ERROR("not_found", "*"));
    web_call(web, "DELETE /v1/queues/%2A/jobs?group=g", "", 200, "{\"count\":1}");
}
END_TEST

START_TEST(a_payload_is_stored_as_it_was_meant)
{
    const struct {
        const char *member;
        struct text stored;
    } payloads[] = {
        {"", TEXT("")},
        {",\"payload\":\"a\\n\\\"\\u00e9\\ud83d\\ude00\\u0000\\\\\"", TEXT("a\n\"é😀\0\\")},
        {",\"payload\": { \"b\":1e3, \"b\":[0.10,\"}\\u00e9\"] } ",
         TEXT("{ \"b\":1e3, \"b\":[0.10,\"}\\u00e9\"] }")},
        {",\"payload\":123456789012345678901234567890", TEXT("123456789012345678901234567890")},
        {",\"payload\":null", TEXT("null")},
        {",\"payload_base64\":\"AP\\/+/w==\"", TEXT("\0\xff\xfe\xff")},
        {",\"payload_base64\":\"\"", TEXT("")},
    };
    wire_ask(site.wire, "OK", "SUB q ack=auto");
    for (size_t i = 0; i < G_N_ELEMENTS(payloads); i++) {
        g_autofree char *body =
            g_strdup_printf("\xef\xbb\xbf\r\n{\"WHEN\":\"now\"%s}\r\n", payloads[i].member);
        web_call(web, "POST " JOBS, body, 201, "*");
        const struct wire_job *job = wire_job(site.wire);
        require(text_equal((struct text){job->payload, job->size}, payloads[i].stored),
                "%s gave %s", body, job->payload);
    }
}
END_TEST

START_TEST(any_name_can_be_given_in_a_path)
{
    static const char *const names[][2] = {
        {"a%2Fb%3F%25", "a/b?%"}, {"a+b", "a+b"}, {"%C3%A9", "é"},  {"~Lg", "."},
        {"%7ELi4=", ".."},        {"~fmE", "~a"}, {"jobs", "jobs"}, {"state=dead", "state=dead"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *start =
            g_strdup_printf("PUT /v1/queues/%s/jobs/%s", names[i][0], names[i][0]);
        web_call(web, start, "{" LATER "}", 201, "*");
        wire_ask(site.wire, "OK", "CANCEL %s %s", names[i][1], names[i][1]);
    }
}
END_TEST

static const struct {
    const char *start, *body;
    int status;
    const char *answer;
} mistakes[] = {
    {"POST " JOBS, "", 400, ERROR("syntax", "when is missing*")},
    {"POST " JOBS, "{\"when\":\"9pm Asia/Tokyo\",\"tz\":\"UTC\"}", 400,
     ERROR("syntax", "two zones*")},
    {"POST " JOBS, "{\"when\":30}", 400, ERROR("syntax", "when: a number*delay_ms*")},
    {"POST " JOBS, "{\"when\":\"30\"}", 400, ERROR("syntax", "when: *30s*")},
    {"POST " JOBS, "{\"when\":\"2027-03-01T09:00\"}", 400, ERROR("syntax", "*nor a zone*")},
    {"POST " JOBS, "{" LATER ",\"delay_ms\":5}", 400, ERROR("syntax", "delay_ms and when *")},
    {"POST " JOBS, "{\"due_ms\":1803862800}", 400, "*\"due_ms: *goes in when*"},
    {"POST " JOBS, "{\"delay_ms\":1803862800000}", 400, "*\"delay_ms: *"},
    {"POST " JOBS, "{\"delay_ms\":\"5\"}", 400, ERROR("syntax", "delay_ms: this is a string*")},
    {"POST " JOBS, "{\"delay\":\"5s\"}", 400, ERROR("unknown", "*'delay'*mean when?*")},
    {"POST " JOBS, "{\"if_exists\":1}", 400, ERROR("unknown", "*mean if-exists?*")},
    {"POST " JOBS, "{\"rate\":\"1/s\"}", 400, ERROR("unknown", "*setting of the queue*")},
    {"POST " JOBS, "{\"bytes\":1}", 400, ERROR("unknown", "*'bytes'*")},
    {"POST " JOBS, "{\"id\":7}", 400, ERROR("syntax", "id: *must be a string*A17*")},
    {"POST " JOBS, "{\"id\":\"\"}", 400, ERROR("syntax", "id: this is empty*")},
    {"POST " JOBS, "{\"id\":\"a\\r\\nPURGE q\"}", 400, ERROR("syntax", "id: *no space*")},
    {"POST " JOBS, "{\"id\":\"a\",\"id\":\"b\"}", 400, ERROR("syntax", "id is given twice*")},
    {"POST " JOBS, "{\"attempts\":0}", 400, ERROR("range", "attempts is a whole number*")},
    {"POST " JOBS, "{\"expires\":60}", 400, ERROR("syntax", "expires: *string, such as*1h*")},
    {"POST " JOBS, "{" LATER ",\"count\":2}", 400, ERROR("syntax", "count*every*")},
    {"POST " JOBS, "{\"payload\":\"\\ud83d\"}", 400, ERROR("syntax", "payload: *surrogate*")},
    {"POST " JOBS, "{\"payload_base64\":\"AP8\"}", 400, ERROR("syntax", "payload_base64: *")},
    {"POST " JOBS, "{\"payload_base64\":\"A-8=\"}", 400, ERROR("syntax", "payload_base64: *")},
    {"POST " JOBS, "{\"payload\":1,\"payload_base64\":\"\"}", 400, "*do not go together*"},
    {"POST " JOBS, "{\"headers\":{\"A\":\"b\\nC: d\"}}", 400,
     ERROR("syntax", "headers: *control*")},
    {"POST " JOBS, "{\"headers\":{\"A: b\":\"c\"}}", 400, ERROR("syntax", "headers: *colon")},
    {"POST " JOBS, "{\"headers\":{\"A\":1}}", 400, ERROR("syntax", "headers: *A must be*")},
    {"POST " JOBS, "{\"headers\":{\"Host\":\"a\"}}", 403, ERROR("denied", "headers: *Host*")},
    {"POST " JOBS, "{when:\"1h\"}", 400, ERROR("syntax", "*after 1 bytes*double quotes*")},
    {"POST " JOBS, "[{" LATER "},]", 400, ERROR("syntax", "*needs a value*")},
    {"POST " JOBS, "[{" LATER "}", 400, ERROR("syntax", "*no closing ]")},
    {"POST " JOBS, "{" LATER "}\n{" LATER "}", 400, ERROR("syntax", "*one array*")},
    {"POST " JOBS, "{" LATER ",\"payload\":[01]}", 400, ERROR("syntax", "*not JSON*")},
    {"POST " JOBS, "{" LATER ",\"payload\":\"\xe9\"}", 400, ERROR("syntax", "*payload_base64*")},
    {"POST " JOBS, "\xff\xfe{ ", 400, ERROR("syntax", "*UTF-16*")},
    {"POST " JOBS, "\x1f\x8b\x08", 400, ERROR("syntax", "*gzip*")},
    {"POST " JOBS "?id=a", "{" LATER "}", 400, ERROR("syntax", "*no query*")},
    {"PUT " JOBS "/a", "[{" LATER "}]", 400, ERROR("syntax", "*JSON object*")},
    {"PUT " JOBS "/~a!", "{" LATER "}", 400, ERROR("syntax", "*base64url*")},
    {"PUT " JOBS "/a%2", "{" LATER "}", 400, ERROR("syntax", "*%25*")},
    {"PUT " JOBS "/a%00", "{" LATER "}", 400, ERROR("syntax", "an id is*")},
    {"POST /v1/queues//jobs", "{" LATER "}", 400, ERROR("syntax", "a queue name*")},
    {"POST /v1/queues/*/jobs", "{" LATER "}", 400, ERROR("syntax", "a queue name*")},
    {"POST /v1/queues/q/job", "", 404, ERROR("unknown", "*mean /v1/queues/{queue}/jobs?*")},
    {"POST " JOBS "/a", "", 405, ERROR("unknown", "*PUT, DELETE, PATCH, GET, HEAD")},
    {"GET " JOBS "?stat=dead", "", 400, ERROR("unknown", "*parameter 'stat'*mean state?*")},
    {"GET " JOBS "?prefix=+49", "", 400, ERROR("syntax", "prefix: *%2B*")},
    {"POST /v1/ack", "{}", 400, ERROR("syntax", "receipts is missing*")},
    {"POST /v1/ack", "{\"receipt\":\"r\"}", 400, ERROR("unknown", "*mean receipts?*")},
    {"POST /v1/nack", "{\"receipts\":[1]}", 400, ERROR("syntax", "receipts: '1' is not*")},
    {"POST /v1/touch", "{\"receipts\":\"r\"}", 400, ERROR("syntax", "receipts: *array*")},
    {"GET /v1/queues/q/take", "", 405, ERROR("unknown", "*takes POST")},
    /* None of these may take every job. */
    {"DELETE " JOBS, "", 400, ERROR("syntax", "*all=yes*")},
    {"DELETE " JOBS "?all=no", "", 400, ERROR("syntax", "*all=yes*")},
    {"DELETE " JOBS "?prefix=", "", 400, ERROR("syntax", "*empty prefix*")},
    {"DELETE " JOBS "?group", "", 400, ERROR("syntax", "group: this is empty*")},
    {"DELETE " JOBS "?all=yes", "{\"dry-run\":true}", 400, ERROR("syntax", "*no body*")},
    {"DELETE " JOBS "/?all=yes", "", 400, ERROR("syntax", "an id is 1 to*")},
    {"DELETE /v1/queues/*/jobs?all=yes", "", 400, ERROR("syntax", "*only with group*")},
    {"POST /v1/queues/q/revive", "{\"id\":null}", 400, ERROR("syntax", "id: this is null*")},
};

START_TEST(a_mistake_is_named_and_changes_nothing)
{
    wire_ask(site.wire, "OK *", "RESTORE q id=kept state=dead now x");
    long put = count_of("put");
    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        struct web *own = web_open(site.port);
        web_call(own, mistakes[i].start, mistakes[i].body, mistakes[i].status, mistakes[i].answer);
        web_close(own);
    }
    g_autofree char *big = g_strdup_printf("{" LATER ",\"payload\":\"%01001d\"}", 0);
    web_call(web, "POST " JOBS, big, 413, ERROR("too_big", "*1000 bytes*"));
    ck_assert_int_eq(count_of("put"), put);
    web_call(web, "DELETE " JOBS "?state=ready", "", 200, "{\"count\":0}");
    web_call(web, "DELETE " JOBS "?all=yes&state=dead", "{}", 200, "{\"count\":1}");
}
END_TEST

static char *batch_of(int count, const char *job)
{
    GString *batch = g_string_new("[");
    for (int i = 0; i < count; i++)
        g_string_append_printf(batch, "%s%s", i ? "," : "", job);
    return g_string_free(g_string_append(batch, "]"), false);
}

START_TEST(one_bad_job_does_not_stop_a_batch)
{
    web_call(web, "POST " JOBS, " [ ] ", 200, "[]");
    web_call(web, "POST " JOBS,
             "[{\"id\":\"a\"," LATER "},{\"id\":\"\\u0062\",\"wen\":[{}],\"payload\":\"]\"},[7],"
             "{\"id\":\"a\"," LATER "},{" LATER ",\"endpoint\":\"none\"},{\"id\":\"c\"," LATER "}]",
             200,
             "[{\"id\":\"a\",*,\"status\":201},{\"error\":\"unknown\",*'wen'*,\"status\":400},"
             "{\"error\":\"syntax\",*,\"status\":400},{\"error\":\"exists\",*,\"status\":409},"
             "{\"error\":\"unknown\",*,\"status\":400},{\"id\":\"c\",*,\"status\":201}]");
    ck_assert_int_eq(count_of("put"), 2);
}
END_TEST

static json_t *post_with_key(const char *key, const char *body, int status)
{
    g_autofree char *header = g_strdup_printf("Idempotency-Key: %s\r\n", key);
    web_send(web, "POST " JOBS, header, text_of(body));
    ck_assert_int_eq(web_answer(web), status);
    return json_loads(web->body, 0, NULL);
}

START_TEST(a_key_makes_a_request_safe_to_repeat)
{
    json_decref(post_with_key("k", "{" LATER "}", 201));
    json_decref(post_with_key("\"k\"", "{" LATER "}", 409));
    require_match(web->body, "*\"id\":\"k\"*");
    json_decref(post_with_key("k", "{" LATER ",\"id\":\"own\"}", 201));
    for (const char *const *key = STRINGS("", "a b"); *key; key++) {
        json_decref(post_with_key(*key, "{" LATER "}", 400));
        require_match(web->body, "*\"Idempotency-Key*");
    }
    g_autofree char *batch = batch_of(BATCH_ITEMS_MAX, "{" LATER "}");
    for (int round = 0; round < 2; round++) {
        json_auto_t *results = post_with_key("b", batch, 200);
        ck_assert_uint_eq(json_array_size(results), BATCH_ITEMS_MAX);
        for (size_t i = 0; i < BATCH_ITEMS_MAX; i++) {
            const json_t *result = json_array_get(results, i);
            g_autofree char *id = g_strdup_printf("b:%zu", i);
            require(g_str_equal(member_string(result, "id"), id) &&
                        member_number(result, "status") == (round ? 409 : 201),
                    "job %zu has the wrong result", i);
        }
    }
    ck_assert_int_eq(count_of("put"), 2 + BATCH_ITEMS_MAX);
}
END_TEST

/* Only the start of each body is sent. */
START_TEST(a_body_past_a_limit_is_refused_before_its_end)
{
    g_autofree char *many = batch_of(BATCH_ITEMS_MAX + 1, "{" LATER "}");
    g_autofree char *deep = g_strnfill(JSON_DEPTH_MAX + 1, '[');
    const struct {
        int size;
        const char *start, *answer;
    } bodies[] = {{1000000, many, "*at most 10000 jobs*"},
                  {1000000, deep, "*128 deep*"},
                  {9000000, "[", "*at most 8388608 bytes*"}};
    for (size_t i = 0; i < G_N_ELEMENTS(bodies); i++) {
        struct web *own = web_open(site.port);
        g_autofree char *request =
            g_strdup_printf("POST " JOBS " HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s",
                            bodies[i].size, bodies[i].start);
        web_write(own, text_of(request));
        ck_assert_int_eq(web_answer(own), 413);
        require_match(own->body, bodies[i].answer);
        web_close(own);
    }
    ck_assert_int_eq(count_of("put"), 0);
}
END_TEST

/* Release it with g_free. */
static char *take_receipts(const char *body, size_t count)
{
    json_auto_t *answer =
        json_loads(web_call(web, "POST /v1/queues/q/take", body, 200, "*"), 0, NULL);
    json_auto_t *receipts = json_array();
    const json_t *jobs = json_object_get(answer, "jobs");
    ck_assert_uint_eq(json_array_size(jobs), count);
    for (size_t i = 0; i < count; i++)
        json_array_append(receipts, json_object_get(json_array_get(jobs, i), "receipt"));
    return json_dumps(receipts, JSON_COMPACT);
}

static void answer_receipts(const char *start, const char *receipts, const char *more, int status)
{
    g_autofree char *body = g_strdup_printf("{\"receipts\":%s%s}", receipts, more);
    g_autofree char *ended =
        g_strdup_printf("{\"error\":\"not_found\",*,\"receipts\":%s}", receipts);
    web_call(web, start, body, status, status == 200 ? "{}" : ended);
}

START_TEST(taken_jobs_are_answered_by_receipt_on_any_connection)
{
    g_autofree char *batch = batch_of(100, "{\"when\":\"now\"}");
    web_call(web, "POST " JOBS, batch, 200, "*");
    g_autofree char *first = take_receipts("{\"count\":100}", 100);
    web_close(web);
    web = web_open(site.port);
    answer_receipts("POST /v1/touch", first, "", 200);
    answer_receipts("POST /v1/release", first, "", 200);
    answer_receipts("POST /v1/touch", first, "", 404);

    g_autofree char *second = take_receipts("{\"count\":100,\"wait\":\"20s\"}", 100);
    answer_receipts("POST /v1/nack", second, ",\"when\":\"dead\",\"reason\":\"why\"", 200);
    answer_receipts("POST /v1/nack", second, "", 404);
    ck_assert_int_eq(count_of("dead"), 100);
    wire_ask(site.wire, "*\"last_error\":\"why\"*", "LIST q limit=1");

    web_call(web, "POST /v1/queues/q/revive", "", 200, "{\"count\":100}");
    g_autofree char *third = take_receipts("", 1);
    g_autofree char *mixed =
        g_strdup_printf("{\"receipts\":%.*s,%s}", (int)strlen(first) - 1, first, third + 1);
    g_autofree char *stale = g_strdup_printf("*\"receipts\":%s}", first);
    web_call(web, "POST /v1/ack", mixed, 404, stale);
    ck_assert_int_eq(count_of("acked"), 1);
    answer_receipts("POST /v1/ack", "[]", "", 200);
    answer_receipts("POST /v1/nack", "[]", "", 200);
}
END_TEST

static struct web *start_waiting(bool as_command)
{
    struct web *taker = web_open(site.port);
    web_send(taker, as_command ? "POST /command" : "POST /v1/queues/q/take", "",
             as_command ? TEXT("TAKE q wait=60s") : TEXT("{\"wait\":\"60s\"}"));
    wire_await(site.wire, "*\"subscribers\":1,*", "STATS");
    return taker;
}

START_TEST(a_waiting_take_ends_with_a_job_a_next_request_its_client_or_a_stop)
{
    struct web *taker = start_waiting(_i);
    wire_ask(site.wire, "OK *", "PUT q id=a now x");
    ck_assert_int_eq(web_answer(taker), 200);
    require_match(taker->body, "{\"jobs\":[{\"id\":\"a\",*\"payload\":\"x\"}]}");
    web_close(taker);

    /* The first has begun to wait when the next request comes, and the second has not. */
    taker = start_waiting(_i);
    web_write(taker, TEXT("POST /command HTTP/1.1\r\nContent-Length: 15\r\n\r\nTAKE q wait=60s"
                          "GET /healthz HTTP/1.1\r\n\r\n"));
    for (const char *const *body = STRINGS("{\"jobs\":[]}", "{\"jobs\":[]}", "ok\n"); *body;
         body++) {
        ck_assert_int_eq(web_answer(taker), 200);
        ck_assert_str_eq(taker->body, *body);
    }
    web_close(taker);

    web_close(start_waiting(_i));
    wire_await(site.wire, "*\"subscribers\":0,*", "STATS");
    wire_ask(site.wire, "OK *", "PUT q id=b now x");
    wire_ask(site.wire, "*\"state\":\"ready\"*\"attempts\":0,*", "GET q b");
    wire_ask(site.wire, "OK*", "PURGE q");

    taker = start_waiting(_i);
    tear_down();
    ck_assert_int_eq(web_answer(taker), 200);
    ck_assert_str_eq(taker->body, "{\"jobs\":[]}");
    web_close(taker);
    set_up();
}
END_TEST

static int ask_as(const char *token, const char *start, const char *body)
{
    g_autofree char *header = g_strdup_printf("Authorization: Bearer %s\r\n", token);
    web_send(web, start, header, text_of(body));
    return web_answer(web);
}

START_TEST(a_token_has_the_rights_that_it_has_on_the_protocol_port)
{
    tear_down();
    site = (struct site){0};
    site_start(&site, STRINGS("--token-file", rig_write(NULL, TOKEN_A " put prefix=q\n")));
    web = web_open(site.port);
    web_call(web, "POST " JOBS, "{" LATER "}", 401, ERROR("auth", "*"));
    web_call(web, "GET /v1/openapi.json", "", 200, "{\"openapi\":\"3.1.0\",*");
    ck_assert_int_eq(ask_as(TOKEN_A, "PUT " JOBS "/a", "{" LATER "}"), 201);
    ck_assert_int_eq(ask_as(TOKEN_A, "GET " JOBS "/a", ""), 403);
    ck_assert_int_eq(ask_as(TOKEN_A, "PUT /v1/queues/~cg/jobs/a", "{" LATER "}"), 403);
    ck_assert_int_eq(ask_as(TOKEN_A, "DELETE " JOBS "?all=yes", ""), 403);
    ck_assert_int_eq(
        ask_as(TOKEN_A, "POST " JOBS, "[{" LATER ",\"url\":\"http://127.0.0.1:9/\"},{" LATER "}]"),
        200);
    require_match(web->body, "[{\"error\":\"denied\",*webhook right*403},{\"id\":*201}]\n");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_job_is_put_shown_moved_and_cancelled);
    tcase_add_test(tests, a_patch_changes_what_it_names_in_one_step);
    tcase_add_test(tests, a_payload_is_stored_as_it_was_meant);
    tcase_add_test(tests, any_name_can_be_given_in_a_path);
    tcase_add_test(tests, a_mistake_is_named_and_changes_nothing);
    tcase_add_test(tests, one_bad_job_does_not_stop_a_batch);
    tcase_add_test(tests, a_key_makes_a_request_safe_to_repeat);
    tcase_add_test(tests, a_body_past_a_limit_is_refused_before_its_end);
    tcase_add_test(tests, taken_jobs_are_answered_by_receipt_on_any_connection);
    tcase_add_loop_test(tests, a_waiting_take_ends_with_a_job_a_next_request_its_client_or_a_stop,
                        0, 2);
    tcase_add_test(tests, a_token_has_the_rights_that_it_has_on_the_protocol_port);
}
