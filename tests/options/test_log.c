#include "daemon/log/log.h"
#include "tests/options/capture.h"
#include "tests/support/require.h"
#include "tests/support/suite.h"
#include "tests/support/wire.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 4, LINES_EACH = 2000 };

START_TEST(a_line_has_time_level_and_only_text)
{
    capture_start();
    errno = EPIPE;
    log_write(LOG_LEVEL_WARNING, "queue %s", "a\nb\033第");
    int errno_after = errno;
    log_write(LOG_LEVEL_DEBUG, "hidden");
    const char *output = capture_finish();
    require_match(output, "2*-*-*T*:*:*.*Z warning: queue a\\x0?b\\x1?第\n");
    ck_assert_int_eq(errno_after, EPIPE);
}
END_TEST

START_TEST(a_json_line_holds_any_message_as_one_string)
{
    capture_start();
    log_set_format(LOG_FORMAT_JSON);
    log_write(LOG_LEVEL_WARNING, "queue %s", "\",\"level\":\"x\\\n第\xff");
    const char *output = capture_finish();
    ck_assert_str_eq(strchr(output, '\n'), "\n");
    json_t *line = json_loads(output, JSON_REJECT_DUPLICATES, NULL);
    require(line, "not JSON: %s", output);
    require_match(member_string(line, "time"), "2*-*-*T*:*:*.*Z");
    ck_assert_str_eq(member_string(line, "level"), "warning");
    require_match(member_string(line, "message"), "queue \",\"level\":\"x\\\\x0a第\\xff");
    json_decref(line);
}
END_TEST

START_TEST(a_long_message_is_cut)
{
    capture_start();
    log_write(LOG_LEVEL_INFO, "%*d", 2 * LOG_MESSAGE_BYTES_MAX, 1);
    const char *message = strstr(capture_finish(), "info: ");
    ck_assert_uint_eq(strlen(message), strlen("info: \n") + LOG_MESSAGE_BYTES_MAX);
    require_match(message, "* ...\n");
}
END_TEST

START_TEST(the_journal_gets_priorities_only_on_its_own_stream)
{
    capture_start();
    struct stat status;
    fstat(STDERR_FILENO, &status);
    for (uintmax_t off = 0; off <= 1; off++) {
        char stream[64];
        snprintf(stream, sizeof stream, "%ju:%ju", (uintmax_t)status.st_dev, status.st_ino + off);
        setenv("JOURNAL_STREAM", stream, 1);
        log_write(LOG_LEVEL_ERROR, "a");
        log_write(LOG_LEVEL_INFO, "b");
    }
    const char *output = capture_finish();
    require_match(output, "<3>a\n<6>b\n2*Z error: a\n2*Z info: b\n");
}
END_TEST

static void *flood(void *unused)
{
    for (int i = 0; i < LINES_EACH; i++)
        log_write(LOG_LEVEL_WARNING, "flood");
    return unused;
}

static void flood_from_threads(void)
{
    GThread *threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = g_thread_new("flood", flood, NULL);
    for (int i = 0; i < THREADS; i++)
        g_thread_join(threads[i]);
}

struct tally {
    long written, dropped, errors;
};

static struct tally tally_of(const char *output)
{
    struct tally tally = {0};
    char *copy = g_strchomp(g_strdup(output));
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        const char *count = strstr(line, "warning: dropped ");
        tally.dropped += count ? strtol(count + strlen("warning: dropped "), NULL, 10) : 0;
        tally.written += g_str_has_suffix(line, "Z warning: flood");
        tally.errors += g_str_has_suffix(line, "Z error: grave");
    }
    g_free(copy);
    return tally;
}

START_TEST(a_flood_is_counted_by_the_exit_and_hides_no_error)
{
    capture_start();
    if (fork() == 0) {
        flood_from_threads();
        log_write(LOG_LEVEL_ERROR, "grave");
        exit(EXIT_SUCCESS);
    }
    wait(NULL);
    struct tally tally = tally_of(capture_finish());
    ck_assert_int_ge(tally.written, LOG_LINES_PER_S_MAX);
    ck_assert_int_gt(tally.dropped, 0);
    ck_assert_int_eq(tally.written + tally.dropped, THREADS * LINES_EACH);
    ck_assert_int_eq(tally.errors, 1);
}
END_TEST

START_TEST(the_next_second_brings_the_count_and_new_lines)
{
    capture_start();
    flood_from_threads();
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){now.tv_sec + 1, 0}, NULL);
    log_write(LOG_LEVEL_WARNING, "again");
    const char *output = capture_finish();
    struct tally tally = tally_of(output);
    ck_assert_int_eq(tally.written + tally.dropped, THREADS * LINES_EACH);
    ck_assert(g_str_has_suffix(output, "warning: again\n"));
}
END_TEST

START_TEST(nothing_is_dropped_while_debugging)
{
    log_set_level(LOG_LEVEL_DEBUG);
    capture_start();
    flood_from_threads();
    struct tally tally = tally_of(capture_finish());
    ck_assert_int_eq(tally.written, THREADS * LINES_EACH);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_line_has_time_level_and_only_text);
    tcase_add_test(tests, a_json_line_holds_any_message_as_one_string);
    tcase_add_test(tests, a_long_message_is_cut);
    tcase_add_test(tests, the_journal_gets_priorities_only_on_its_own_stream);
    tcase_add_test(tests, a_flood_is_counted_by_the_exit_and_hides_no_error);
    tcase_add_test(tests, the_next_second_brings_the_count_and_new_lines);
    tcase_add_test(tests, nothing_is_dropped_while_debugging);
}
