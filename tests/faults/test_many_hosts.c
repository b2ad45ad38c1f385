/* Webhooks to thousands of hosts keep within the limits on memory, descriptors and threads. */
#include "tests/cluster/rig.h"
#include "tests/faults/hosts.h"
#include "tests/faults/launch.h"
#include "tests/net/rig.h"

#define ALLOW "--webhook-allow", "127.0.0.0/8"
/* A call that hangs outlasts any wait of a test. */
#define NO_TIMEOUT "--webhook-timeout", "1h", "--stop-grace", "0s"

/* One job for each of `count` hosts. `words` are the queue and any options. */
static void put_for_hosts(long count, const char *words, int port, size_t payload_size)
{
    g_autofree char *payload = letters(payload_size, 0);
    g_autofree char *put =
        g_strdup_printf("PUT %s url=http://127.1.#:%d/ now %s", words, port, payload);
    ask_many(count, "OK *", put);
}

static void await_acked(const char *queue, long count)
{
    g_autofree char *pattern = g_strdup_printf("*\"acked\":%ld,*", count);
    wire_await(producer, pattern, "STATS %s", queue);
}

static void expect_delivery(const char *queue, const char *host, int port)
{
    ask("OK *", "PUT %s id=healthy attempts=1 url=http://%s:%d/ now x", queue, host, port);
    wire_await(producer, "NOT_FOUND*", "GET %s healthy", queue);
}

static long leased(void)
{
    return member_number(wire_json(producer, "STATS"), "leased");
}

static void require_peak_below(long bytes)
{
    require(daemon_peak_bytes() < bytes, "the daemon took %ld MiB of %ld",
            daemon_peak_bytes() / MEBIBYTE, bytes / MEBIBYTE);
}

START_TEST(large_payloads_for_hung_hosts_stay_within_max_memory)
{
    int hung = hosts_start_hung();
    server.arguments = STRINGS(ALLOW, NO_TIMEOUT, "--max-memory", "96MiB");
    launch_release_through("");
    scene_begin();
    for (int round = 0; round < 20; round++)
        put_for_hosts(30, "q", hung, 200 * 1000);
    expect_delivery("other", "127.2.0.1", hosts_start_healthy());
    ck_assert_int_gt(leased(), 0);
    require_peak_below(96 * MEBIBYTE);
    scene_end();
}
END_TEST

START_TEST(all_is_delivered_under_a_limit_on_address_space)
{
    static const char *const launchers[] = {"prlimit --as=268435456", "prlimit --as=134217728",
                                            "prlimit --data=67108864"};
    int healthy = hosts_start_healthy();
    server.arguments = STRINGS(ALLOW);
    launch_release_through(launchers[_i]);
    scene_begin();
    ask("OK *", "QUEUE q attempts=1");
    ask("OK", "PAUSE q");
    for (int round = 0; round < 10; round++)
        put_for_hosts(500, "q", healthy, 1);
    ask("OK", "RESUME q");
    await_acked("q", 5000);
    scene_end();
}
END_TEST

START_TEST(idle_connections_leave_descriptors_for_clients_and_the_journal)
{
    enum { HOSTS = 1200, AT_ONCE = 20, CLIENTS = 600 };
    int healthy = hosts_start_healthy();
    server.arguments = STRINGS(ALLOW, NO_TIMEOUT);
    launch_release_through("prlimit --nofile=1024");
    scene_begin();
    ask("OK *", "QUEUE q attempts=1");
    for (int host = 0; host < HOSTS; host++) {
        ask("OK *", "PUT q url=http://127.1.%d:%d/ now x", host, healthy);
        if (host % AT_ONCE == AT_ONCE - 1)
            await_acked("q", host + 1);
    }
    put_for_hosts(HOSTS, "hung", hosts_start_hung(), 1);

    struct wire *clients[CLIENTS];
    for (int i = 0; i < CLIENTS; i++)
        wire_ask(clients[i] = wire_open(server.port), "OK", "PING");
    g_autofree char *payload = letters(1000 * 1000, 0);
    for (int i = 0; i < 50; i++)
        ask("OK *", "PUT large 1h %s", payload);
    expect_delivery("q", "127.2.0.1", healthy);
    for (int i = 0; i < CLIENTS; i++)
        wire_close(clients[i]);
    scene_end();
}
END_TEST

START_TEST(hosts_that_hang_hold_up_no_other_queue_and_no_healthy_host)
{
    int healthy = hosts_start_healthy();
    server.arguments = STRINGS(ALLOW, NO_TIMEOUT);
    scene_begin();
    expect_delivery("q", "127.2.0.1", healthy);
    put_for_hosts(5000, "q", hosts_start_hung(), 1);
    expect_delivery("other", "127.2.0.2", healthy);
    expect_delivery("q", "127.2.0.1", healthy);

    for (char queue[] = "a"; queue[0] < 'm'; queue[0]++)
        put_for_hosts(400, queue, hosts_start_hung(), 1);
    expect_delivery("other", "127.2.0.3", healthy);

    /* With a queue each, they fill all the room that unknown hosts have. */
    put_for_hosts(2000, "q#", hosts_start_hung(), 1);
    expect_delivery("q", "127.2.0.1", healthy);
    expect_delivery("another", "127.2.0.2", healthy);
    ck_assert_int_le(leased(), 2048);
    scene_end();
}
END_TEST

static long threads(void)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", server.child.pid);
    g_autofree char *status = file_contents(path, NULL);
    return g_ascii_strtoll(strstr(status, "Threads:") + strlen("Threads:"), NULL, 10);
}

START_TEST(reloads_while_calls_hang_cost_no_threads_descriptors_or_memory)
{
    enum { RELOADS = 100 };
    int hung = hosts_start_hung();
    server.arguments = STRINGS(ALLOW, NO_TIMEOUT);
    launch_release_through("");
    scene_begin();
    long threads_before = threads(), descriptors_before = daemon_descriptors();
    for (int i = 0; i < RELOADS; i++) {
        ask("OK *", "PUT q id=%d url=https://127.1.%d:%d/ now x", i, i, hung);
        wire_await(producer, "*\"leased\"*", "GET q %d", i);
        /* The log takes 100 lines a second. */
        pass_time_until(steady_now_us() + 11 * US_PER_MS);
        rig_reload(&server, RELOADED);
    }
    ck_assert_int_le(threads(), threads_before + 1);
    ck_assert_int_lt(daemon_descriptors(), descriptors_before + RELOADS + 10);
    require_peak_below(64 * MEBIBYTE);
    scene_end();
}
END_TEST

START_TEST(the_limits_of_a_node_hold_over_all_its_shards)
{
    int hung = hosts_start_hung();
    const char *config =
        rig_write(NULL, "[endpoint two]\nconcurrency = 2\nurl = http://127.2.0.1:%d/\n", hung);
    struct rig rig = {.arguments = STRINGS(ALLOW, NO_TIMEOUT, "--config", config,
                                           "--webhook-transfers-max", "20")};
    rig_start(&rig, 1);
    int healthy = hosts_start_healthy();
    producer = wire_open(rig.nodes[0].port);
    ask_many(100, "OK *", "PUT q# endpoint=two now x");
    expect_delivery("other", "127.2.0.2", healthy);
    ck_assert_int_eq(leased(), 2);

    put_for_hosts(500, "q#", hung, 1);
    expect_delivery("other", "127.2.0.2", healthy);
    ck_assert_int_eq(leased(), 30);
    wire_close(producer);
    rig_stop(&rig);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, large_payloads_for_hung_hosts_stay_within_max_memory);
    tcase_add_loop_test(tests, all_is_delivered_under_a_limit_on_address_space, 0, 3);
    tcase_add_test(tests, idle_connections_leave_descriptors_for_clients_and_the_journal);
    tcase_add_test(tests, hosts_that_hang_hold_up_no_other_queue_and_no_healthy_host);
    tcase_add_test(tests, reloads_while_calls_hang_cost_no_threads_descriptors_or_memory);
    tcase_add_test(tests, the_limits_of_a_node_hold_over_all_its_shards);
}
