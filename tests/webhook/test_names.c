/* The pool and host names, with a resolver of the test's own that knows only loopback. */

#include "daemon/webhook/pool.h"
#include "tests/faults/hosts.h"
#include "tests/support/scratch.h"
#include "tests/support/suite.h"
#include "tests/webhook/receiver.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <stdlib.h>
#include <unistd.h>

struct resolved {
    struct addrinfo info;
    struct sockaddr_in address;
};

/* In place of the C library's. slow*.test never answer, and absent.test does not exist. */
int getaddrinfo(const char *name, const char *service, const struct addrinfo *req,
                struct addrinfo **pai)
{
    (void)req;
    while (g_str_has_prefix(name, "slow"))
        pause();
    if (strcmp(name, "absent.test") == 0)
        return EAI_NONAME;
    struct resolved *resolved = g_new0(struct resolved, 1);
    resolved->address = (struct sockaddr_in){.sin_family = AF_INET,
                                             .sin_port = htons((uint16_t)strtol(service, NULL, 10)),
                                             .sin_addr = {htonl(INADDR_LOOPBACK)}};
    resolved->info = (struct addrinfo){.ai_family = AF_INET,
                                       .ai_socktype = SOCK_STREAM,
                                       .ai_addrlen = sizeof resolved->address,
                                       .ai_addr = (struct sockaddr *)&resolved->address};
    *pai = &resolved->info;
    return 0;
}

void freeaddrinfo(struct addrinfo *ai)
{
    g_free(ai);
}

struct result {
    bool has_come;
    enum webhook_verdict verdict;
    char error[ERROR_BYTES_MAX];
};

static struct receiver receiver;
static struct webhook_settings settings = {
    .threads = 1, .concurrency = 4, .transfers_max = 4, .timeout_us = PATIENCE_US};
static char *loopback[] = {"127.0.0.1"};
static struct webhook_pool *pool;

static void set_up(void)
{
    receiver_start(&receiver, STRINGS(SECRET_A));
    settings.ca_file = (char *)receiver.ca_file;
}

static void tear_down(void)
{
    webhook_pool_destroy(pool);
    receiver_stop(&receiver);
}

static void start_pool(void)
{
    struct error err;
    pool = webhook_pool_create(&settings, webhook_budget_of(&settings, SIZE_MAX, UINT64_MAX),
                               scratch_folder(), &err);
    require(pool, "%s", err.message);
}

static void send_to(const char *host, int port, struct result *result)
{
    char url[64];
    char origin[ORIGIN_BYTES_MAX];
    struct error err;
    static const atomic_bool is_cancelled;
    struct webhook_transport transport = webhook_pool_transport(pool);
    snprintf(url, sizeof url, "%s:%d/204", host, port);
    require(transport.check_url(pool, text_of(url), origin, &err), "%s", err.message);
    *result = (struct result){0};
    ck_assert(transport.send(pool, &(struct webhook_call){.ticket = result,
                                                          .is_cancelled = &is_cancelled,
                                                          .url = text_of(url),
                                                          .origin = text_of(origin),
                                                          .webhook_id = TEXT("id")}));
    webhook_pool_flush(pool);
}

static void keep_result(void *ticket, const struct webhook_outcome *outcome)
{
    struct result *result = ticket;
    *result = (struct result){.has_come = true, .verdict = outcome->verdict};
    snprintf(result->error, sizeof result->error, "%.*s", TEXT_ARGS(outcome->error));
}

static void expect(struct result *result, enum webhook_verdict verdict, const char *error)
{
    int64_t deadline_us = steady_now_us() + PATIENCE_US;
    while (!result->has_come) {
        struct pollfd outcomes = {.fd = webhook_pool_fd(pool), .events = POLLIN};
        require(poll_until(&outcomes, 1, deadline_us), "no outcome came");
        webhook_pool_collect(pool, keep_result);
    }
    require_match(result->error, error);
    ck_assert_int_eq(result->verdict, verdict);
}

START_TEST(a_name_is_judged_by_the_address_that_it_leads_to)
{
    struct result result;
    start_pool();
    send_to("http://inside.test", receiver.http, &result);
    expect(&result, WEBHOOK_UNREACHABLE, "127.0.0.1 is not a public*--webhook-allow 127.0.0.0/8*");
    send_to("http://absent.test", receiver.http, &result);
    expect(&result, WEBHOOK_UNREACHABLE, "*resolve*absent.test*");
}

START_TEST(a_certificate_must_be_for_the_name)
{
    struct result result;
    settings.allow = (struct string_list){loopback, 1};
    start_pool();
    send_to("https://inside.test", receiver.https, &result);
    expect(&result, WEBHOOK_UNREACHABLE, "*certificate*inside.test*");
}

START_TEST(lookups_that_hang_time_out_and_stall_no_other_call)
{
    struct result slow[40];
    struct result other;
    settings.transfers_max = 1024;
    settings.allow = (struct string_list){loopback, 1};
    settings.timeout_us = US_PER_S;
    start_pool();
    for (size_t i = 0; i < G_N_ELEMENTS(slow); i++) {
        g_autofree char *host = g_strdup_printf("http://slow%zu.test", i);
        send_to(host, receiver.http, &slow[i]);
    }
    send_to("http://inside.test", receiver.http, &other);
    expect(&other, WEBHOOK_DONE, "");
    ck_assert(!slow[0].has_come);
    for (size_t i = 0; i < G_N_ELEMENTS(slow); i++)
        expect(&slow[i], WEBHOOK_UNREACHABLE, "*timed out*");
    require_member(receiver_next(&receiver), "host", "inside.test:*");
}

/* Otherwise each would make room for the next call, and their threads would pile up. */
START_TEST(past_a_few_lookups_that_hang_their_calls_stay_counted)
{
    struct result slow[10];
    struct result hung;
    settings.allow = (struct string_list){loopback, 1};
    settings.timeout_us = 500 * US_PER_MS;
    start_pool();
    for (size_t i = 0; i < G_N_ELEMENTS(slow); i++)
        send_to("http://slow.test", receiver.http, &slow[i]);
    pass_time_until(steady_now_us() + 100 * US_PER_MS);
    /* This one starts later, so it times out after all of them. */
    send_to("http://inside.test", hosts_start_hung(), &hung);
    expect(&hung, WEBHOOK_OUTAGE, "*timed out*");
    int ended = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(slow); i++)
        ended += slow[i].has_come;
    ck_assert_int_eq(ended, 2);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_name_is_judged_by_the_address_that_it_leads_to);
    tcase_add_test(tests, a_certificate_must_be_for_the_name);
    tcase_add_test(tests, lookups_that_hang_time_out_and_stall_no_other_call);
    tcase_add_test(tests, past_a_few_lookups_that_hang_their_calls_stay_counted);
}
