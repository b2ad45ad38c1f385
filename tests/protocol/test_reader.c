#include "protocol/limits.h"
#include "tests/protocol/transcript.h"
#include "tests/support/suite.h"

#include <stdlib.h>

enum { SMALL_PAYLOAD_BYTES = 20 };
static const struct feeding small = {.payload_bytes_max = SMALL_PAYLOAD_BYTES};

static void expect_all(const struct exchange *rows, int count, struct feeding feeding)
{
    for (int i = 0; i < count; i++)
        transcript_expect(rows[i].input, feeding, rows[i].expected);
}

START_TEST(lines_and_counted_payloads_are_cut_apart)
{
    static const struct exchange rows[] = {
        {INPUT("PING\nPING\r\nPING\r\0\r\n \t\n\nQUIT\n"), "PING\nPING\nPING\nQUIT\n"},
        {INPUT("PUT q 0 a\rb\0\xff\xff\r\r\n"), "PUT <q> delay=0 <a\\x0db\\x00\\xff\\xff\\x0d>\n"},
        {INPUT("PUT q bytes=6 0 \r\nQUIT\r\n\r\nPING\n"),
         "PUT <q> bytes=6 delay=0 <QUIT\\x0d\\x0a>\nPING\n"},
        {INPUT("PUT q bytes=0 0\n\nPING\n"), "PUT <q> bytes=0 delay=0\nPING\n"},
        {INPUT("PUT q id=\"\\\\\\\\\" bytes=4 0\r\0\x04\xff\xfd\x06\r\0"),
         "PUT <q> id<\\\\> bytes=4 delay=0 <\\x04\\xff\\xfd\\x06>\n"},
        {INPUT("PUT q bytes=1 0\né\nQUIT\n"), "ERR syntax no line end follows*\nCLOSE\n"},
        {INPUT("PUT q bytes=1 0\na\rb\nQUIT\n"), "ERR syntax no line end follows*\nCLOSE\n"},
        {INPUT("PUT q 0 12345678901234567890\n"), "PUT <q> delay=0 <12345678901234567890>\n"},
        {INPUT("PUT q 0 123456789012345678901\nPING\n"), "ERR too_big *at most 20 bytes*\nPING\n"},
    };
    expect_all(rows, COUNT_OF(rows), small);
}
END_TEST

/* `line` may hold one %s, which stands for `padding` bytes. */
static void expect_after(const char *line, size_t padding, const char *expected)
{
    struct buffer input = {0};
    const char *gap = strstr(line, "%s");
    buffer_add(&input, gap ? (struct text){line, (size_t)(gap - line)} : text_of(line));
    if (gap)
        buffer_printf(&input, "%0*d%s", (int)padding, 0, gap + 2);
    buffer_add(&input, TEXT("\r\nQUIT\nQUIT\nQUIT\nQUIT\nQUIT\r\nPING\n"));
    transcript_expect(buffer_text(&input), small, expected);
    buffer_deinit(&input);
}

START_TEST(announced_bytes_are_never_run)
{
    static const char *const skipped[] = {
        "PUT q bytes=24 0",
        "PTU q bytes=24 0",
        "PUTq bytes=24 0",
        "PUT a* BYTES=\"24\" 0",
        "PUT q 0 bytes=24",
        "PUT q 1h 30m id=a bytes=24",
        "PUT q 30 min bytes=24",
        "PUT my queue bytes=24 0",
        "PUT bytes=24 0",
        "PUT q bytes=24",
        "PUT q bytes=24 0 inline",
        "PUT q bytes=24 bytes=24 0",
        "PUT q id=\"a 0 b bytes=24 0",
        "PUT bytes=1 bytes=24 0",
        "RESTORE q bytes=24 0",
        "PUT q cron=\"a bytes=1 b\" bytes=24 0",
    };
    for (int i = 0; i < COUNT_OF(skipped); i++)
        expect_after(skipped[i], 0,
                     "ERR *the next 24 bytes and their line end are skipped)\nPING\n");
    static const char *const closed[] = {
        "PUT q bytes=x 0",          "PUT q bytes= 24 0",  "PUT q bytes=-24 0",
        "PUT q bytes=1 bytes=24 0", "PUT q bytes=\"24 0", "PUT q bytes=18446744073709551640 0",
    };
    for (int i = 0; i < COUNT_OF(closed); i++)
        expect_after(closed[i], 0, "ERR *the connection is closed)\nCLOSE\n");
    expect_after("PUT q bytes=23 0", 0, "ERR too_big *\nERR syntax no line end follows*\nCLOSE\n");
}
END_TEST

#define NOTHING_SKIPPED "QUIT\nQUIT\nQUIT\nQUIT\nQUIT\nPING\n"

START_TEST(bytes_in_a_payload_or_an_id_announces_nothing)
{
    expect_after("PUT a* 0 sent bytes=24", 0, "ERR syntax *\n" NOTHING_SKIPPED);
    expect_after("MOVE q bytes=24 soon", 0, "ERR syntax *\n" NOTHING_SKIPPED);
}
END_TEST

START_TEST(a_long_line_gets_one_error)
{
    /* Lines that are held whole, that are not, and every size between. */
    for (size_t size = LINE_BYTES_MAX - 8; size < LINE_BYTES_MAX + 2 * SMALL_PAYLOAD_BYTES;
         size++) {
        expect_after("PUT q id=%s bytes=24 0", size, "ERR too_big *\nPING\n");
        expect_after("PUT q id=%s 0 bytes=24", size, "ERR too_big *\nPING\n");
    }
    for (size_t size = LINE_BYTES_MAX; size < 4 * LINE_BYTES_MAX; size *= 3) {
        expect_after("%s ", size, "ERR too_big *\n" NOTHING_SKIPPED);
        expect_after("PUT q 0 x%s bytes=24", size, "ERR too_big *\n" NOTHING_SKIPPED);
        expect_after("PUT q bytes=24 0 x%s", size, "ERR too_big *\nPING\n");
        expect_after("PUT q cron=\"a 0 x%s\" bytes=24 0", size, "ERR too_big *\nPING\n");
        expect_after("PUT q bytes=1%s 0", size, "ERR too_big *\nCLOSE\n");
    }
}
END_TEST

START_TEST(the_largest_payload_is_read_and_a_larger_one_is_not_held)
{
    struct buffer input = {0};
    int size = PAYLOAD_BYTES_DEFAULT;
    buffer_printf(&input, "PUT q 0 %0*d\r\n", size, 1);
    buffer_printf(&input, "PUT q bytes=%d 0\n%0*d\n", size, size, 2);
    buffer_printf(&input, "PUT q bytes=%d 0\n%0*d\nPING\n", 2 * size, 2 * size, 3);
    /* A byte at a time, a reader that searched from the start each time would never finish. */
    transcript_expect(buffer_text(&input), (struct feeding){0},
                      "PUT <q> delay=0 <*01>\nPUT <q> *02>\nERR too_big *\nPING\n");
    buffer_deinit(&input);
}
END_TEST

START_TEST(web_requests_close_the_connection)
{
    static const char *const lines[] = {
        "GET / HTTP/1.1",     "PUT /q HTTP/1.1",  "POST / HTTP/1.1",   "GET http://h/ HTTP/1.0",
        "OPTIONS * HTTP/1.1", "post /",           "Host: localhost",   "host:h",
        "GET /%s HTTP/1.1",   "PUT /%s HTTP/1.1", "POST /%s HTTP/1.1", "Host: %s",
        "\x16\x03\x01",
    };
    for (int i = 0; i < COUNT_OF(lines); i++)
        for (size_t size = 1; size < 10 * LINE_BYTES_MAX; size *= 300)
            expect_after(lines[i], size, "CLOSE\n");
    for (size_t size = LINE_BYTES_MAX; size < LINE_BYTES_MAX + 2 * SMALL_PAYLOAD_BYTES; size++)
        expect_after("GET /%s HTTP/1.1", size, "CLOSE\n");
    expect_after("PUT /q 0 x%s", 3 * LINE_BYTES_MAX, "ERR too_big *\n" NOTHING_SKIPPED);
}
END_TEST

START_TEST(terminals_and_editors_are_understood)
{
    static const struct exchange rows[] = {
        {INPUT("\xef\xbb\xbfPING\n\xef\xbb\xbfPING\n"), "PING\nPING\n"},
        {INPUT("\xff\xfeP\0I\0"), "ERR syntax this is UTF-16*\nCLOSE\n"},
        {INPUT("\xfe\xff\0P\0I"), "ERR syntax this is UTF-16*\nCLOSE\n"},
        {INPUT("P\0I\0N\0G\0\n"), "ERR unknown *UTF-16*\n"},
        {INPUT("\xff\xf4\xff\xfd\x06PING\n"), "\xff\xfb\x06PING\n"},
        {INPUT("PUT q 3\xff\xed\xff\xfd\x06PING\n"), "\xff\xfb\x06PING\n"},
        {INPUT("PUT q bytes=5 \xff\xf4\xff\xfd\x06\nQUIT\n"), "CLOSE\n"},
        {INPUT("PUT q 0 \xff\xf4\xff\xfd\x06x\n"),
         "PUT <q> delay=0 <\\xff\\xf4\\xff\\xfd\\x06x>\n"},
        {INPUT("\xff\xfd\x03\xff\xfb\n\xff\xfa\x1f\0\n\xff\xf0\xff\xf1PING\n"), "PING\n"},
        {INPUT("PING\n\xff\xfe\x01PING\n"), "PING\nPING\n"},
        {INPUT("\x04"), "CLOSE\n"},
        {INPUT("PING\r\n\x04PING\n"), "PING\nCLOSE\n"},
    };
    expect_all(rows, COUNT_OF(rows), small);
}
END_TEST

START_TEST(a_cut_command_is_refused_at_the_end_of_input)
{
    static const struct exchange rows[] = {
        {INPUT("PING\n"), "PING\nCLOSE\n"},
        {INPUT("PING\n  "), "PING\nCLOSE\n"},
        {INPUT("PING\nPURGE q"), "PING\nERR syntax the last line has no line end*\nCLOSE\n"},
        {INPUT("PING\r"), "ERR syntax the last line has no line end*\nCLOSE\n"},
        {INPUT("PUT q bytes=2 0\nab"), "ERR syntax the input ended before the payload*\nCLOSE\n"},
        {INPUT("PUT q bytes=99 0\nab"), "ERR too_big *\nCLOSE\n"},
    };
    expect_all(rows, COUNT_OF(rows), (struct feeding){SMALL_PAYLOAD_BYTES, .ends = true});
}
END_TEST

static void add_random_line(struct buffer *input, uint64_t *seed)
{
    static const char *const starts[] = {"PUT q ",  "PUT q ", "PUT q bytes=4 ",
                                         "NACK 1 ", "PTU ",   ""};
    static const struct text pieces[] = {
        INPUT("0 "),
        INPUT("1h "),
        INPUT("now"),
        INPUT("id=a "),
        INPUT("id=\"\\\\\" "),
        INPUT("bytes=4 "),
        INPUT("reason="),
        INPUT("\""),
        INPUT("\\"),
        INPUT(" "),
        INPUT("\t"),
        INPUT("\r"),
        INPUT("\0"),
        INPUT("é"),
        INPUT("\xff"),
        INPUT("\xef\xbb\xbf"),
        INPUT("\xff\xfa"),
        INPUT("\xff\xf0"),
        INPUT("\xff\xf4\xff\xfd\x06"),
        INPUT("2027-03-01T09:00"),
    };
    static const struct text ends[] = {INPUT("\nPING\n"), INPUT("\r\nPING\r\n"),
                                       INPUT("\r\0PING\n")};
    buffer_add(input, text_of(starts[seeded_below(seed, COUNT_OF(starts))]));
    for (uint64_t left = seeded_below(seed, 5); left; left--) {
        buffer_add(input, pieces[seeded_below(seed, COUNT_OF(pieces))]);
        if (!seeded_below(seed, 50))
            buffer_printf(input, "%0*d ", LINE_BYTES_MAX - 30 + (int)seeded_below(seed, 60), 0);
    }
    buffer_add(input, ends[seeded_below(seed, COUNT_OF(ends))]);
}

START_TEST(any_split_gives_the_same_results)
{
    int puts = 0;
    for (uint64_t round = 0; round < 2000; round++) {
        uint64_t seed = round;
        struct buffer input = {0};
        for (int line = 0; line < 8; line++)
            add_random_line(&input, &seed);
        input.end -= seeded_below(&seed, 8);
        struct feeding feeding = {SMALL_PAYLOAD_BYTES, .ends = true};
        char *whole = transcript_of(buffer_text(&input), feeding);
        feeding.seed = seed;
        feeding.piece_bytes_max = (size_t)1 << seeded_below(&seed, 14);
        char *split = transcript_of(buffer_text(&input), feeding);
        ck_assert_msg(!strcmp(whole, split), "seed %d: %.900s\nbut split: %.900s", (int)round,
                      whole, split);
        puts += strstr(whole, "PUT <") != NULL;
        free(whole);
        free(split);
        buffer_deinit(&input);
    }
    ck_assert_int_gt(puts, 200);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, lines_and_counted_payloads_are_cut_apart);
    tcase_add_test(tests, announced_bytes_are_never_run);
    tcase_add_test(tests, bytes_in_a_payload_or_an_id_announces_nothing);
    tcase_add_test(tests, a_long_line_gets_one_error);
    tcase_add_test(tests, the_largest_payload_is_read_and_a_larger_one_is_not_held);
    tcase_add_test(tests, web_requests_close_the_connection);
    tcase_add_test(tests, terminals_and_editors_are_understood);
    tcase_add_test(tests, a_cut_command_is_refused_at_the_end_of_input);
    tcase_add_test(tests, any_split_gives_the_same_results);
}
