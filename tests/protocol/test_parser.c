#include "protocol/commands.h"
#include "protocol/words.h"
#include "tests/protocol/transcript.h"
#include "tests/support/suite.h"

/* Each line is followed by a PING, which must still be answered. */
static void expect(const char *line, const char *expected)
{
    struct buffer input = {0}, output = {0};
    buffer_printf(&input, "%s\nPING\n", line);
    buffer_printf(&output, "%s\nPING\n", expected);
    transcript_expect(buffer_text(&input), (struct feeding){0}, buffer_text(&output).data);
    buffer_deinit(&input);
    buffer_deinit(&output);
}

static void expect_all(const char *const rows[][2], int count)
{
    for (int i = 0; i < count; i++)
        expect(rows[i][0], rows[i][1]);
}

START_TEST(commands_are_read_into_their_fields)
{
    static const char *const rows[][2] = {
        {"PUT orders id=A17 30m {\"a\":1}", "PUT <orders> id<A17> delay=1800000000 <{\"a\":1}>"},
        {" \tput  Q\tID=Aa  IF-EXISTS=Later NOW  a\tb ",
         "PUT <Q> id<Aa> if-exists=2 delay=0 < a\\x09b >"},
        {"PUT q 0", "PUT <q> delay=0"},
        {"PUT 队列 id=第0次 0 第0次", "PUT <队列> id<第0次> delay=0 <第0次>"},
        {"PUT q tz=Asia/Tokyo 1970-01-01T00:01 x", "PUT <q> tz<Asia/Tokyo> local=60000000 <x>"},
        {"PUT q cron=\"0 9 1 1 1\" tz=UTC 0", "PUT <q> cron<0 9 1 1 1> tz<UTC> delay=0"},
        {"PUT q url=http://h/?a=b type=\"text/plain; charset=\\\"x\\\"\" attempts=\"3\" 0",
         "PUT <q> url<http://h/?a=b> type<text/plain; charset=\"x\"> attempts=3 delay=0"},
        {"PUT q endpoint=a-b_c.1 expires=1ms every=2s 0",
         "PUT <q> endpoint<a-b_c.1> expires=1000 every=2000000 delay=0"},
        {"MOVE q a @1.5", "MOVE <q> id<a> instant=1500000"},
        {"LIST q state=DEAD prefix= limit=10000 after=x",
         "LIST <q> state=3 prefix<> limit=10000 after<x>"},
        {"QUEUES prefix=a", "QUEUES prefix<a>"},
        {"STATS ", "STATS"},
        {"STATS q", "STATS <q>"},
        {"SUB a* prefetch=2 lease=1s ack=auto", "SUB starting<a> prefetch=2 lease=1000000 ack=1"},
        {"UNSUB *", "UNSUB starting<>"},
        {"ACK 1  22\t333 ", "ACK #1 #22 #333"},
        {"NACK 7", "NACK #7"},
        {"NACK 7 5s reason=\"a \\\\ b\"", "NACK reason<a \\ b> #7 delay=5000000"},
        {"NACK 7 reason=\xff! DEAD", "NACK reason<?!> #7 dead=0"},
        {"QUEUE q rate=5/m url= endpoint=e backoff=\"\"",
         "QUEUE <q> url=default endpoint<e> backoff=default rate=5/60000000"},
        {"REVIVE q", "REVIVE <q>"},
        {"REVIVE q a", "REVIVE <q> id<a>"},
        {"RESTORE q id=a tried=0 retry-at=@2 ended-at=@3 late=yes clock=wall @1 x",
         "RESTORE <q> id<a> tried=0 retry-at=2000000 ended-at=3000000 late=1 clock=1 "
         "instant=1000000 <x>"},
        {"help put", "HELP topic<put>"},
    };
    expect_all(rows, COUNT_OF(rows));
}
END_TEST

START_TEST(the_place_of_a_name_says_what_it_is)
{
    static const char *const rows[][2] = {
        {"PUT a=b id=c=d 0", "PUT <a=b> id<c=d> delay=0"},
        {"PUT \"q id=a\"b 0", "PUT <\"q> id<a\"b> delay=0"},
        {"PUT q id=\"\\\"a\\\"\" 0", "PUT <q> id<\"a\"> delay=0"},
        {"CANCEL q \"a\"", "CANCEL <q> id<\"a\">"},
        {"CANCEL id=q bytes=5", "CANCEL <id=q> id<bytes=5>"},
        {"MOVE q tz=\"x 0", "MOVE <q> id<tz=\"x> delay=0"},
        {"PUT id=q bytes=1 0\nx", "PUT <id=q> bytes=1 delay=0 <x>"},
        {"PUT id=A17 30m x", "ERR syntax PUT needs its queue before the options*"},
        {"GET /orders A17", "GET </orders> id<A17>"},
        {"GET q HTTP/1.1", "GET <q> id<HTTP/1.1>"},
    };
    expect_all(rows, COUNT_OF(rows));
}
END_TEST

START_TEST(a_slip_gets_the_corrected_line)
{
    static const char *const rows[][2] = {
        {"PUT q 30m id=A17 x", "ERR syntax *write: PUT q id=A17 30m x"},
        {"PUT q 1h 30m x y", "ERR syntax *write: PUT q 1h30m x y"},
        {"PUT q id=a 1h  +30m ATTEMPTS=2 cron=\"a b\"",
         "ERR syntax *write: PUT q id=a ATTEMPTS=2 cron=\"a b\" 1h30m"},
        {"PUT q now 5s x", "ERR syntax *write: PUT q 5s x"},
        {"PUT q @1803862800 5s x", "ERR syntax *write: PUT q @1803862800 x"},
        {"PUT q 2027-03-01T09:00 tz=UTC x", "ERR syntax *write: PUT q tz=UTC 2027-03-01T09:00 x"},
        {"PUT q 0 if-exists=keep", "ERR syntax *write: PUT q if-exists=keep 0"},
        {"PUT q @5 5s x", "ERR syntax *write: PUT q @5 x"},
        {"PUT q 30 minutes x", "ERR syntax *in double quotes; write \"30 minutes\""},
        {"MOVE q a 2027-03-01 17:30 +01", "ERR syntax *write \"2027-03-01 17:30 +01\""},
        {"PUT q 0 1h x", "ERR syntax *write: PUT q 1h x"},
        {"PUT q PT1H 30m x", "ERR syntax *write: PUT q PT1H x"},
        {"PUT q tz=UTC 2027-03-01T09:00 pm x", "ERR syntax 'pm' *write: \"2027-03-01T09:00 pm\""},
        {"PUT q 2027-03-01T12:30Z A.M.", "ERR syntax *write the time like*"},
        {"PUT q tz=UTC 2027-03-01T09:00 +08:00 x",
         "ERR syntax '+08:00' *\"2027-03-01T09:00 +08:00\""},
        {"PUT q tz=UTC 2027-03-01T09:00 EST", "ERR syntax 'EST' *tz=*"},
        {"PUT q tz=UTC \"9 pm\" tomorrow x", "ERR syntax 'tomorrow' *write: \"9 pm tomorrow\""},
        {"PUT q 09:00 x", "ERR syntax *needs a zone*write 9h if it is a delay*tz=*"},
        {"NACK 1 2027-03-01T09:00[Asia/Tokyo]", "ERR syntax *neither an offset nor a zone*"},
        {"PUT q tz=UTC 09:00[Asia/Tokyo]", "ERR syntax two zones are named*"},
        {"PUT q tz=UTC cron=\"CRON_TZ=Asia/Tokyo 0 9 * * *\" 0", "ERR syntax two zones are named*"},
        {"PUT q every=1d 2027-03-01T09:00 x", "ERR syntax *2027-03-01T09:00:00+08:00"},
        {"PUT q expires=1803936600 0", "ERR syntax *Unix time*like 30m or 7d"},
        {"PUT q expires=1803936600s 0", "ERR syntax *Unix time*20878d21h30m"},
        {"PUT q every=00:30:00 0", "ERR syntax *written 30m"},
        {"PUT q every=0.5 0", "ERR syntax *write 0.5s, 0.5m or 0.5h"},
        {"PUT q 1970-01-01T00:00Z UTC", "PUT <q> *<UTC>"},
        {"PUT q 0 pm", "PUT <q> delay=0 <pm>"},
        {"PUT q 0 30 x", "PUT <q> delay=0 <30 x>"},
        {"PUT q 0 name=x id=1", "PUT <q> delay=0 <name=x id=1>"},
        {"PUT q 0 state=dead", "PUT <q> delay=0 <state=dead>"},
        {"PUT q 0 1st", "PUT <q> delay=0 <1st>"},
        {"PUT q bytes=4 0\nid=1", "PUT <q> bytes=4 delay=0 <id=1>"},
    };
    expect_all(rows, COUNT_OF(rows));
}
END_TEST

START_TEST(a_refusal_says_what_would_be_right)
{
    static const char *const rows[][2] = {
        {"PTU q 0", "ERR unknown 'PTU' is not a command; did you mean PUT? HELP*"},
        {"subscribe q", "ERR unknown *did you mean SUB?*"},
        {"DELETE q a", "ERR unknown *did you mean CANCEL?*"},
        {"frobnicate", "ERR unknown 'frobnicate' is not a command; HELP lists the commands"},
        {"\x1b[A\xc2\x9b\xfe", "ERR unknown '\\x1b[A\\xc2\\x9b\\xfe' is not*"},
        {"PUT q if_exist=keep 0", "ERR unknown PUT has no option*did you mean if-exists=?"},
        {"PUT q rate=1/s 0", "ERR unknown *rate= is a setting of QUEUE"},
        {"RESTORE q id=a if-exists=keep 0", "ERR unknown RESTORE has no option 'if-exists'*"},
        {"LIST q state=canceled", "ERR syntax state is waiting, *did you mean state=cancelled?"},
        {"PUT", "ERR syntax PUT needs a queue; write PUT <queue> *"},
        {"PUT q id=a", "ERR syntax PUT needs a time*"},
        {"PUT q hello", "ERR syntax 'hello' is not a time; write*"},
        {"PUT q cron=0 9 * * * now", "ERR syntax *goes in double quotes)"},
        {"CANCEL q", "ERR syntax CANCEL needs an id*"},
        {"CANCEL q a b", "ERR syntax CANCEL has no place for 'b'*"},
        {"PING a=b", "ERR syntax PING has no place for 'a=b'*"},
        {"MOVE q a 1h 30m", "ERR syntax MOVE has no place for '30m'*"},
        {"ACK", "ERR syntax ACK needs a tag*"},
        {"ACK 1 A17", "ERR syntax 'A17' is not a tag*"},
        {"ACK 18446744073709551617", "ERR range *"},
        {"NACK 1 2", "ERR syntax '2' has no unit*"},
        {"NACK 1 reason=no luck", "ERR syntax *double quotes*"},
        {"PUT a* 0", "ERR syntax a queue name has no *"},
        {"SUB a*b*", "ERR syntax a queue name has no *"},
        {"GET q a\x7f", "ERR syntax an id is UTF-8 *'a\\x7f'*"},
        {"PUT q id=\"a b\" 0", "ERR syntax an id is UTF-8 with no space*"},
        {"PUT q id= 0", "ERR syntax id= needs a value*"},
        {"PUT q id=a ID=a 0", "ERR syntax id= is given twice*"},
        {"PUT q id=\"a 0", "ERR syntax the quotes of id= are broken*"},
        {"PUT q id=\"a\"b 0", "ERR syntax the quotes of id= are broken*"},
        {"PUT q id=\"a\\n\" 0", "ERR syntax the quotes of id= are broken*"},
        {"PUT q attempts=0 0", "ERR range attempts is a whole number from 1 to 1000000, not '0'"},
        {"PUT q attempts=1000001 0", "ERR range *"},
        {"PUT q attempts=-1 0", "ERR range *"},
        {"PUT q attempts=\"\\\"\" 0", "ERR syntax attempts is*"},
        {"SUB q lease=999us", "ERR range lease is at least 1ms*"},
        {"SUB q lease=30", "ERR syntax lease: '30' has no unit*"},
        {"PUT q url=u endpoint=e 0", "ERR syntax url= and endpoint= do not go together*"},
        {"QUEUE q url=u endpoint=e", "ERR syntax url= and endpoint= *"},
        {"PUT q every=1s cron=x 0", "ERR syntax every= and cron= *"},
        {"PUT q every=1s tz=UTC 0", "ERR syntax every= and tz= *"},
        {"PUT q 2027-03-01T09:00", "ERR syntax *2027-03-01T09:00:00Z*+08:00*tz=*"},
        {"NACK 1 2027-03-01T09:00", "ERR syntax *2027-03-01T09:00:00+08:00"},
        {"PUT q type=json 0", "ERR syntax 'json' is not a media type*"},
        {"PUT q type=\"a/b;\rX: y\" 0", "ERR syntax *not a media type*"},
        {"PUT q endpoint=http://h 0", "ERR syntax an endpoint name*"},
        {"PUT q url=\xff 0", "ERR syntax url is UTF-8*"},
        {"RESTORE q 0", "ERR syntax RESTORE needs id=*"},
        {"RESTORE q id=a retry-at=5s 0", "ERR syntax retry-at is an absolute time*"},
        {"PURGE q prefix=", "ERR syntax an empty prefix=*"},
    };
    expect_all(rows, COUNT_OF(rows));
}
END_TEST

static void expect_padded(const char *before, int size, const char *after, const char *expected)
{
    struct buffer line = {0};
    buffer_printf(&line, "%s%0*d%s", before, size, 0, after);
    expect(buffer_text(&line).data, expected);
    buffer_deinit(&line);
}

START_TEST(sizes_are_exact)
{
    expect_padded("PAUSE ", 200, "", "PAUSE <0*>");
    expect_padded("PAUSE ", 201, "", "ERR too_big a queue name is 1 to 200 bytes*");
    expect_padded("GET q ", 255, "", "GET <q> id<0*>");
    expect_padded("GET q ", 256, "", "ERR too_big an id is 1 to 255 bytes*");
    expect_padded("PUT q id=\"\\\\", 254, "\" 0", "PUT <q> id<\\0*> delay=0");
    expect_padded("PUT q id=\"\\\\", 255, "\" 0", "ERR too_big *");
    expect_padded("PUT q url=", 2048, " 0", "PUT <q> url<0*> delay=0");
    expect_padded("PUT q url=", 2049, " 0", "ERR too_big url is at most 2048 bytes*");
    expect_padded("NACK 1 reason=", REASON_BYTES_MAX - 3, "é!?", "NACK reason<0*0é!> #1");
    expect_padded("NACK 1 reason=", REASON_BYTES_MAX - 1, "é", "NACK reason<0*0> #1");
    expect_padded("ACK ", LINE_BYTES_MAX - 4, "", "ACK #0");
    expect_padded("ACK ", LINE_BYTES_MAX - 3, "", "ERR too_big a line is at most 32768 bytes*");
    expect_padded("PUT q ", LINE_BYTES_MAX - 7, " x", "PUT <q> delay=0 <x>");
    expect_padded("PUT q ", LINE_BYTES_MAX - 6, " x", "ERR too_big a line is*");
    expect_padded("PUT q cron=\"a b \\\\", LINE_BYTES_MAX, "\" 0", "ERR too_big a line is*");
    expect_padded("PUT q 0 id=", 9000, "", "ERR syntax *000...");
}
END_TEST

static void expect_accepted(const struct command_spec *spec, const char *line)
{
    struct buffer expected = {0};
    buffer_printf(&expected, "%s*", spec->name.data);
    expect(line, buffer_text(&expected).data);
    buffer_deinit(&expected);
}

START_TEST(every_example_in_the_tables_is_right)
{
    for (enum verb verb = 0; verb < VERB_COUNT; verb++) {
        ck_assert_ptr_nonnull(command_specs[verb].examples[0]);
        for (const char *const *line = command_specs[verb].examples; *line; line++)
            expect_accepted(&command_specs[verb], *line);
    }
    for (enum option_name option = 0; option < OPTION_COUNT; option++) {
        const struct option_spec *spec = &option_specs[option];
        union value value;
        struct error err;
        ck_assert_uint_le(spec->name.size, OPTION_NAME_BYTES_MAX);
        struct text example = text_of(spec->example);
        ck_assert_msg(option_parse(option, when_word_finish(&example, &TEXT("")), &value, &err),
                      "%s", spec->name.data);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, commands_are_read_into_their_fields);
    tcase_add_test(tests, the_place_of_a_name_says_what_it_is);
    tcase_add_test(tests, a_slip_gets_the_corrected_line);
    tcase_add_test(tests, a_refusal_says_what_would_be_right);
    tcase_add_test(tests, sizes_are_exact);
    tcase_add_test(tests, every_example_in_the_tables_is_right);
}
