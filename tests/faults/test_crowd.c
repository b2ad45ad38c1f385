/* Idle connections, ones that never read and ones that send a byte a second, beside one ordinary
 * client. For every hundred idle ones there is one of each other kind. */
#include "tests/faults/launch.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>

#define CONTAINER_BYTES (64 * MEBIBYTE)
enum {
    IDLE = 500,
    SECONDS = 1,
    UNREAD_JOBS_EACH = 60,
    UNREAD_JOB_BYTES = 100 * 1000,
    COMMANDS_PER_PUSH = 2000,
    DELAY_US = 10000,
    /* This tells a stall from a busy machine. The figures that are printed say more. */
    LATENESS_US_MAX = 2 * US_PER_S,
};

static long idle_count, seconds;

static GPtrArray *open_many(long count)
{
    GPtrArray *wires = g_ptr_array_new_with_free_func((GDestroyNotify)wire_close);
    while (count--) {
        g_ptr_array_add(wires, wire_open(server.port));
        if (count % 100 == 0)
            wire_ask(wires->pdata[wires->len - 1], "OK", "PING");
    }
    return wires;
}

static void send_what_fits(const struct wire *wire, struct text bytes)
{
    send(wire->socket, bytes.data, bytes.size, MSG_DONTWAIT);
}

/* Half of them are sent jobs, and the others ask for more and more. */
static void pester(const GPtrArray *deaf, const GPtrArray *slow, long second)
{
    static const char line[] = "PUT slow 1h x\n";
    struct buffer commands = {0};
    for (int i = 0; i < COMMANDS_PER_PUSH; i++)
        buffer_add(&commands, TEXT("GET asked for\n"));
    for (guint i = 0; i < deaf->len; i++) {
        if (i % 2)
            send_what_fits(deaf->pdata[i], buffer_text(&commands));
        send_what_fits(slow->pdata[i], (struct text){line + second % (long)(sizeof line - 1), 1});
    }
    buffer_deinit(&commands);
}

static void feed_the_deaf(const GPtrArray *deaf)
{
    g_autofree char *payload = g_strnfill(UNREAD_JOB_BYTES, 'x');
    g_autofree char *put = g_strconcat("PUT unread now ", payload, NULL);
    ask("OK *", "PUT asked id=for 1h %s", payload);
    for (guint i = 0; i < deaf->len; i += 2) {
        wire_ask(deaf->pdata[i], "OK", "SUB unread prefetch=1000 lease=1h");
        ask_many(UNREAD_JOBS_EACH, "OK *", put);
    }
}

static int64_t lateness_of_a_job(void)
{
    int64_t due_us = steady_now_us() + DELAY_US;
    ask("OK *", "PUT q %dus x", DELAY_US);
    const struct wire_job *job = wire_job(worker);
    int64_t lateness_us = job->received_us - due_us;
    work("OK", "ACK %ld", job->tag);
    require(lateness_us >= 0 && lateness_us < LATENESS_US_MAX, "a job was %ld us late",
            lateness_us);
    return lateness_us;
}

static int by_value(const void *a, const void *b)
{
    return (int)(*(const int64_t *)a - *(const int64_t *)b);
}

START_TEST(an_ordinary_client_is_served_beside_a_crowd)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    launch_release_in_container(CONTAINER_BYTES);
    scene_begin();
    work("OK", "SUB q");
    long alone = daemon_descriptors(), resident = daemon_resident_bytes();
    GPtrArray *idle = open_many(idle_count);
    long bytes_each = (daemon_resident_bytes() - resident) / idle_count;
    GPtrArray *deaf = open_many(idle_count / 100), *slow = open_many(idle_count / 100);
    feed_the_deaf(deaf);

    g_autoptr(GArray) latenesses = g_array_new(false, false, sizeof(int64_t));
    for (long second = 0; second < seconds; second++) {
        pester(deaf, slow, second);
        for (int64_t end_us = steady_now_us() + US_PER_S; steady_now_us() < end_us;)
            g_array_append_vals(latenesses, &(int64_t){lateness_of_a_job()}, 1);
    }
    g_array_sort(latenesses, by_value);
    const int64_t *sorted = (void *)latenesses->data;
    printf("%ld idle (%ld bytes each), %u deaf, %u slow: %u jobs late by %ld us (median), %ld "
           "(p99), %ld (most); peak %ld MiB\n",
           idle_count, bytes_each, deaf->len, slow->len, latenesses->len,
           sorted[latenesses->len / 2], sorted[latenesses->len * 99 / 100],
           sorted[latenesses->len - 1], daemon_peak_bytes() / MEBIBYTE);
    ck_assert_int_ge(daemon_descriptors(), alone + idle_count + slow->len);
    ck_assert_int_lt(daemon_peak_bytes(), CONTAINER_BYTES);

    g_ptr_array_unref(idle);
    g_ptr_array_unref(deaf);
    g_ptr_array_unref(slow);
    wire_await(producer, "*\"connections\":2,*", "STATS");
    scene_end();
}
END_TEST

void add_tests(TCase *tests)
{
    idle_count = run_length("DELAYQ_TEST_IDLE", IDLE);
    seconds = run_length("DELAYQ_TEST_SECONDS", SECONDS);
    tcase_set_timeout(tests, (double)seconds + 120);
    tcase_add_test(tests, an_ordinary_client_is_served_beside_a_crowd);
}
