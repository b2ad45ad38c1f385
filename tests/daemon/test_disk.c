/* How much disk the daemon uses, and what it does when there is none. */
#include "tests/daemon/scene.h"
#include "tests/support/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#define MIB (1024L * 1024)

enum { PAYLOAD_BYTES = 512 * 1024, ALLOWANCE_BYTES = 256 * 1000 * 1000 };

static long folder_bytes(void)
{
    g_autoptr(GDir) folder = g_dir_open(server.data, 0, NULL);
    long bytes = 0;
    for (const char *name; (name = g_dir_read_name(folder));) {
        struct stat status;
        if (stat(scratch_path(server.data, name), &status) == 0)
            bytes += MAX(status.st_size, status.st_blocks * S_BLKSIZE);
    }
    return bytes;
}

static const char *put_big_job(const char *words, const char *when)
{
    g_autofree char *payload = letters(PAYLOAD_BYTES, 0);
    send_counted_put(producer, words, when, text_of(payload));
    return wire_expect(producer, "*");
}

START_TEST(endless_churn_keeps_the_folder_small_and_old_things_whole)
{
    scene_begin();
    ask("OK *", "QUEUE kept attempts=7 retain=1h");
    ask("OK", "PAUSE kept");
    long far_ms = due_in(ask("OK *", "PUT kept id=far 365d next year"));
    for (const char *const *id = STRINGS("9", "10", "cancelled", "2"); *id; id++)
        ask("OK *", "PUT kept id=%s @5 x", *id);
    ask("OK", "CANCEL kept cancelled");
    put_dead_job("failed", "dead");
    ask("OK *", "PUT failed id=gone 1h x");
    ask("OK", "CANCEL failed gone serial=shop:9");

    work("OK", "SUB q");
    for (long written = 0; written < ALLOWANCE_BYTES * 3L / 2; written += 2 * PAYLOAD_BYTES) {
        require_match(put_big_job("q id=done", "now"), "OK *");
        require_match(put_big_job("q id=timer if-exists=replace", "1h"), "OK *");
        expect_jobs("done");
        ck_assert_int_le(folder_bytes(), ALLOWANCE_BYTES);
    }
    scene_restart(CRASH);

    expect_page("LIST q", "timer");
    ask("ERR repeat *", "PUT failed id=gone serial=shop:9 1h x");
    expect_page("LIST failed", "dead");
    ask("OK *\"state\":\"dead\"*\"last_error\":\"broken\"*", "GET failed dead");
    expect_state("kept", "cancelled", "cancelled");
    ask("OK {\"attempts\":7,*\"paused\":true}", "QUEUE kept");
    ck_assert_int_eq(member_number(wire_json(producer, "GET kept far"), "due_ms"), far_ms);
    ck_assert_str_eq(member_string(producer->json, "payload"), "next year");
    ask("OK", "RESUME kept");
    work("OK", "SUB kept");
    expect_jobs("9 10 2");
    scene_end();
}
END_TEST

static long bytes_written_by_daemon(void)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/io", server.child.pid);
    g_autofree char *counts = file_contents(path, NULL);
    return strtol(strstr(counts, "wchar:") + strlen("wchar:"), NULL, 10);
}

START_TEST(moving_or_refusing_a_job_does_not_write_its_payload_again)
{
    enum { ROUNDS = 50 };
    scene_begin();
    require_match(put_big_job("q id=a", "1h"), "OK *");
    work("OK", "SUB q");
    expect_daemon_to_sleep(50000);
    long before = bytes_written_by_daemon();
    for (int i = 0; i < ROUNDS; i++) {
        ask("OK a *", "MOVE q a now");
        work("OK", "NACK %ld 1h", expect_job("a", 1)->tag);
    }
    ck_assert_int_lt(bytes_written_by_daemon() - before, ROUNDS * PAYLOAD_BYTES / 4);
    scene_end();
}
END_TEST

static void write_process_file(const char *path, const char *text)
{
    int file = open(path, O_WRONLY | O_CLOEXEC);
    require(write(file, text, strlen(text)) > 0, "cannot write %s: %s", path, g_strerror(errno));
    close(file);
}

/* A disk of 96 MiB that only this test and its children see, and that goes when they do. */
static const char *mount_small_disk(void)
{
    const char *folder = scratch_folder();
    g_autofree char *user = g_strdup_printf("0 %u 1", getuid());
    g_autofree char *group = g_strdup_printf("0 %u 1", getgid());
    require(unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0, "this test needs user namespaces: %s",
            g_strerror(errno));
    write_process_file("/proc/self/setgroups", "deny");
    write_process_file("/proc/self/uid_map", user);
    write_process_file("/proc/self/gid_map", group);
    require(mount("tmpfs", folder, "tmpfs", 0, "size=96m") == 0, "mount: %s", g_strerror(errno));
    server.data = scratch_path(folder, "data");
    return folder;
}

/* Returns how many jobs were taken before the first refusal. */
static long put_until_full(void)
{
    long taken = 0;
    while (taken * PAYLOAD_BYTES < 100 * MIB && g_str_has_prefix(put_big_job("q", "now"), "OK "))
        taken++;
    require_match(producer->reply, "ERR full *");
    return taken;
}

static void await_room(void)
{
    g_autofree char *payload = letters(PAYLOAD_BYTES, 0);
    wire_await(producer, "OK *", "PUT later 1h %s", payload);
}

START_TEST(a_disk_full_of_jobs_lets_them_finish)
{
    mount_small_disk();
    scene_begin();
    ask_many(100, "OK *", "PUT timers id=t# 1h x");
    ask("NOT_FOUND", "CANCEL timers none serial=shop:1");
    long taken = put_until_full();
    ck_assert_int_gt(taken * PAYLOAD_BYTES, 32 * MIB);
    if (_i < ENDING_COUNT)
        scene_restart(_i);

    ck_assert_int_eq(member_number(wire_json(producer, "STATS q"), "ready"), taken);
    ask_many(99, "OK", "CANCEL timers t# serial=shop:1#");
    work("OK", "SUB q");
    for (long i = 0; i < taken; i++)
        work("OK", "ACK %ld", wire_job(worker)->tag);
    await_room();
    scene_restart(CRASH);
    expect_stats("", "waiting=2 ready=0");
    scene_end();
}
END_TEST

START_TEST(a_disk_that_another_program_filled_is_used_again_once_freed)
{
    const char *ballast = scratch_path(mount_small_disk(), "ballast");
    scene_begin();
    ask_many(100, "OK *", "PUT timers id=t# 1h x");
    expect_daemon_to_sleep(50000);
    int file = open(ballast, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    for (off_t size = 0; fallocate(file, 0, size, 4096) == 0;)
        size += 4096;
    ck_assert_int_eq(errno, ENOSPC);
    close(file);

    long taken = put_until_full();
    require_match(put_big_job("timers id=t0 if-exists=replace", "1h"), "ERR full *");
    ask("OK *\"payload\":\"x\"*", "GET timers t0");
    ask_many(100, "OK", "CANCEL timers t#");
    expect_daemon_to_sleep(50000);
    unlink(ballast);
    await_room();
    scene_restart(CRASH);
    expect_stats("", "waiting=1");
    ck_assert_int_eq(member_number(producer->json, "ready"), taken);
    scene_end();
}
END_TEST

START_TEST(max_disk_refuses_new_jobs_as_a_full_disk_would)
{
    server.arguments = STRINGS("--max-disk", "64MiB");
    scene_begin();
    long taken = put_until_full();
    ck_assert_int_gt(taken * PAYLOAD_BYTES, 16 * MIB);
    ck_assert_int_le(folder_bytes(), 65 * MIB); /* The journal, and a few small files. */
    ask("OK *", "PURGE q");
    await_room();
    scene_end();
}
END_TEST

/* The quick form of a wedge: see also sim/test_full_disk. */
START_TEST(retained_jobs_on_a_full_disk_end_and_give_their_space_back)
{
    if (_i)
        mount_small_disk();
    else
        server.arguments = STRINGS("--max-disk", "64MiB");
    scene_begin();
    ask("OK *", "QUEUE q retain=1s");
    ask_many(100000, "OK *", "PUT q id=# 1h x");
    put_until_full();
    require_match(producer->reply, _i ? "*disk is full*" : "*--max-disk*");
    ask_many(100000, "OK", "CANCEL q #");
    ask("OK *", "PURGE q");
    wire_await(producer, "*\"retained\":0,*", "STATS q");
    await_room();
    scene_end();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, endless_churn_keeps_the_folder_small_and_old_things_whole);
    tcase_add_test(tests, moving_or_refusing_a_job_does_not_write_its_payload_again);
    tcase_add_loop_test(tests, a_disk_full_of_jobs_lets_them_finish, 0, ENDING_COUNT + 1);
    tcase_add_test(tests, a_disk_that_another_program_filled_is_used_again_once_freed);
    tcase_add_loop_test(tests, retained_jobs_on_a_full_disk_end_and_give_their_space_back, 0, 2);
    tcase_add_test(tests, max_disk_refuses_new_jobs_as_a_full_disk_would);
}
