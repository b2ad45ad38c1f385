/* --backup and --check-data. */
#include "tests/ops/folders.h"

#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void expect_private(const char *folder)
{
    struct stat status;
    ck_assert(stat(folder, &status) == 0 && (status.st_mode & 077) == 0);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(entries));)
        ck_assert(stat(scratch_path(folder, name), &status) == 0 && (status.st_mode & 077) == 0);
}

static void restore(const char *backup)
{
    scene_go_down(CRASH);
    server.data = backup;
    scene_begin();
}

START_TEST(a_backup_is_private_and_holds_jobs_settings_and_the_secret)
{
    umask(0);
    scene_begin();
    const char *empty = new_folder_path();
    run_tool(server.data, "--backup", empty, WHOLE, "*");
    run_tool(empty, "--check-data", NULL, WHOLE, "*jobs        0\n*");

    ask("OK *", "QUEUE q attempts=7");
    long due_ms = due_in(ask("OK *", "PUT q id=a 1h before"));
    const char *backup = scratch_folder();
    chmod(backup, 0777);
    run_tool(server.data, "--backup", backup, WHOLE, "The backup is whole*");
    ask("OK *", "PUT q id=b 1h after");
    expect_private(backup);
    g_autofree char *secret = file_contents(scratch_path(server.data, "webhook-secret"), NULL);
    g_autofree char *copied = file_contents(scratch_path(backup, "webhook-secret"), NULL);
    ck_assert_str_eq(copied, secret);

    /* Its last job is no torn write, to be cut in silence. */
    const char *damaged = copy_of(backup);
    flip_bit(segment_path(damaged, 1), offset_of(segment_path(damaged, 1), "before"), 0);
    expect_refusal(damaged, "*is damaged*");

    restore(backup);
    expect_page("LIST q", "a");
    ck_assert_int_eq(member_number(wire_json(producer, "GET q a"), "due_ms"), due_ms);
    ask("OK {\"attempts\":7,*", "QUEUE q");
    scene_end();
}
END_TEST

/* Each round adds a job that stays, ends an earlier one, and leaves a megabyte of garbage. */
static void churn(long *round)
{
    static char *payload;
    if (!payload)
        payload = letters(1000000, 0);
    send_counted_put(producer, "churn id=big if-exists=replace", "1h", text_of(payload));
    wire_send(producer, "PUT kept id=%ld 1h x\nPUT gone id=%ld 1h x\nCANCEL gone %ld", *round,
              *round + 1, *round);
    for (int i = 0; i < 3; i++)
        wire_expect(producer, "OK*");
    wire_expect(producer, *round ? "OK" : "NOT_FOUND*");
    ++*round;
}

static bool has_ended(const struct child *child)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid;
}

/* Returns once it is stopped, just after it has begun to write the segment. */
static struct child start_backup_and_halt(const char *backup, unsigned segment)
{
    struct child copier =
        child_start(STRINGS("strace", "-o", "/dev/null", "-D", "-P", segment_path(backup, segment),
                            "-e", "inject=write:signal=STOP:when=1", built_program("delayqd"),
                            "--data", server.data, "--backup", backup),
                    STRINGS("ASAN_OPTIONS=detect_leaks=0"));
    int64_t deadline = steady_now_us() + PATIENCE_US;
    for (struct stat status; stat(segment_path(backup, segment), &status) != 0 || !status.st_size;)
        require(!poll_until(NULL, 0, steady_now_us() + 1000) && steady_now_us() < deadline,
                "the backup does not begin");
    return copier;
}

static void expect_restored(struct child *copier, const char *backup, long rounds_before)
{
    struct outcome outcome = child_finish(copier, 0);
    require(outcome.status == 0, "%s", outcome.err);
    outcome_deinit(&outcome);
    restore(backup);
    for (long round = 0; round < rounds_before; round++) {
        ask("OK {*", "GET kept %ld", round);
        ask("NOT_FOUND*", "GET gone %ld", round);
    }
    ask("OK {*", "GET churn big");
    scene_end();
}

START_TEST(a_backup_under_load_and_compaction_has_all_that_was_answered_before_it)
{
    scene_begin();
    long round = 0;
    while (access(segment_path(server.data, 2), F_OK) == 0 || round < 50)
        churn(&round);
    long rounds_before = round;
    const char *backup = new_folder_path();
    struct child copier = child_start(
        STRINGS(built_program("delayqd"), "--data", server.data, "--backup", backup), NULL);
    for (int64_t deadline = steady_now_us() + PATIENCE_US; !has_ended(&copier); churn(&round))
        require(steady_now_us() < deadline, "the backup does not end under load");
    ck_assert_int_gt(round, rounds_before);
    expect_restored(&copier, backup, rounds_before);
}
END_TEST

START_TEST(a_backup_that_compaction_overtakes_starts_over)
{
    scene_begin();
    long round = 0;
    while (round < 20)
        churn(&round);
    const char *backup = new_folder_path();
    struct child copier = start_backup_and_halt(backup, 1);
    while (access(segment_path(server.data, 3), F_OK) == 0)
        churn(&round);
    kill(copier.pid, SIGCONT);
    expect_restored(&copier, backup, 20);
    ck_assert_int_ne(access(segment_path(backup, 1), F_OK), 0);
}
END_TEST

START_TEST(a_backup_that_was_killed_is_refused)
{
    scene_begin();
    ask("OK *", "PUT q 1h x");
    const char *backup = new_folder_path();
    struct child copier = start_backup_and_halt(backup, 1);
    struct outcome outcome = child_finish(&copier, SIGKILL);
    outcome_deinit(&outcome);
    expect_refusal(backup, "*did not finish*");
    run_tool(backup, "--check-data", NULL, NOT_DONE, "*did not finish*");
    scene_end();
}
END_TEST

START_TEST(a_backup_that_cannot_be_written_leaves_nothing)
{
    scene_begin();
    ask("OK *", "PUT q 1h x");
    const char *backup = new_folder_path();
    struct outcome outcome =
        child_run(STRINGS("prlimit", "--fsize=100000", built_program("delayqd"), "--data",
                          server.data, "--backup", backup),
                  NULL, TEXT(""));
    ck_assert_int_eq(outcome.status, NOT_DONE);
    require_match(outcome.err, "*cannot write to *: File too large\n");
    ck_assert_int_ne(access(backup, F_OK), 0);
    outcome_deinit(&outcome);

    const char *file = scratch_file("mine", TEXT("x"));
    g_autofree char *taken = g_path_get_dirname(file);
    const char *before = fingerprint(taken);
    run_tool(server.data, "--backup", taken, NOT_DONE, "*is not empty*");
    run_tool(taken, "--backup", backup, NOT_DONE, "*holds no journal*");
    ck_assert_str_eq(fingerprint(taken), before);
    run_tool(backup, "--check-data", NULL, NOT_DONE, "*No such file*");
    ck_assert_int_ne(access(backup, F_OK), 0);
    scene_end();
}
END_TEST

START_TEST(the_check_counts_jobs_and_changes_nothing)
{
    scene_begin();
    ask("OK *", "QUEUE q retain=1h");
    ask_many(4, "OK *", "PUT q id=w# 1h x");
    ask("OK", "CANCEL q w0");
    put_dead_job("failed", "dead");
    ask_many(2, "OK *", "PUT q id=r# @5 x");
    ask("OK", "PAUSE q");
    long live_bytes = member_number(wire_json(producer, "STATS"), "live_bytes");
    run_tool(server.data, "--check-data", NULL, NOT_DONE, "*a delayqd runs on it*");
    scene_go_down(_i);

    const char *before = fingerprint(server.data);
    g_autofree char *report =
        g_strdup_printf("health      whole*%s*of which %ld are live\njobs        7\n*"
                        "         0          0          1          0  failed\n"
                        "         3          2          0          1  q (paused)\n"
                        "         3          2          1          1  (all)\n",
                        _i == CRASH ? "crashed" : "stopped cleanly", live_bytes);
    run_tool(server.data, "--check-data", NULL, WHOLE, report);
    ck_assert_str_eq(fingerprint(server.data), before);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_backup_is_private_and_holds_jobs_settings_and_the_secret);
    tcase_add_test(tests, a_backup_under_load_and_compaction_has_all_that_was_answered_before_it);
    tcase_add_test(tests, a_backup_that_compaction_overtakes_starts_over);
    tcase_add_test(tests, a_backup_that_was_killed_is_refused);
    tcase_add_test(tests, a_backup_that_cannot_be_written_leaves_nothing);
    tcase_add_loop_test(tests, the_check_counts_jobs_and_changes_nothing, 0, ENDING_COUNT);
}
