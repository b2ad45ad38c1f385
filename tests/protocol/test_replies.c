#include "protocol/commands.h"
#include "protocol/names.h"
#include "protocol/result.h"
#include "protocol/times.h"
#include "protocol/words.h"
#include "tests/protocol/transcript.h"
#include "tests/support/require.h"
#include "tests/support/suite.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void expect_bytes(struct buffer *out, const char *expected)
{
    ck_assert_msg(text_equal(buffer_text(out), text_of(expected)), "got %.*s",
                  TEXT_ARGS(buffer_text(out)));
    buffer_deinit(out);
}

static void expect_as_printf(int64_t number)
{
    char expected[NUMBER_BYTES_MAX + 1], written[NUMBER_BYTES_MAX];
    snprintf(expected, sizeof expected, "%" PRId64, number);
    struct text text = {written, (size_t)(number_put(written, number) - written)};
    require(text_equal(text, text_of(expected)), "%s is written as %.*s", expected,
            TEXT_ARGS(text));
}

START_TEST(numbers_are_written_as_printf_writes_them)
{
    for (int64_t group = 0; group < 10000; group++) {
        expect_as_printf(group);
        expect_as_printf(group * INT64_C(1000100010001) + 9999 - 2 * group);
        expect_as_printf(group * INT64_C(-100010001) * 10000);
    }
    for (int64_t power = 10; power <= INT64_MAX / 10; power *= 10) {
        expect_as_printf(power * 10 - 1);
        expect_as_printf(power * 10);
    }
    expect_as_printf(INT64_MAX);
    expect_as_printf(INT64_MIN);
}
END_TEST

START_TEST(only_real_utf8_passes)
{
    static const char *const good[] = {
        "", "a\x01\x7f", "\xc2\x80", "\xed\x9f\xbf", "12345678第0次", "\xf4\x8f\xbf\xbf"};
    static const char *const bad[] = {
        "\x80",         "\xc0\xaf",           "\xe0\x9f\xbf",     "\xf0\x8f\xbf\xbf",
        "\xed\xa0\x80", "\xf4\x90\x80\x80",   "\xf9\x80\x80\x80", "\xe7\xac",
        "\xc3(",        "1234567\xffstuvwxyz"};
    for (int i = 0; i < COUNT_OF(good); i++)
        ck_assert_msg(text_is_utf8(text_of(good[i])), "good %d", i);
    for (int i = 0; i < COUNT_OF(bad); i++)
        ck_assert_msg(!text_is_utf8(text_of(bad[i])), "bad %d", i);
}
END_TEST

START_TEST(a_name_is_checked_at_every_byte)
{
    struct error err;
    for (int byte = 0; byte < 256; byte++) {
        for (size_t at = 0; at < 11; at++) {
            char name[] = "abcdefghijk";
            name[at] = (char)byte;
            struct text text = {name, sizeof name - 1};
            bool visible = byte > ' ' && byte <= '~';
            ck_assert(job_id_check(text, &err) == visible);
            ck_assert(queue_name_check(text, &err) == (visible && byte != '*'));
        }
    }
    ck_assert(!job_id_check(TEXT(""), &err));
    ck_assert(!job_id_check(TEXT("a\xc2\x85"), &err));
    ck_assert(!job_id_check(TEXT("é a"), &err));
}
END_TEST

START_TEST(an_error_is_one_printable_line)
{
    struct buffer out = {0};
    struct error err;
    error_set(&err, ERROR_TOO_BIG, "é\r\nOK\x1b\x7f\xc2\x9b\xe7\xac");
    reply_error(&out, &err);
    expect_bytes(&out, "ERR too_big é\\x0d\\x0aOK\\x1b\\x7f\\xc2\\x9b\\xe7\\xac\r\n");

    error_set(&err, ERROR_IO, "%s", "");
    for (int i = 0; i < ERROR_BYTES_MAX; i++)
        error_add(&err, "次");
    ck_assert(text_is_utf8(text_of(err.message)));
    ck_assert_ptr_nonnull(strstr(err.message, "次..."));
    ck_assert_ptr_nonnull(strstr(EXCERPT(text_of(err.message)), "次..."));
}
END_TEST

START_TEST(a_job_frame_carries_its_payload)
{
    struct buffer out = {0};
    reply_job(&out, &(struct job_frame){7, TEXT("q"), TEXT("A17"), -5, 2, TEXT("a\nb"), TEXT("")});
    expect_bytes(&out, "JOB 7 q A17 -5 2 3\r\na\nb\r\n");
}
END_TEST

START_TEST(only_a_close_word_is_suggested)
{
    static const char *const words[] = {"data", "listen", "max-payload", "list", NULL};
    ck_assert_pstr_eq(nearest_word(TEXT("DAAT"), words), "data");
    ck_assert_pstr_eq(nearest_word(TEXT("listn"), words), "listen");
    ck_assert_pstr_eq(nearest_word(TEXT("lost"), words), "list");
    ck_assert_pstr_eq(nearest_word(TEXT("max"), words), "max-payload");
    ck_assert_ptr_null(nearest_word(TEXT("port"), words));
    ck_assert_ptr_null(nearest_word(TEXT(""), words));
}
END_TEST

static void reply_help(struct buffer *out, struct text topic)
{
    struct buffer lines = {0};
    struct error err;
    struct result result = help_add_topic(&lines, topic, &err)
                               ? (struct result){VERB_HELP, .data = buffer_text(&lines)}
                               : result_of_error(&err);
    result_add_reply(out, &result);
    buffer_deinit(&lines);
}

static void expect_help(struct text topic, const char *mention)
{
    struct buffer out = {0};
    reply_help(&out, topic);
    buffer_add(&out, TEXT("\0"));
    const char *line = buffer_text(&out).data;
    ck_assert_msg(strstr(line, mention), "HELP %s lacks %s", EXCERPT(topic), mention);
    for (const char *end; strncmp(line, "# ", 2) == 0 && (end = strstr(line, "\r\n"));
         line = end + 2)
        ck_assert_int_lt(end - line, 80);
    ck_assert_str_eq(line, "OK\r\n");
    buffer_deinit(&out);
}

START_TEST(help_is_comment_lines_and_then_ok)
{
    for (enum verb verb = 0; verb < VERB_COUNT; verb++) {
        expect_help(TEXT(""), command_specs[verb].summary);
        expect_help(command_specs[verb].name, command_specs[verb].examples[0]);
    }
    expect_help(TEXT("sub"), "ack=manual|auto");
    expect_help(TEXT("queue"), "Default: 6h.");
    expect_help(TEXT("TIMES"), "1h30m");
    struct buffer out = {0};
    reply_help(&out, TEXT("cancl"));
    expect_bytes(&out, "ERR unknown 'cancl' is not a command; did you mean CANCEL? HELP lists the "
                       "commands\r\n");
}
END_TEST

START_TEST(the_times_in_help_are_right)
{
    struct when when;
    struct error err;
    for (const struct time_form *form = time_forms; form->name; form++)
        for (struct text rest = text_of(form->examples); rest.size;) {
            struct text word = word_take(&rest);
            ck_assert_msg(when_parse(when_word_finish(&word, &rest), &when, &err), "%s",
                          form->name);
        }
}
END_TEST

START_TEST(the_reference_page_is_current)
{
    int status =
        system("for page in docs/commands.md docs/protocol.md docs/times.md; do "
               "\"$DELAYQ_TEST_BUILD/protocol-reference\" <$page | diff -u $page - || exit; done");
    ck_assert_msg(status == 0, "a page is stale: run make docs");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, numbers_are_written_as_printf_writes_them);
    tcase_add_test(tests, only_real_utf8_passes);
    tcase_add_test(tests, a_name_is_checked_at_every_byte);
    tcase_add_test(tests, an_error_is_one_printable_line);
    tcase_add_test(tests, a_job_frame_carries_its_payload);
    tcase_add_test(tests, only_a_close_word_is_suggested);
    tcase_add_test(tests, help_is_comment_lines_and_then_ok);
    tcase_add_test(tests, the_times_in_help_are_right);
    tcase_add_test(tests, the_reference_page_is_current);
}
