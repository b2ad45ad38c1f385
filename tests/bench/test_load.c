/* The load generator against a server that says what the test wants, right or wrong. */

#include "client/load/jobs.h"
#include "tests/support/require.h"
#include "tests/support/suite.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <unistd.h>

static const struct load_plan two_jobs = {
    .queue = "q", .id_bytes = 36, .payload_bytes = 20, .count = 2, .connections = 1, .depth = 2};

static struct {
    int listener;
    char port[sizeof "65535"];
    GString *script;
    GThread *thread;
    struct load_target target;
} mock;

static void *recite(G_GNUC_UNUSED void *nothing)
{
    int client = accept(mock.listener, NULL, NULL);
    char heard[4096];
    read(client, heard, sizeof heard);
    for (const char *at = mock.script->str; *at; at++)
        if (*at == '$' ? shutdown(client, SHUT_WR) : write(client, at, 1) != 1)
            break;
    while (read(client, heard, sizeof heard) > 0)
        continue;
    close(client);
    return NULL;
}

/* In the script, <idN> and <payloadN> are those of job N, and $ hangs up. */
static void mock_start(const char *script, const char *failure)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    mock.listener = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(mock.listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    ck_assert_int_eq(bind(mock.listener, (struct sockaddr *)&address, size), 0);
    ck_assert_int_eq(listen(mock.listener, 2), 0);
    getsockname(mock.listener, (struct sockaddr *)&address, &size);
    g_snprintf(mock.port, sizeof mock.port, "%d", ntohs(address.sin_port));
    bool silent = failure && strstr(failure, "did not come");
    mock.target = (struct load_target){"127.0.0.1", mock.port, &load_delayq,
                                       .patience_us = silent ? 1 : 10 * US_PER_S};

    struct load_maker maker;
    ck_assert(load_maker_init(&maker, &mock.target, &two_jobs));
    mock.script = g_string_new(script);
    for (unsigned number = 0; number <= two_jobs.count; number++) {
        const struct load_job *job = load_make(&maker, number);
        g_autofree char *id_mark = g_strdup_printf("<id%u>", number);
        g_autofree char *payload_mark = g_strdup_printf("<payload%u>", number);
        g_autofree char *id = g_strndup(job->id.data, job->id.size);
        g_autofree char *payload = g_strndup(job->payload.data, job->payload.size);
        g_string_replace(mock.script, id_mark, id, 0);
        g_string_replace(mock.script, payload_mark, payload, 0);
    }
    load_maker_deinit(&maker);
    g_string_replace(mock.script, "\n", "\r\n", 0);
    mock.thread = g_thread_new("mock", recite, NULL);
}

static void mock_finish(bool succeeded, const char *failure)
{
    g_thread_join(mock.thread);
    close(mock.listener);
    g_string_free(mock.script, true);
    ck_assert_msg(succeeded == !failure && strstr(mock.target.error, failure ? failure : ""),
                  "wanted \"%s\", got \"%s\"", failure ? failure : "", mock.target.error);
}

static const struct {
    enum load_action action;
    const char *script, *failure;
} sends[] = {
    {LOAD_PUT, "OK <id0> 1\nOK <id1> 1\n", NULL},
    {LOAD_PUT, "OK <id1> 1\nOK <id0> 1\n", "expected OK <its id>"},
    {LOAD_PUT, "OK <id0> 1\nEXISTS <id1> 1\n", "got \"EXISTS"},
    {LOAD_PUT, "OK <id0> 1\nERR full \033[2J\n", "got \"ERR full ?[2J\""},
    {LOAD_PUT, "OK <id0> 1\nOK <id1> 1 replaced\n", "1 replaced\""},
    {LOAD_PUT, "OK <id0> 1\n$", "the server closed it"},
    {LOAD_PUT, "OK <id0> 1\n", "did not come"},
    {LOAD_REPLACE, "OK <id0> 1 replaced\nOK <id1> 1 replaced\n", NULL},
    {LOAD_REPLACE, "OK <id0> 1 replaced\nOK <id1> 1\n", "<due> replaced, but"},
    {LOAD_CANCEL, "OK\nOK\n", NULL},
    {LOAD_CANCEL, "OK\nOK late\n", "got \"OK late\""},
};

START_TEST(only_right_replies_count)
{
    struct load_rate rate;
    mock_start(sends[_i].script, sends[_i].failure);
    mock_finish(load_send(&mock.target, sends[_i].action, &two_jobs, &rate), sends[_i].failure);
    ck_assert((rate.count == two_jobs.count) == !sends[_i].failure);
}
END_TEST

#define FIRST_JOB "OK\nJOB 1 q <id0> 1 1 20\n<payload0>\n"

static const struct {
    const char *script, *failure;
} drains[] = {
    {FIRST_JOB "JOB 2 q <id0> 1 1 20\n<payload0>\n", "only once"},
    {FIRST_JOB "JOB 2 q <id0> 1 1 20\n<payload1>\n", "a job that was put"},
    {FIRST_JOB "JOB 2 q <id2> 1 1 20\n<payload2>\n", "a job that was put"},
    {FIRST_JOB "JOB 2 q <id1> 1 1 21\n<payload1>x\n", "a job that was put"},
    {FIRST_JOB "JOB 2 q <id1> 1 2 20\n<payload1>\n", "first delivery"},
    {FIRST_JOB "JOB 2 q <id1> 1 1 20\n<payload1>\nNOT_FOUND 1\n", "got \"NOT_FOUND 1\""},
    {FIRST_JOB, "did not come"},
};

START_TEST(a_wrong_delivery_fails)
{
    struct load_rate rate;
    mock_start(drains[_i].script, drains[_i].failure);
    mock_finish(load_drain(&mock.target, &two_jobs, &rate), drains[_i].failure);
}
END_TEST

START_TEST(a_job_without_a_payload_is_known_by_its_id)
{
    struct load_plan plan = two_jobs;
    plan.payload_bytes = 0;
    struct load_rate rate;
    mock_start("OK\nJOB 1 q <id1> 1 1 0\n\nJOB 2 q <id1> 1 1 0\n\n", NULL);
    mock_finish(load_drain(&mock.target, &plan, &rate), "only once");
    ck_assert_uint_eq(rate.count, 1);
}
END_TEST

START_TEST(after_a_crash_late_is_right)
{
    struct load_plan plan = two_jobs;
    plan.crashed = true;
    struct load_rate rate;
    mock_start("OK late\nNOT_FOUND late\n", NULL);
    mock_finish(load_send(&mock.target, LOAD_CANCEL, &plan, &rate), "NOT_FOUND");
    ck_assert_uint_eq(rate.count, 1);
}
END_TEST

START_TEST(an_early_job_fails)
{
    struct load_plan plan = two_jobs;
    plan.delay_us = 60 * US_PER_S;
    struct load_probe probe = {.per_second = 1000};
    mock_start(FIRST_JOB, NULL);
    mock_finish(load_probe_run(&mock.target, &plan, &probe), "before it is due");
    load_probe_deinit(&probe);
}
END_TEST

START_TEST(percentiles_are_of_the_chosen_stretch)
{
    int64_t due_us[3000], late_us[3000];
    for (int i = 0; i < 3000; i++) {
        due_us[i] = i;
        late_us[i] = 2000 - i;
    }
    struct load_probe probe = {.count = 3000, .due_us = due_us, .late_us = late_us};
    struct load_lateness lateness;
    ck_assert(load_probe_lateness(&probe, 1000, 1999, &lateness));
    ck_assert_int_eq(lateness.p50_us, 500);
    ck_assert_int_eq(lateness.p99_us, 990);
    ck_assert_int_eq(lateness.p999_us, 999);
    ck_assert_int_eq(lateness.max_us, 1000);
    ck_assert(!load_probe_lateness(&probe, 3000, 4000, &lateness));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, only_right_replies_count, 0, G_N_ELEMENTS(sends));
    tcase_add_loop_test(tests, a_wrong_delivery_fails, 0, G_N_ELEMENTS(drains));
    tcase_add_test(tests, a_job_without_a_payload_is_known_by_its_id);
    tcase_add_test(tests, after_a_crash_late_is_right);
    tcase_add_test(tests, an_early_job_fails);
    tcase_add_test(tests, percentiles_are_of_the_chosen_stretch);
}
