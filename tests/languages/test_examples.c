/* The shell examples of client/examples/. test_packages.c runs the others. */
#include "tests/support/delayqd.h"
#include "tests/support/dice.h"
#include "tests/support/suite.h"
#include "tests/support/wire.h"

#include <arpa/inet.h>
#include <signal.h>
#include <unistd.h>

#define PRODUCER "client/examples/producer.sh"
#define WORKER "client/examples/worker.sh"

static struct child start_example(int port, const char *const *arguments)
{
    g_autofree char *server = g_strdup_printf("DELAYQ_SERVER=127.0.0.1:%d", port);
    return child_start(arguments, STRINGS(server));
}

static void require_end(struct child *child, int status, const char *out, const char *err)
{
    child_close_input(child);
    struct outcome outcome = child_finish(child, 0);
    require_match(outcome.err, err);
    require_match(outcome.out, out);
    ck_assert_int_eq(outcome.status, status);
    outcome_deinit(&outcome);
}

START_TEST(any_payload_goes_from_producer_to_worker)
{
    static char noise[PAYLOAD_BYTES_DEFAULT];
    struct dice dice = dice_seeded(1);
    for (size_t i = 0; i < sizeof noise; i++) {
        noise[i] = (char)dice_next(&dice);
    }
    const struct text payloads[] = {TEXT("\0\r\nERR x\r\n\n"), {noise, sizeof noise}, TEXT("")};
    const char *const ids[] = {"a\\%s$x", "订单", "*"};

    struct delayqd daemon = {0};
    delayqd_start(&daemon);
    g_autoptr(GString) expected = g_string_new("");
    for (size_t i = 0; i < G_N_ELEMENTS(payloads); i++) {
        struct child producer = start_example(daemon.port, STRINGS(PRODUCER, "q", ids[i], "1ms"));
        child_write(&producer, payloads[i]);
        require_end(&producer, 0, "OK *\n", "");
        g_string_append_printf(expected, "%s ", ids[i]);
        g_string_append_len(expected, payloads[i].data, (gssize)payloads[i].size);
        g_string_append_c(expected, '\n');
    }

    struct wire *wire = wire_open(daemon.port);
    struct child worker = start_example(daemon.port, STRINGS(WORKER, "q"));
    wire_await(wire, "*\"acked\":3,*", "STATS");
    wire_close(wire);
    delayqd_stop(&daemon);
    struct outcome outcome = child_finish(&worker, 0);
    ck_assert_str_eq(outcome.err, "the daemon closed the connection\n");
    ck_assert_int_eq(outcome.status, 1);
    ck_assert(text_equal((struct text){outcome.out, outcome.out_size},
                         (struct text){expected->str, expected->len}));
    outcome_deinit(&outcome);
}
END_TEST

START_TEST(failures_are_told_and_lose_nothing)
{
    struct delayqd daemon = {0};
    delayqd_start(&daemon);
    struct wire *wire = wire_open(daemon.port);
    wire_ask(wire, "OK a *", "PUT q id=a attempts=2 0 x");

    struct child again = start_example(daemon.port, STRINGS(PRODUCER, "q", "a", "1h"));
    require_end(&again, 0, "EXISTS a *\n", "");
    struct child ambiguous = start_example(daemon.port, STRINGS(PRODUCER, "q", "b", "30"));
    require_end(&ambiguous, 1, "", "ERR syntax *\n");
    struct child two_lines = start_example(daemon.port, STRINGS(PRODUCER, "q", "b\nPING", "0"));
    require_end(&two_lines, 1, "", "*one word*");
    struct child bad_queue = start_example(daemon.port, STRINGS(WORKER, "a*b"));
    require_end(&bad_queue, 1, "", "ERR *\n");

    struct child piped =
        start_example(daemon.port, STRINGS("sh", "-c", "\"$0\" q | sleep 0", WORKER));
    require_end(&piped, 0, "", "stdout is a pipe, *delayq sub*");
    wire_ask(wire, "*\"state\":\"ready\"*\"attempts\":0,*", "GET q a");

    /* The work is to print the job, which fails on a full device. Only a NACK leads to a second
     * attempt before the lease ends. */
    wire_ask(wire, "OK *", "QUEUE q backoff=1ms");
    struct child worker =
        start_example(daemon.port, STRINGS("sh", "-c", "exec \"$0\" q >/dev/full", WORKER));
    wire_await(wire, "*\"state\":\"dead\"*", "GET q a");
    struct outcome outcome = child_finish(&worker, SIGTERM);
    require_match(outcome.err, "*job a failed*job a failed*");
    outcome_deinit(&outcome);
    wire_close(wire);
    delayqd_stop(&daemon);
}
END_TEST

/* Run an example against a server that reads up to `request_end`, says `answer` and closes. */
static struct child run_against_dying_server(const char *const *arguments, const char *request_end,
                                             struct text answer)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    ck_assert_int_eq(bind(listener, (struct sockaddr *)&address, size), 0);
    ck_assert_int_eq(listen(listener, 1), 0);
    ck_assert_int_eq(getsockname(listener, (struct sockaddr *)&address, &size), 0);

    struct child child = start_example(ntohs(address.sin_port), arguments);
    child_close_input(&child);
    int peer = accept(listener, NULL, NULL);
    char request[100] = "";
    for (size_t used = 0; !g_str_has_suffix(request, request_end); used++) {
        require(used + 1 < sizeof request && read(peer, request + used, 1) == 1, "got %s", request);
    }
    ck_assert_int_eq(write(peer, answer.data, answer.size), (ssize_t)answer.size);
    close(peer);
    close(listener);
    return child;
}

START_TEST(what_is_cut_short_is_not_believed)
{
    struct child worker = run_against_dying_server(STRINGS(WORKER, "q"), "\r\n",
                                                   TEXT("OK\r\nJOB 1 q a 1 1 10\r\nhalf"));
    require_end(&worker, 1, "", "the daemon closed the connection\n");
    struct child producer =
        run_against_dying_server(STRINGS(PRODUCER, "q", "a", "0"), "\r\n\r\n", TEXT("OK a 17"));
    require_end(&producer, 1, "", "*may or may not*");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, any_payload_goes_from_producer_to_worker);
    tcase_add_test(tests, failures_are_told_and_lose_nothing);
    tcase_add_test(tests, what_is_cut_short_is_not_believed);
}
