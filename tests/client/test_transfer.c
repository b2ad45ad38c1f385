#include "tests/client/cli.h"
#include "tests/client/impostor.h"
#include "tests/support/suite.h"

#include <sys/stat.h>

#define HEADER "{\"delayq_export\":1}\n"
#define JOB(id) "{\"queue\":\"q\",\"id\":\"" id "\",\"due\":\"@4000000000\",\"payload\":\"é\"}"
/* Its queue is paused, so that nothing is ever sent there. */
#define HOOK "http://user:secret@127.0.0.1:1/hook"

static void import(struct text file, int status, const char *out, const char *err)
{
    cli_check(cli_run(STRINGS("import", scratch_file("in.jsonl", file)), TEXT("")), status, out,
              err);
}

static char *export_all(void)
{
    struct outcome outcome = cli_run(STRINGS("export"), TEXT(""));
    ck_assert_int_eq(outcome.status, 0);
    g_free(outcome.err);
    return outcome.out;
}

static void expect_export(const char *expected)
{
    g_autofree char *found = export_all();
    g_auto(GStrv) wanted = g_strsplit(expected, "\n", 0), lines = g_strsplit(found, "\n", 0);
    for (size_t i = 0; wanted[i] || lines[i]; i++)
        require(g_strcmp0(wanted[i], lines[i]) == 0, "line %zu was\n%.900s\nand is\n%.900s", i + 1,
                wanted[i], lines[i]);
}

static void answer_new_job(const char *id, const char *verb, const char *rest)
{
    wire_ask(cli_wire, "OK *", "PUT worked id=%s now x", id);
    wire_ask(cli_wire, "OK", "%s %ld %s", verb, wire_job(cli_wire)->tag, rest);
}

static void put_one_of_everything(void)
{
    wire_ask(cli_wire, "OK *",
             "QUEUE worked attempts=7 backoff=2s max-backoff=1h retain=1d expires=2d "
             "concurrency=3 group-concurrency=1 group-rate=10/s priority=-5");
    wire_ask(cli_wire, "OK", "SUB worked");
    answer_new_job("dead", "NACK", "dead reason=\"a \\\"quoted\\\"\treason\"");
    answer_new_job("retrying", "NACK", "1h reason=later");
    answer_new_job("done", "ACK", "");
    wire_ask(cli_wire, "OK *",
             "PUT worked id=series every=1h count=9 missed=all until=2090-01-01T00:00Z now x");
    wire_ask(cli_wire, "OK", "NACK %ld dead", wire_job(cli_wire)->tag);
    wire_ask(cli_wire, "OK", "UNSUB worked");
    wire_ask(cli_wire, "OK *", "PUT worked id=cancelled 1h x");
    wire_ask(cli_wire, "OK", "CANCEL worked cancelled");
    wire_ask(cli_wire, "OK", "PAUSE hooked");
    wire_ask(cli_wire, "OK *",
             "QUEUE hooked url=" HOOK " rate=5/m restart-grace=1m backoff=1s,15s");
    wire_ask(
        cli_wire, "OK *",
        "PUT hooked url=" HOOK "2 type=text/plain attempts=2 expires=1h method=PATCH "
        "group=u\\1 backoff=15s,3m header=\"Authorization: a \\\"é\\\"\" header=X-Empty: 1h x");
    wire_ask(cli_wire, "OK *",
             "PUT \"odd\\ id=\"\\\"}\" every=90m 3600.000001s {\"a\":[\"\\\\\"]}\t\033é");
    wire_ask(cli_wire, "OK *",
             "PUT plain cron=\"0 9 * * mon\" tz=Asia/Tokyo jitter=10m 2090-01-01T00:00 x");
    wire_ask(cli_wire, "OK *", "RESTORE plain id=held header=X-Key:1 headers-held=yes 1h x");
    for (const char *const *id = STRINGS("9", "10", "2"); *id; id++)
        wire_ask(cli_wire, "OK *", "PUT plain id=%s @1000.000001", *id);
    cli_check(cli_run(STRINGS("put", "plain", "1h"), cli_binary_payload()), 0, "*", "");
    cli_check(cli_run(STRINGS("put", "plain", "1h"), TEXT("a\0b")), 0, "*", "");
}

START_TEST(a_round_trip_keeps_everything_and_a_second_import_changes_nothing)
{
    put_one_of_everything();
    g_autofree char *before = export_all();
    require_match(
        before, HEADER
        "*" HOOK "*\"headers\":{*\"headers_held\":true*\"start\"*\"failed_firings\":1,\"fired\":1,*"
        "{\"end\":true,\"queues\":4,\"jobs\":14}\n");
    cli_teardown();
    cli_setup();
    import(text_of(before), 0, "Imported 14 jobs and the settings of 2 queues\n", "");
    expect_export(before);
    import(text_of(before), 0,
           "Imported 0 jobs; 14 existed already (ended, and will not fire: 1 done, 1 cancelled)\n",
           "");
    expect_export(before);
}
END_TEST

START_TEST(many_pages_go_through_a_pipe_in_order)
{
    struct delayqd source = {0};
    delayqd_start(&source);
    struct wire *wire = wire_open(source.port);
    for (int i = 0; i < 3000; i++)
        wire_send(wire, "PUT q id=%d @4000000000 %0999d", i, i);
    for (int i = 0; i < 3000; i++)
        wire_expect(wire, "OK *");
    wire_ask(wire, "OK *", "PUT unasked 1h x");
    wire_close(wire);
    cli_check(cli_shell("delayq export -s $1 q 'q*' | delayq import", source.address), 0,
              "Imported 3,000 jobs\n", "");
    cli_check(cli_shell("[ \"$(delayq export -s $1 q)\" = \"$(delayq export)\" ]", source.address),
              0, "", "");
    delayqd_stop(&source);
}
END_TEST

START_TEST(a_file_is_private_and_replaced_only_by_a_whole_export)
{
    const char *path = scratch_file("backup", TEXT("old"));
    chmod(path, 0644);
    cli_prints("Exported 0 jobs from 0 queues\n", "export", "-o", path);
    struct stat status;
    ck_assert(stat(path, &status) == 0 && (status.st_mode & 0777) == 0600);
    cli_check(
        cli_shell("umask 022; delayq export >\"$1.sh\"; stat -c %a \"$1.sh\"; rm \"$1.sh\"", path),
        0, "640\n", "");
    cli_check(cli_shell("delayq export >/dev/full", NULL), 5, "",
              "delayq: cannot write the export: No space left on device\n");
    delayqd_kill(&cli_daemon);
    cli_check(cli_shell("delayq export -o \"$1\"; cat \"$1\"*", path), 0, HEADER "{\"end\"*}\n",
              "*reach*");
}
END_TEST

START_TEST(a_queue_keeps_its_own_settings_and_jobs)
{
    wire_ask(cli_wire, "OK *", "QUEUE q backoff=5s");
    wire_ask(cli_wire, "OK *", "PUT q id=a 1h mine");
    import(TEXT("{\"queue\":\"q\",\"settings\":{\"attempts\":2,\"paused\":true}}\n" JOB(
               "a") "\n" JOB("b")),
           0, "Imported 1 job; 1 existed already; 1 queue kept other settings\n",
           "*line 1: q keeps its own settings*");
    wire_ask(cli_wire, "OK {\"attempts\":25,\"backoff\":\"5s\",*\"paused\":false}", "QUEUE q");
    wire_ask(cli_wire, "*\"mine\"*", "GET q a");

    import(TEXT("{\"queue\":\"q2\",\"settings\":{\"endpoint\":\"absent\"}}\n" JOB("c")), 5,
           "Imported 0 jobs\n", "*line 1: *absent*stopped there*");
}
END_TEST

START_TEST(a_ceiling_is_the_default_only_if_its_backoff_implies_it)
{
    import(TEXT("{\"queue\":\"own\",\"settings\":{\"backoff\":\"12h\",\"max-backoff\":\"6h\"}}\n"
                "{\"queue\":\"q\",\"settings\":{\"backoff\":\"12h\",\"max-backoff\":\"12h\"}}\n"),
           0, "*2 queues\n", "");
    wire_ask(cli_wire, "OK {*\"max-backoff\":\"6h\"*", "QUEUE own");
    wire_ask(cli_wire, "OK {*\"max-backoff\":\"6h\"*", "QUEUE q backoff=1m");
}
END_TEST

START_TEST(an_import_that_broke_off_before_a_pause_still_pauses)
{
    static const char file[] =
        "{\"queue\":\"q\",\"settings\":{\"attempts\":2,\"paused\":true}}\n" JOB("a");
    wire_ask(cli_wire, "OK *", "QUEUE q attempts=2");
    import(text_of(file), 0, "Imported 1 job and the settings of 1 queue\n", "");
    wire_ask(cli_wire, "OK {*\"paused\":true}", "QUEUE q");
    wire_ask(cli_wire, "OK", "RESUME q");
    import(text_of(file), 0, "*1 queue kept other settings\n", "*");
}
END_TEST

START_TEST(a_file_made_by_the_shell_is_synced)
{
    static const char script[] = "ASAN_OPTIONS=detect_leaks=0 strace -o \"$1\" -e trace=fsync "
                                 "-e inject=fsync:error=EIO delayq export >\"$1.out\"";
    cli_check(cli_shell(script, scratch_path(scratch_folder(), "trace")), 5, "",
              "*Input/output error*");
}
END_TEST

START_TEST(a_cut_export_is_noticed)
{
    import(TEXT(HEADER JOB("a") "\n"), 5, "Imported 1 job\n", "*line 2: the export is cut short*");
    import(TEXT(HEADER JOB("b") "\n{\"queue\":\"q\",\"id\":\"c\",\"due\":\"@4"), 5,
           "Imported 1 job; left out 1 bad line\n", "*line 3: not one JSON*cut short*");
    import(TEXT(HEADER HEADER "{\"end\":true,\"jobs\":0}\n"), 5, "*",
           "*line 2: the export is cut*");
    import(TEXT(""), 5, "Imported 0 jobs\n", "*empty*");
    import(TEXT(HEADER "{\"end\":true,\"jobs\":4}"), 0, "*", "*had 4 jobs, of which 0 were found*");
    import(TEXT("{\"delayq_export\":2}\n" JOB("d")), 5, "Imported 0 jobs\n",
           "*needs a newer delayq*");
}
END_TEST

START_TEST(each_bad_line_is_named_and_the_rest_go_in)
{
    const char *path = scratch_file(
        "jobs",
        TEXT(JOB("a") "\n\n"
                      "{\"queue\":\"q\",\"id\":\"b\",\"due\":\"30\"}\n"
                      "{\"queue\":\"q\",\"id\":\"c d\",\"due\":\"1h\"}\n"
                      "{\"queue\":\"q\",\"id\":\"e\",\"due\":\"1h\",\"paylod\":\"x\"}\n"
                      "{\"queue\":\"q\",\"id\":\"f\",\"due\":\"1h\",\"payload\":{}}\n"
                      "{\"queue\":\"q\",\"due\":\"1h\"}\n"
                      "{\"queue\":\"q\",\"id\":\"g\",\"due\":\"@5\",\"due_ms\":6000}\n"
                      "{\"queue\":\"q\",\"id\":\"h\\u0000i\",\"due\":\"1h\"}\n"
                      "{\"queue\":\"q\",\"id\":\"j\",\"due\":\"1h\",\"payload_base64\":\"!!!!\"}\n"
                      "{\"queue\":\"q\",\"id\":\"k\",\"due\":\"1h\",\"payload\":\"\xe9\"}\n"
                      "{\"queue\":\"q\",\"id\":\"l\",\"due_ms\":4000000000000}\n"));
    struct outcome outcome = cli_run(STRINGS("import", path, "--json"), TEXT(""));
    for (const char *const *note =
             STRINGS("*line 3: *30s*", "*line 4: *c d*", "*line 5: *\"payload\"?*",
                     "*line 6: \"payload\" must be a string*", "*line 7: the job has no \"id\"*",
                     "*line 8: \"due\" and \"due_ms\" differ*", "*line 9: only a payload*",
                     "*line 10: \"payload_base64\" is not*", "*line 11: this is not UTF-8*");
         *note; note++)
        require_match(outcome.err, *note);
    cli_check(outcome, 5, "{\"imported\":2,\"existed\":0,\"bad_lines\":9,*\"complete\":false}\n",
              "*");
    cli_prints("a\twaiting\t2096-10-02T07:06:40Z\t0\t\t\nl\twaiting\t2096-10-02T07:06:40Z\t0\t\t\n",
               "list", "q");
}
END_TEST

#define OWN(id, rest) "{\"queue\":\"q\",\"id\":\"" id "\"," rest "}\n"

START_TEST(a_line_without_a_past_is_read_as_put_reads_it)
{
    wire_ask(cli_wire, "OK *", "RESTORE q id=dead state=dead @5 mine");
    import(TEXT(OWN("limit", "\"due\":\"1h\",\"attempts\":25") OWN("none",
                                                                   "\"due\":\"1h\",\"attempts\":0")
                    OWN("used", "\"due\":\"1h\",\"attempts\":2,\"state\":\"waiting\"")
                        OWN("both", "\"due\":\"1h\",\"attempts\":2,\"max_attempts\":5")
                            OWN("now", "\"due\":\"now\",\"cron\":\"0 0 29 2 *\",\"attempts\":3")
                                OWN("date", "\"due\":\"2090-03-01T00:00Z\",\"cron\":\"0 9 * * *\"")
                                    OWN("moved", "\"due\":\"2090-03-01T00:00Z\",\"cron\":\"0 9 * * "
                                                 "*\",\"state\":\"waiting\"")
                                        OWN("dead", "\"due\":\"now\",\"cron\":\"0 9 * * *\"")
                                            OWN("lost", "\"due\":\"1h\",\"endpoint\":\"absent\"")),
           5, "Imported 7 jobs; 1 existed already; left out 1 bad line\n",
           "*line 9: there is no endpoint absent*");
    wire_ask(cli_wire, "*\"attempts\":0,*\"max_attempts\":25*", "GET q limit");
    wire_ask(cli_wire, "*\"attempts\":0,\"last_error\":null,\"payload\"*", "GET q none");
    wire_ask(cli_wire, "*\"attempts\":2,\"last_error\":null,\"payload\"*", "GET q used");
    wire_ask(cli_wire, "*\"attempts\":2,*\"max_attempts\":5*", "GET q both");
    wire_ask(cli_wire, "*\"waiting\",\"due\":\"*-02-29T00:00:00Z\"*\"max_attempts\":3*",
             "GET q now");
    wire_ask(cli_wire, "*\"due\":\"2090-03-01T09:00:00Z\"*", "GET q date");
    wire_ask(cli_wire, "*\"due\":\"2090-03-01T00:00:00Z\"*", "GET q moved");
    wire_ask(cli_wire, "*\"dead\"*\"mine\"*", "GET q dead");
}
END_TEST

START_TEST(lines_that_need_put_share_their_syncs_and_keep_their_order)
{
    enum { SERIES = 1500 };
#define YEARLY "\"due\":\"2090-01-01T00:00Z\",\"cron\":\"0 0 1 3 *\""
    g_autoptr(GString) file =
        g_string_new(OWN("first", YEARLY) OWN("second", "\"due\":\"2090-03-01T00:00Z\"")
                         OWN("dead", "\"due\":\"@5\",\"state\":\"dead\"") OWN("dead", YEARLY));
    for (int number = 0; number < SERIES; number++)
        g_string_append_printf(file, OWN("s%d", YEARLY), number);
    int64_t syncs = member_number(wire_json(cli_wire, "STATS"), "syncs");
    import(text_of(file->str), 0, "Imported 1,503 jobs; 1 existed already\n", "");
    ck_assert_int_lt(member_number(wire_json(cli_wire, "STATS"), "syncs") - syncs, SERIES / 2);
    wire_ask(cli_wire,
             "*\"id\":\"dead\",\"queue\":\"q\",\"state\":\"dead\"*\"first\"*\"second\"*\"s0\"*",
             "LIST q limit=4");
}
END_TEST

START_TEST(numbers_are_read_as_meant_or_refused)
{
    import(
        TEXT("{\"queue\":\"q\",\"settings\":{\"attempts\":3.0}}\n" OWN(
            "text", "\"due_ms\":\"4000000000000\",\"max_attempts\":\"3.0\"")
                 OWN("real",
                     "\"due_ms\":3999999999999.25,\"attempts\":3.0") "{\"queue\":\"q\",\"id\":17,"
                                                                     "\"due_ms\":4e12,\"attempts\":"
                                                                     "\"3\",\"payload\":5}\n"),
        0, "Imported 3 jobs and the settings of 1 queue\n", "");
    for (const char *const *id = STRINGS("text", "real", "17"); *id; id++)
        wire_ask(cli_wire, "*\"due_ms\":4000000000000,*\"max_attempts\":3,*", "GET q %s", *id);
    wire_ask(cli_wire, "OK {\"attempts\":3,*", "QUEUE q");

    static const char *const refused[][2] = {
        {"\"due_ms\":1803862800", "*is in milliseconds*; write 1803862800000\n"},
        {"\"due_ms\":\"1803862800000000\"", "*is in milliseconds*; write 1803862800000\n"},
        {"\"due\":1803862800", "*write @1803862800\n"},
        {"\"due\":\"1803862800000ms\"", "*write @1803862800000ms *"},
        {"\"due\":\"00:30:00\"", "*write 30m *"},
        {"\"due\":\"1h\",\"attempts\":2.5", "*must be a whole number\n"},
        {"\"due\":\"1h\",\"attempts\":\"many\"", "*must be a whole number\n"},
        {"\"due\":\"1h\",\"payload\":1.0", "*must be a string\n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++) {
        g_autofree char *line = g_strdup_printf(OWN("a", "%s"), refused[i][0]);
        import(text_of(line), 5, "Imported 0 jobs; left out 1 bad line\n", refused[i][1]);
    }
}
END_TEST

START_TEST(arrays_and_indented_objects_are_read)
{
    import(TEXT("[" JOB("a") "," JOB("b") "]"), 0, "Imported 2 jobs\n", "");
    import(TEXT("{\r\n  \"queue\": \"q\", \"id\": \"c\",\r\n  \"due\": \"1h\"\r\n}\r\n" JOB("d")),
           0, "Imported 2 jobs\n", "");
    import(TEXT("\xEF\xBB\xBF\n[\n" JOB("e") ",\n7,\n{\n\"id\":\"f\"\n}\n]\n"), 5,
           "Imported 1 job; left out 2 bad lines\n",
           "*line 4: a job is a JSON object*line 5: *queue*");
    import(TEXT("[]"), 0, "Imported 0 jobs\n", "");
    import(TEXT("[" JOB("g") ","), 5, "Imported 1 job\n", "*line 1: the array is cut short*");
    import(TEXT("[" JOB("h") ",\n{\n\"id\" 1}," JOB("i") "]"), 5, "Imported 1 job\n",
           "*line 3: this is not JSON*stopped there*");

    /* Far more than one read, so that values and characters are cut at many places. */
    g_autoptr(GString) many = g_string_new("[");
    for (int i = 0; i < 20000; i++)
        g_string_append_printf(many, "%s" JOB("é%d"), i ? "," : "", i);
    import(text_of(g_string_append_c(many, ']')->str), 0, "Imported 20,000 jobs\n", "");
}
END_TEST

START_TEST(a_dry_run_foretells_an_import_and_changes_nothing)
{
    wire_ask(cli_wire, "OK *", "QUEUE q retain=1h");
    wire_ask(cli_wire, "OK *", "RESTORE q id=paid state=cancelled 1h x");
    const char *path = scratch_file(
        "jobs", TEXT("{\"queue\":\"other\",\"settings\":{\"attempts\":2}}\n" JOB("a") "\n" JOB(
                    "a") "\n" JOB("paid") "\n" OWN("past", "\"due\":\"2020-01-01T00:00Z\"")
                         OWN("cron", "\"due\":\"now\",\"cron\":\"0 0 29 2 *\"")
                             OWN("bad", "\"due\":\"1h\",\"every\":\"30\"")));
    g_autofree char *before = export_all();
#define REST                                                                                       \
    " and the settings of 1 queue; 2 existed already (ended, and will not fire: 1 cancelled); "    \
    "left out 1 bad line\n"
    cli_check(cli_run(STRINGS("import", "--dry-run", path), TEXT("")), 5,
              "Would import 3 jobs (1 due at once)" REST, "*line 7: every: '30' has no unit*");
    cli_check(cli_run(STRINGS("import", "--dry-run", "--json", path), TEXT("")), 5,
              "{\"imported\":3,*\"cancelled\":1,*\"due_at_once\":1,*}\n", "*");
    expect_export(before);
    cli_check(cli_run(STRINGS("import", path), TEXT("")), 5, "Imported 3 jobs" REST,
              "*line 7: every: '30' has no unit*");
}
END_TEST

START_TEST(a_time_may_be_written_as_databases_write_it)
{
    import(TEXT("{\"queue\":\"q\",\"id\":\"a\",\"due\":\"2090-03-01 09:00:00+08:00\"}"), 0,
           "Imported 1 job\n", "");
    wire_ask(cli_wire, "*\"due\":\"2090-03-01T01:00:00Z\"*", "GET q a");
}
END_TEST

START_TEST(files_work_as_editors_and_windows_save_them)
{
    static const char saved[] =
        "\xEF\xBB\xBF" JOB("a") "\r\n \t\r\n  " JOB("b") " \r" JOB("c") "\r\n[]";
    for (const char *const *encoding = STRINGS("UTF-8", "UTF-16LE", "UTF-16BE"); *encoding;
         encoding++) {
        size_t size;
        g_autofree char *file = g_convert(saved, -1, *encoding, "UTF-8", NULL, &size, NULL);
        import((struct text){file, size}, 5, "Imported 3 jobs; left out 1 bad line\n",
               "*line 5: *array*");
        wire_ask(cli_wire, "*\"payload\":\"é\"*", "GET q c");
        wire_ask(cli_wire, "OK 3", "PURGE q");
    }
}
END_TEST

START_TEST(a_broken_connection_is_accounted_for)
{
    struct impostor server = impostor_open();
    const char *path = scratch_file("jobs", TEXT(JOB("a") "\n" JOB("b") "\n"));
    struct child child = cli_start(STRINGS("import", path, "--server", server.address));
    impostor_expect(&server, "PING\r\n");
    impostor_say(&server, TEXT("OK\r\n"));
    impostor_expect(&server, "RESTORE q id=a bytes=2 @4000000000\r\né\r\n"
                             "RESTORE q id=b bytes=2 @4000000000\r\né\r\n");
    impostor_say(&server, TEXT("OK a 4000000000000\r\n"));
    impostor_close(&server);
    cli_check(child_finish(&child, 0), 4, "Imported 1 job; 1 more may have gone in\n",
              "*line 2: the outcome is unknown*stopped there*");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, cli_setup, cli_teardown);
    tcase_add_test(tests, a_round_trip_keeps_everything_and_a_second_import_changes_nothing);
    tcase_add_test(tests, many_pages_go_through_a_pipe_in_order);
    tcase_add_test(tests, a_file_is_private_and_replaced_only_by_a_whole_export);
    tcase_add_test(tests, a_queue_keeps_its_own_settings_and_jobs);
    tcase_add_test(tests, a_ceiling_is_the_default_only_if_its_backoff_implies_it);
    tcase_add_test(tests, an_import_that_broke_off_before_a_pause_still_pauses);
    tcase_add_test(tests, a_file_made_by_the_shell_is_synced);
    tcase_add_test(tests, a_cut_export_is_noticed);
    tcase_add_test(tests, each_bad_line_is_named_and_the_rest_go_in);
    tcase_add_test(tests, a_line_without_a_past_is_read_as_put_reads_it);
    tcase_add_test(tests, lines_that_need_put_share_their_syncs_and_keep_their_order);
    tcase_add_test(tests, numbers_are_read_as_meant_or_refused);
    tcase_add_test(tests, arrays_and_indented_objects_are_read);
    tcase_add_test(tests, a_dry_run_foretells_an_import_and_changes_nothing);
    tcase_add_test(tests, a_time_may_be_written_as_databases_write_it);
    tcase_add_test(tests, files_work_as_editors_and_windows_save_them);
    tcase_add_test(tests, a_broken_connection_is_accounted_for);
}
