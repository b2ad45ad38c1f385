/* What the command reads and writes, without a daemon. */

#include "client/cli/commands/local_time.h"
#include "client/cli/output/base64.h"
#include "client/cli/output/human.h"
#include "client/cli/transfer/job_line.h"
#include "client/cli/transfer/lines.h"
#include "client/cli/usage/arguments.h"
#include "client/cli/usage/help.h"
#include "client/lib/encode.h"
#include "tests/support/dice.h"
#include "tests/support/require.h"
#include "tests/support/suite.h"

#include <stdlib.h>
#include <unistd.h>

/* Saturday 2027-03-27 12:00 in Berlin, the day before the clocks go forward. */
#define NOW 1806145200

START_TEST(local_times_are_read_as_people_type_them)
{
    static const char *const cases[][2] = {
        {"13:00", "2027-03-27T12:00:00Z"},
        {"9:00", "2027-03-28T07:00:00Z"},
        {"5pm", "2027-03-27T16:00:00Z"},
        {"12:30 AM", "2027-03-27T23:30:00Z"},
        {"today 09:00:30.5", "2027-03-27T08:00:30.5Z"},
        {"Tomorrow 13:00", "2027-03-28T11:00:00Z"},
        {"2027-07-01 09:00", "2027-07-01T07:00:00Z"},
        {"2027-12-01t09:00", "2027-12-01T08:00:00Z"},
        {"2027-07-01 09:00+08:00", "2027-07-01 09:00+08:00"},
        {"9pm Asia/Tokyo", "9pm Asia/Tokyo"},
        {"9 P.M. tomorrow", "2027-03-28T19:00:00Z"},
        {"1:00:30 pm", "2027-03-27T12:00:30Z"},
        {"00:30:00", "refused: *write 30m for the delay*"},
        {"1h30m", "1h30m"},
        {"9:5", "refused: *on no clock*"},
        {"2:30", "refused: the clocks here skip 2027-03-28T02:30:00*"},
        {"2027-10-31 02:30", "refused: *2027-10-31T02:30:00+02:00 or 2027-10-31T02:30:00+01:00"},
        {"2027-02-30 09:00", "refused: there is no day 2027-02-30*"},
    };
    setenv("TZ", "Europe/Berlin", true);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        char when[WHEN_TEXT_MAX];
        struct error err;
        g_autofree char *result =
            local_time_translate(text_of(cases[i][0]), NOW * US_PER_S, false, when, &err)
                ? g_strdup(when)
                : g_strconcat("refused: ", err.message, NULL);
        require_match(result, cases[i][1]);
    }
}
END_TEST

START_TEST(durations_are_short_and_never_odd)
{
    static const struct {
        int64_t us;
        const char *text;
    } cases[] = {{340, "340us"},         {2540, "2.54ms"},   {999700, "1s"},
                 {1500000, "1.5s"},      {59600000, "1m"},   {90000000, "1m 30s"},
                 {1799000000, "29m"},    {3599900000, "1h"}, {11100000000, "3h 5m"},
                 {180000000000, "2d 2h"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct phrase phrase = human_duration(cases[i].us);
        ck_assert_str_eq(phrase.string, cases[i].text);
    }
}
END_TEST

START_TEST(base64_agrees_with_glib)
{
    struct dice dice = dice_seeded(1);
    for (size_t size = 0; size < 100; size++) {
        unsigned char bytes[100];
        for (size_t i = 0; i < size; i++)
            bytes[i] = (unsigned char)dice_next(&dice);
        g_autofree char *expected = g_base64_encode(bytes, size);
        struct buffer encoded = {0}, decoded = {0};
        base64_encode(&encoded, (struct text){(char *)bytes, size});
        ck_assert_str_eq(string_of(&encoded), expected);
        ck_assert(base64_decode(&decoded, expected));
        ck_assert(text_equal(buffer_text(&decoded), (struct text){(char *)bytes, size}));
        buffer_deinit(&encoded);
        buffer_deinit(&decoded);
    }
}
END_TEST

/* The RESTORE that it makes, or why there is none. */
static GBytes *verdict_on(struct job_line *job)
{
    struct delayq_command command;
    struct error err;
    struct buffer out = {0};
    if (!job_line_command(job, &command, &err) || !encode_command(&out, &command, &err))
        buffer_add(&out, text_of(err.message));
    return g_bytes_new_take(out.memory, out.end);
}

START_TEST(the_shortcut_for_plain_lines_agrees_with_jansson)
{
    static const char *const pieces[] = {"\"",
                                         "\\",
                                         "\\\\",
                                         "\\\"",
                                         "\\n",
                                         "\\u0041",
                                         ",",
                                         ":",
                                         "{",
                                         "}",
                                         "[",
                                         " ",
                                         "\t",
                                         "0",
                                         "-",
                                         ".5",
                                         "é",
                                         "\xff",
                                         "null",
                                         "true",
                                         ",\"id\":\"b\"",
                                         ",\"url\":null",
                                         ""};
    struct dice dice = dice_seeded(2);
    struct job_line quick = {0}, careful = {0};
    int taken = 0;
    for (int round = 0; round < 20000; round++) {
        g_autoptr(GString) line = g_string_new(
            "{\"id\":\"a\",\"queue\":\"q\",\"due\":\"@5\", \"attempts\":3,\"late\":true,"
            "\"last_error\":null,\"payload\":\"{\\\"k\\\":\\\"\\\\\\/\\b\\f\\r\\t\\\"}\"}");
        for (long edits = dice_below(&dice, 3); edits; edits--) {
            long at = dice_below(&dice, (long)line->len);
            g_string_erase(line, at, dice_below(&dice, 2));
            g_string_insert(line, at, pieces[dice_below(&dice, G_N_ELEMENTS(pieces))]);
        }
        if (!job_line_read_plain(&quick, (struct text){line->str, line->len}))
            continue;
        taken++;
        struct error err;
        json_error_t error;
        json_t *json = json_loads(line->str, JSON_REJECT_DUPLICATES, &error);
        /* jsmn passes over a comma or a colon too many, which changes no value. */
        if (!json &&
            g_regex_match_simple("near '[,:]'$|^string or '}' expected near '}'", error.text, 0, 0))
            continue;
        require(json && job_line_read(&careful, json, &err), "taken, but wrong: %s", line->str);
        json_decref(json);
        g_autoptr(GBytes) first = verdict_on(&quick), second = verdict_on(&careful);
        require(g_bytes_equal(first, second), "read differently: %s", line->str);
    }
    ck_assert_int_gt(taken, 7000);
    job_line_deinit(&quick);
    job_line_deinit(&careful);
}
END_TEST

START_TEST(lines_do_not_depend_on_how_the_bytes_arrive)
{
    size_t size;
    g_autofree char *file = g_convert("\xEF\xBB\xBF"
                                      "a😀\r\n\r\nb\rc\n\nd",
                                      -1, _i ? "UTF-16LE" : "UTF-8", "UTF-8", NULL, &size, NULL);
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    struct lines lines = {.fd = ends[0]};
    g_autoptr(GString) seen = g_string_new("");
    struct text line;
    size_t fed = 0;
    for (enum line_result result; (result = lines_next(&lines, &line)) != LINE_NO_MORE;) {
        if (result == LINE_READ) {
            g_string_append_printf(seen, "%d<%.*s>", (int)lines.number, TEXT_ARGS(line));
            continue;
        }
        ck_assert(fed < size ? write(ends[1], file + fed++, 1) == 1 : close(ends[1]) == 0);
        lines_fill(&lines);
    }
    ck_assert_str_eq(seen->str, "1<a😀>2<>3<b>4<c>5<>6<d>");
    ck_assert_int_eq(lines.error, 0);
    lines_deinit(&lines);
}
END_TEST

/* The part of an example that runs `subcommand` must pass its checks of arguments. */
static void check_example(const struct subcommand *subcommand, const char *example)
{
    g_auto(GStrv) words = NULL;
    require(g_shell_parse_argv(example, NULL, &words, NULL), "not shell: %s", example);
    bool found = false;
    for (char **start = words, **end; *start; start = end + (*end != NULL)) {
        for (end = start; *end && **end != '|' && **end != '>';)
            end++;
        if (strcmp(*start, "delayq") != 0)
            continue;
        g_autofree char **arguments = g_new0(char *, (size_t)(end - start) + 1);
        memcpy(arguments, start, (size_t)(end - start) * sizeof *start);
        struct invocation invocation;
        const struct subcommand *named;
        require(arguments_read((int)(end - start), arguments, &invocation, &named), "%s", example);
        found |= named == subcommand;
        free(invocation.words);
    }
    require(found, "%s does not show %s", example, subcommand->name);
}

START_TEST(every_subcommand_has_help_whose_examples_parse)
{
    g_autofree char *manual = NULL;
    ck_assert(g_file_get_contents("docs/cli.md", &manual, NULL, NULL));
    for (const struct subcommand *subcommand = subcommands; subcommand->name; subcommand++) {
        struct buffer help = {0};
        help_add(&help, subcommand);
        const char *examples = strstr(string_of(&help), "Examples:\n  ");
        require(examples, "%s has no examples", subcommand->name);
        g_auto(GStrv) lines = g_strsplit(examples, "\n", 0);
        for (char **line = lines + 1; **line; line++)
            check_example(subcommand, *line);
        buffer_deinit(&help);
        g_autofree char *row =
            g_strdup_printf("| `%s%s%s`", subcommand->name, *subcommand->arguments ? " " : "",
                            subcommand->arguments);
        require(strstr(manual, row), "docs/cli.md has no row %s", row);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, local_times_are_read_as_people_type_them);
    tcase_add_test(tests, durations_are_short_and_never_odd);
    tcase_add_test(tests, base64_agrees_with_glib);
    tcase_add_test(tests, the_shortcut_for_plain_lines_agrees_with_jansson);
    tcase_add_loop_test(tests, lines_do_not_depend_on_how_the_bytes_arrive, 0, 2);
    tcase_add_test(tests, every_subcommand_has_help_whose_examples_parse);
}
