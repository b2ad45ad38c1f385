/* Webhooks, subscribers and HTTP all press on the daemon at once, in a control group of 128 MB
 * where the kernel kills it if it takes more. */
#include "tests/faults/hosts.h"
#include "tests/faults/launch.h"
#include "tests/net/rig.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define LIMIT "128000000"
enum { CLIENTS = 50, LARGE_BYTES = 1000 * 1000, PIPELINE = 5000, SMALL_JOBS = 2000 };

static char *group; /* its folder; NULL where the machine allows none */

static bool set(const char *name, const char *value)
{
    g_autofree char *path = g_build_filename(group, name, NULL);
    FILE *file = fopen(path, "r+e");
    if (file)
        fputs(value, file);
    return file && fclose(file) == 0;
}

/* Inside our own group, so that all limits on that still hold. */
static void make_group(void)
{
    g_autofree char *groups = NULL;
    g_file_get_contents("/proc/self/cgroup", &groups, NULL, NULL);
    const char *v1 = groups ? strstr(groups, ":memory:") : NULL;
    const char *own = groups ? strchr(v1 ? v1 : groups, '/') : NULL;
    if (!v1 && groups && strstr(groups, "0::"))
        own = strchr(strstr(groups, "0::"), '/');
    group = g_strdup_printf("/sys/fs/cgroup%s%.*s/delayq-test-%d", v1 ? "/memory" : "",
                            own ? (int)strcspn(own, "\n") : 0, own ? own : "", getpid());
    if (mkdir(group, S_IRWXU) == 0 && set(v1 ? "memory.limit_in_bytes" : "memory.max", LIMIT)) {
        set(v1 ? "memory.swappiness" : "memory.swap.max", "0");
        return;
    }
    printf("skipped: cannot make a memory cgroup at %s: %s\n", group, strerror(errno));
    rmdir(group);
    g_clear_pointer(&group, g_free);
}

/* After a failure, the daemon takes a moment to die. */
static void remove_group(void)
{
    int64_t deadline_us = steady_now_us() + PATIENCE_US;
    while (group && rmdir(group) != 0 && steady_now_us() < deadline_us)
        g_usleep(1000);
    g_clear_pointer(&group, g_free);
}

static void fill_with_jobs(void)
{
    do {
        for (int i = 0; i < PIPELINE; i++)
            wire_write(producer, TEXT("PUT ballast expires=1h 1h x\n"));
        for (int i = 0; i < PIPELINE; i++)
            wire_expect(producer, "*");
    } while (producer->reply[0] == 'O');
    require_match(producer->reply, "ERR full *memory*");
}

static void put_many(long count, const char *start, int port, const char *payload)
{
    g_autofree char *put = g_strdup_printf("%s:%d/ now %s", start, port, payload);
    ask_many(count, "OK *", put);
}

START_TEST(webhooks_subscribers_and_http_fit_in_128_mb_together)
{
    if (!group)
        return;
    g_autofree char *launcher =
        g_strdup_printf("sh -c 'echo $$ >%s/cgroup.procs && exec \"$@\"' sh", group);
    launch_release_through(launcher);
    server.arguments = STRINGS("--webhook-allow", "127.0.0.0/8", "--webhook-timeout", "1h",
                               "--stop-grace", "0s", "--http", "127.0.0.1:0");
    scene_begin();
    int http_port = rig_port_after(&server.child, "serving HTTP on 127.0.0.1:");
    int hung = hosts_start_hung();

    g_autofree char *large = letters(LARGE_BYTES, 0);
    g_autofree char *put_large = g_strconcat("PUT stalled now ", large, NULL);
    ask("OK *", "QUEUE healthy attempts=1");
    ask("OK", "PAUSE healthy");
    put_many(150, "PUT hung url=http://127.1.#", hung, large);
    put_many(SMALL_JOBS, "PUT hung-tls url=https://127.2.#", hung, "x");
    put_many(SMALL_JOBS, "PUT healthy url=http://127.3.#", hosts_start_healthy(), "x");
    ask_many(CLIENTS, "OK *", put_large);
    ask_many(SMALL_JOBS, "OK *", "PUT q now x");
    fill_with_jobs();

    /* Subscribers that do not read, and uploads that do not end. */
    struct wire *clients[2 * CLIENTS];
    g_autofree char *upload =
        g_strdup_printf("POST /command HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s",
                        LARGE_BYTES + 1, large);
    for (int i = 0; i < CLIENTS; i++) {
        wire_send(clients[i] = wire_open(server.port), "SUB stalled");
        clients[CLIENTS + i] = wire_open(http_port);
        /* The daemon may close it at any point. */
        send(clients[CLIENTS + i]->socket, upload, strlen(upload), MSG_DONTWAIT);
    }

    ask("OK", "RESUME healthy");
    work("OK", "SUB q prefetch=100");
    for (int i = 0; i < SMALL_JOBS; i++)
        work("OK", "ACK %ld", wire_job(worker)->tag);
    wire_await(producer, "*\"acked\":2000,*", "STATS healthy");
    ck_assert_int_eq(rig_post(wire_open(http_port), NULL, "STATS"), 200);
    for (int i = 0; i < 2 * CLIENTS; i++)
        wire_close(clients[i]);
    scene_end();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_unchecked_fixture(tests, make_group, remove_group);
    tcase_add_test(tests, webhooks_subscribers_and_http_fit_in_128_mb_together);
}
