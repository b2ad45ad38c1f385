/* With no setting at all, the daemon stays inside the memory that it is given. */
#include "tests/faults/launch.h"

#define CONTAINER_BYTES (64 * MEBIBYTE)
enum { PIPELINE = 5000, PUTS_MAX = 10 * 1000 * 1000, CLIENTS = 100, LARGE_BYTES = 1000 * 1000 };

static struct wire *clients[CLIENTS];

static void begin_in_container(void)
{
    launch_release_in_container(CONTAINER_BYTES);
    scene_begin();
}

static void end_within_container(void)
{
    ask("OK", "PING");
    long peak = daemon_peak_bytes();
    for (size_t i = 0; i < CLIENTS; i++)
        g_clear_pointer(&clients[i], wire_close);
    scene_end();
    require(peak < CONTAINER_BYTES, "the daemon took %ld MiB of %ld", peak / MEBIBYTE,
            CONTAINER_BYTES / MEBIBYTE);
}

/* `form` takes a number. Returns how many were accepted. */
static long put_until_full(const char *form)
{
    long taken = 0;
    for (long sent = 0; taken == sent; sent += PIPELINE) {
        require(sent < PUTS_MAX, "the daemon is never full");
        struct buffer lines = {0};
        for (long i = 0; i < PIPELINE; i++)
            buffer_printf(&lines, form, sent + i);
        wire_write(producer, buffer_text(&lines));
        buffer_deinit(&lines);
        for (long i = 0; i < PIPELINE; i++)
            taken += wire_expect(producer, "*")[0] == 'O';
    }
    require_match(producer->reply, "ERR full *memory*");
    return taken;
}

static void expect_work_to_go_on(void)
{
    ask("OK late", "CANCEL first b");
    work("OK", "SUB first");
    expect_jobs("a");
    ask("OK *", "PURGE ballast");
    wire_await(producer, "OK *", "PUT first 1h x");
}

static void put_first_jobs(void)
{
    ask("OK *", "PUT first id=a now x");
    ask("OK *", "PUT first id=b now x");
    ask_many(PIPELINE, "OK *", "PUT ballast every=1h 1h x");
}

START_TEST(a_full_daemon_refuses_puts_and_goes_on)
{
    static const char *const forms[] = {"PUT q 1h x%ld\n", "PUT q%ld 1h x\n",
                                        "PUT q cron=@daily expires=1h 1h x%ld\n"};
    begin_in_container();
    put_first_jobs();
    ck_assert_int_gt(put_until_full(forms[_i]), 1000);
    scene_restart(CRASH);
    expect_work_to_go_on();
    end_within_container();
}
END_TEST

START_TEST(a_limit_on_address_space_is_kept_too)
{
    static const char *const launchers[] = {"prlimit --as=300000000", "prlimit --data=150000000"};
    launch_release_through(launchers[_i]);
    scene_begin();
    put_first_jobs();
    ck_assert_int_gt(put_until_full("PUT q%ld 1h x\n"), 1000);
    scene_restart(CRASH);
    expect_work_to_go_on();
    scene_end();
}
END_TEST

/* A job that can expire takes more room than a plain one, as does one that has failed. */
START_TEST(jobs_that_filled_the_daemon_can_all_grow)
{
    server.arguments = STRINGS("--max-memory", "64MiB");
    launch_release_through("");
    scene_begin();
    put_until_full("PUT q now x%ld\n");
    ask("OK *", "QUEUE q expires=1h");
    ask("OK *", "STATS q");
    end_within_container();
}
END_TEST

static void put_large(struct wire *wire, const char *after)
{
    g_autofree char *payload = g_strnfill(LARGE_BYTES, '"');
    g_autofree char *put = g_strdup_printf("PUT q id=large now %s\n%s", payload, after);
    wire_write(wire, text_of(put));
}

START_TEST(clients_that_stop_inside_a_large_payload_are_refused)
{
    begin_in_container();
    g_autofree char *start = g_strdup_printf("PUT q now x%*s", LARGE_BYTES, "");
    for (size_t i = 0; i < CLIENTS; i++)
        wire_write(clients[i] = wire_open(server.port), text_of(start));
    int64_t deadline_us = steady_now_us() + PATIENCE_US;
    size_t at = 0;
    for (; g_queue_is_empty(&clients[at]->replies); at = (at + 1) % CLIENTS) {
        require(steady_now_us() < deadline_us, "none is refused");
        wire_job_by(clients[at], steady_now_us() + US_PER_MS);
    }
    wire_expect(clients[at], "ERR full *");
    ask("OK *", "PUT q 1h small");
    end_within_container();
}
END_TEST

START_TEST(clients_that_stop_after_a_large_payload_hold_little)
{
    begin_in_container();
    for (size_t i = 0; i < CLIENTS; i++) {
        put_large(clients[i] = wire_open(server.port), "PI");
        wire_expect(clients[i], i ? "EXISTS *" : "OK *");
    }
    end_within_container();
}
END_TEST

START_TEST(clients_that_do_not_read_large_replies_hold_little)
{
    begin_in_container();
    put_large(producer, "");
    wire_expect(producer, "OK *");
    for (size_t i = 0; i < CLIENTS; i++) {
        clients[i] = wire_open(server.port);
        wire_write(clients[i], TEXT("GET q large\nGET q large\nGET q large\nGET q large\n"));
        ask("OK *", "PUT other 1h x");
    }
    end_within_container();
}
END_TEST

START_TEST(a_stalled_upload_does_not_keep_others_out)
{
    begin_in_container();
    g_autofree char *start = g_strdup_printf("PUT q now x%*s", LARGE_BYTES, "");
    for (size_t i = 0; i < CLIENTS / 10; i++)
        wire_write(clients[i] = wire_open(server.port), text_of(start));
    int64_t deadline_us = steady_now_us() + PATIENCE_US;
    for (bool is_taken = false; !is_taken;) {
        require(steady_now_us() < deadline_us, "a large PUT is never taken again");
        pass_time_until(steady_now_us() + 100 * US_PER_MS);
        struct wire *wire = wire_open(server.port);
        put_large(wire, "");
        const char *reply = wire_reply_or_end(wire);
        is_taken = reply && g_str_has_prefix(reply, "OK");
        wire_close(wire);
    }
    end_within_container();
}
END_TEST

START_TEST(subscriptions_count_as_memory)
{
    begin_in_container();
    ask_many(PIPELINE, "OK *", "PUT q# 1h x");
    struct buffer lines = {0};
    for (long i = 0; i < PIPELINE; i++)
        buffer_printf(&lines, "SUB q%ld\n", i);
    for (size_t i = 0; i < CLIENTS / 10; i++) {
        wire_write(clients[i] = wire_open(server.port), buffer_text(&lines));
        wire_expect(clients[i], "OK");
        for (long more = 1; more < PIPELINE; more++)
            wire_expect(clients[i], "*");
    }
    require_match(clients[CLIENTS / 10 - 1]->reply, "ERR full *memory*");
    buffer_deinit(&lines);
    end_within_container();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_full_daemon_refuses_puts_and_goes_on, 0, 3);
    tcase_add_loop_test(tests, a_limit_on_address_space_is_kept_too, 0, 2);
    tcase_add_test(tests, a_stalled_upload_does_not_keep_others_out);
    tcase_add_test(tests, subscriptions_count_as_memory);
    tcase_add_test(tests, jobs_that_filled_the_daemon_can_all_grow);
    tcase_add_test(tests, clients_that_stop_inside_a_large_payload_are_refused);
    tcase_add_test(tests, clients_that_stop_after_a_large_payload_hold_little);
    tcase_add_test(tests, clients_that_do_not_read_large_replies_hold_little);
}
