#include "tests/net/rig.h"
#include "tests/support/suite.h"
#include "tests/webhook/stage.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *config;

static void start(void)
{
    delayqd.arguments = STRINGS("--config", config);
    delayqd_start(&delayqd);
    wire = wire_open(delayqd.port);
}

START_TEST(tokens_come_and_go)
{
    const char *tokens = rig_write(NULL, TOKEN_A " put\n" TOKEN_B " all\n" TOKEN_C " all\n");
    config = rig_write(NULL, "http = 127.0.0.1:0");
    start();
    int http_port = rig_port_after(&delayqd.child, "serving HTTP on 127.0.0.1:");
    wire_ask(wire, "OK *", "PUT q id=held now x");
    rig_write(config, "http = 127.0.0.1:0\ntoken-file = %s", tokens);
    rig_reload(&delayqd, RELOADED);
    wire_expect_end(wire);

    struct wire *widened = rig_open_with(delayqd.port, TOKEN_A);
    struct wire *revoked = rig_open_with(delayqd.port, TOKEN_B);
    struct wire *narrowed = rig_open_with(delayqd.port, TOKEN_C);
    wire_ask(revoked, "OK", "SUB q");
    ck_assert_str_eq(wire_job(revoked)->id, "held");
    rig_write(tokens, TOKEN_A " put consume\n" TOKEN_C " all prefix=c.\n");
    rig_reload(&delayqd, RELOADED);
    wire_expect_end(revoked);
    wire_expect_end(narrowed);
    wire_ask(widened, "OK", "SUB q");
    ck_assert_str_eq(wire_job(widened)->id, "held");
    ck_assert_int_eq(rig_post(wire_open(http_port), TOKEN_B, "PUT q 1h x"), 401);
    ck_assert_int_eq(rig_post(wire_open(http_port), TOKEN_A, "PUT q 1h x"), 200);
    wire_close(widened);
    wire_close(revoked);
    wire_close(narrowed);
    stage_end(SIGTERM);
}
END_TEST

START_TEST(one_fault_keeps_all_the_old_settings)
{
    static const char *const faults[][2] = {
        {"lisen = x", NOT_RELOADED "/file:4: unknown key*"},
        {"tls-cert = /nonexistent\ntls-key = /nonexistent", NOT_RELOADED "tls-cert*"},
        {"[endpoint b]\nurl = http://127.0.0.1/\nsecret = x", NOT_RELOADED "[endpoint b]*"},
    };
    config = rig_write(NULL, "token-file = %s", rig_write(NULL, TOKEN_A " all"));
    start();
    wire_ask(wire, "OK", "AUTH " TOKEN_A);
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        rig_write(config, "token-file = %s\nlog-level = error\n" ALLOW_LOOPBACK "%s",
                  rig_write(NULL, TOKEN_B " all"), faults[i][0]);
        rig_reload(&delayqd, faults[i][1]);
        wire_ask(wire, "ERR auth *", "AUTH " TOKEN_B);
        wire_ask(wire, "ERR denied *", "PUT q url=http://127.0.0.1:9/ 1h x");
    }
    wire_close(wire);
    kill(delayqd.child.pid, SIGTERM);
    g_free(child_await(&delayqd.child, delayqd.child.err_path, "*info: stopping*"));
    delayqd_finish(&delayqd, 0, 0);
}
END_TEST

START_TEST(what_needs_a_restart_is_named_and_the_rest_is_taken)
{
    config = rig_write(NULL, "max-payload = 2");
    start();
    rig_write(config, "max-payload = 9\nlog-level = debug\nhttp = 127.0.0.1:0\nstop-grace = 10s\n"
                      "postgres = password=hunter2\n");
    rig_reload(&delayqd, "*warning: *need a restart: http, max-payload, postgres\n" RELOADED);
    wire_ask(wire, "ERR too_big *", "PUT q 1h abc");
    wire_ask(wire, "OK *", "PUT q id=traced 1h a");
    g_autofree char *log = child_await(&delayqd.child, delayqd.child.err_path, "*debug: *traced*");
    require(!strstr(log, "hunter2"), "%s", log);
    stage_end(SIGTERM);
}
END_TEST

START_TEST(a_slow_file_stalls_nobody_and_a_signal_meanwhile_counts)
{
    const char *tokens = rig_write(NULL, TOKEN_A " all");
    config = rig_write(NULL, "token-file = %s", tokens);
    start();
    wire_ask(wire, "OK", "AUTH " TOKEN_A);
    const char *slow = scratch_path(scratch_folder(), "slow");
    ck_assert_int_eq(mkfifo(slow, 0600), 0);
    rig_write(config, "token-file = %s", slow);
    kill(delayqd.child.pid, SIGHUP);
    int writer = open(slow, O_WRONLY | O_CLOEXEC);

    rig_write(config, "token-file = %s", rig_write(tokens, TOKEN_A " all\n" TOKEN_B " all"));
    kill(delayqd.child.pid, SIGHUP);
    wire_ask(wire, "OK *", "PUT q 1h x");
    wire_ask(wire, "ERR auth *", "AUTH " TOKEN_B);
    dprintf(writer, TOKEN_A " all");
    close(writer);
    wire_await(wire, "OK", "AUTH " TOKEN_B);
    stage_end(SIGTERM);
}
END_TEST

#define ENDPOINT(name, path) "[endpoint " name "]\nurl = " HTTP path "\n"

static int count_webhook_threads(void)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", delayqd.child.pid);
    g_autoptr(GDir) tasks = g_dir_open(path, 0, NULL);
    int count = 0;
    for (const char *task; (task = g_dir_read_name(tasks));) {
        g_autofree char *name_path = g_build_filename(path, task, "comm", NULL);
        g_autofree char *name = NULL;
        count +=
            g_file_get_contents(name_path, &name, NULL, NULL) && strcmp(name, "webhook\n") == 0;
    }
    return count;
}

START_TEST(a_transfer_ends_as_it_began_and_the_next_has_the_new_settings)
{
    stage_set_up();
    const char *secrets = rig_write(NULL, SECRET_A);
    config = rig_write(NULL, "webhook-secret-file = %s\n" ENDPOINT("a", "/hold"), secrets,
                       receiver.http);
    start();
    ck_assert_int_eq(count_webhook_threads(), 2);
    wire_ask(wire, "OK *", "PUT q id=first endpoint=a now x");
    require_member(receiver_next(&receiver), "verified", "yn");

    rig_write(secrets, SECRET_B);
    rig_write(config, "webhook-secret-file = %s\n" ENDPOINT("a", "/204") "header = X-Age: new\n",
              secrets, receiver.http);
    for (int i = 0; i < 5; i++)
        rig_reload(&delayqd, RELOADED);
    wire_ask(wire, "OK *", "PUT q id=second endpoint=a now x");
    const json_t *request = receiver_next(&receiver);
    require_member(request, "verified", "ny");
    require_member(request, "path", "/204");
    require_member(request, "x-age", "new");
    stage_await_end("second");

    stage_await_state("first", "leased");
    receiver_release(&receiver);
    stage_await_end("first");
    for (int64_t end = steady_now_us() + PATIENCE_US; count_webhook_threads() > 2; g_usleep(1000))
        require(steady_now_us() < end, "the old settings' threads are still there");
    stage_tear_down();
}
END_TEST

START_TEST(jobs_wait_for_an_endpoint_that_comes_back)
{
    stage_set_up();
    config = rig_write(NULL, ENDPOINT("a", "/204"), receiver.http);
    start();
    wire_ask(wire, "OK *", "PUT q id=a endpoint=a 1h x");
    rig_write(config, "# none");
    rig_reload(&delayqd, RELOADED);
    wire_ask(wire, "ERR *", "PUT q endpoint=a 1h x");
    wire_ask(wire, "OK *", "MOVE q a now");
    stage_await_state("a", "ready");

    rig_write(config, ENDPOINT("a", "/200"), receiver.http);
    rig_reload(&delayqd, RELOADED);
    require_member(receiver_next(&receiver), "delayq-attempt", "1");
    stage_await_end("a");
    stage_tear_down();
}
END_TEST

START_TEST(a_range_taken_away_is_closed_to_kept_connections_too)
{
    stage_set_up();
    config = rig_write(NULL, ALLOW_LOOPBACK);
    start();
    wire_ask(wire, "OK *", "PUT q id=later url=" HTTP "/204 1h x", receiver.http);
    wire_ask(wire, "OK *", "PUT q id=first url=" HTTP "/204 now x", receiver.http);
    receiver_next(&receiver);
    stage_await_end("first");

    rig_write(config, "# none");
    rig_reload(&delayqd, RELOADED);
    wire_ask(wire, "ERR denied *", "PUT q url=" HTTP "/204 now x", receiver.http);
    wire_ask(wire, "OK *", "MOVE q later now");
    require_member(stage_await_failure("later"), "last_error", "*webhook-allow*");
    stage_tear_down();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, tokens_come_and_go);
    tcase_add_test(tests, one_fault_keeps_all_the_old_settings);
    tcase_add_test(tests, what_needs_a_restart_is_named_and_the_rest_is_taken);
    tcase_add_test(tests, a_slow_file_stalls_nobody_and_a_signal_meanwhile_counts);
    tcase_add_test(tests, a_transfer_ends_as_it_began_and_the_next_has_the_new_settings);
    tcase_add_test(tests, jobs_wait_for_an_endpoint_that_comes_back);
    tcase_add_test(tests, a_range_taken_away_is_closed_to_kept_connections_too);
}
