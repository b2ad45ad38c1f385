#include "daemon/options/value.h"
#include "tests/options/capture.h"
#include "tests/support/require.h"
#include "tests/support/scratch.h"
#include "tests/support/suite.h"

#include <unistd.h>

#define SECRET "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
#define ENDPOINT "[endpoint a]\nurl = http://127.0.0.1/\n"

static struct options options;
static const char *output;

static void tear_down(void)
{
    options_deinit(&options);
}

/* `flags` are parted by spaces. `file`, unless it is NULL, is named by --config. */
static enum options_result load(const char *flags, const char *const *variables, const char *file)
{
    char *line = g_strconcat("delayqd", file ? " --config " : "",
                             file ? scratch_file("delayqd.conf", text_of(file)) : "",
                             flags[0] ? " " : "", flags, NULL);
    char **argv = g_strsplit(line, " ", 0);
    options_deinit(&options);
    capture_start();
    enum options_result result = options_load(&options, argv, (char **)variables);
    output = capture_finish();
    g_strfreev(argv);
    g_free(line);
    return result;
}

#define require_loaded(...) require(load(__VA_ARGS__) == OPTIONS_RUN, "%s", output)

static void require_list(struct string_list list, const char *const *expected)
{
    ck_assert_uint_eq(list.count, g_strv_length((char **)expected));
    for (size_t i = 0; i < list.count; i++)
        ck_assert_str_eq(list.items[i], expected[i]);
}

START_TEST(defaults_need_no_argument)
{
    require_loaded("", NULL, NULL);
    ck_assert_str_eq(output, "");
    require_list(options.listen, STRINGS("127.0.0.1:7733"));
    ck_assert_str_eq(options.data, "./delayq-data");
    ck_assert_int_eq(options.max_payload, PAYLOAD_BYTES_DEFAULT);
    ck_assert_int_eq(options.max_connections, 16384);
    ck_assert_int_eq(options.stop_grace_us, 10 * US_PER_S);
    ck_assert_int_eq(options.log_level, LOG_LEVEL_INFO);
    ck_assert_int_eq(options.webhooks.threads, 2);
    ck_assert_int_eq(options.webhooks.concurrency, 64);
    ck_assert_int_eq(options.webhooks.transfers_max, 1024);
    ck_assert_int_eq(options.webhooks.timeout_us, 30 * US_PER_S);
    ck_assert(!options.config && !options.webhooks.secret_file && !options.webhooks.ca_file);
    ck_assert_uint_eq(options.webhooks.allow.count + options.webhooks.endpoint_count, 0);
}
END_TEST

START_TEST(a_flag_beats_a_variable_which_beats_the_file)
{
    require_loaded("--data=first --data a=b --webhook-ca-file= --log-level=DEBUG "
                   "--listen [::1]:65535",
                   STRINGS("DELAYQD_DATA=variable", "DELAYQD_WEBHOOK_THREADS=5",
                           "DELAYQD_STOP_GRACE=", "PATH=/bin"),
                   "data = file\nwebhook-threads = 7\nstop-grace = 1m30s\nwebhook-ca-file = ca\n");
    ck_assert_str_eq(options.data, "a=b");
    require_list(options.listen, STRINGS("[::1]:65535"));
    ck_assert_int_eq(options.webhooks.threads, 5);
    ck_assert_int_eq(options.stop_grace_us, 90 * US_PER_S);
    ck_assert_int_eq(options.log_level, LOG_LEVEL_DEBUG);
    ck_assert_ptr_null(options.webhooks.ca_file);
}
END_TEST

START_TEST(a_list_comes_whole_from_the_strongest_source)
{
    const char *file = "webhook-allow = 10.0.0.0/8 , ::1,\nwebhook-allow = 127.0.0.1\n";
    const char *const *variables = STRINGS("DELAYQD_WEBHOOK_ALLOW=10.1.0.0/16,10.2.0.0/16");
    require_loaded("", NULL, file);
    require_list(options.webhooks.allow, STRINGS("10.0.0.0/8", "::1", "127.0.0.1"));
    require_loaded("", variables, file);
    require_list(options.webhooks.allow, STRINGS("10.1.0.0/16", "10.2.0.0/16"));
    require_loaded("--webhook-allow ::1 --webhook-allow=::2", variables, file);
    require_list(options.webhooks.allow, STRINGS("::1", "::2"));
    require_loaded("--webhook-allow=", variables, file);
    ck_assert_uint_eq(options.webhooks.allow.count, 0);
}
END_TEST

START_TEST(a_variable_can_name_the_file)
{
    char *variable =
        g_strconcat("DELAYQD_CONFIG=", scratch_file("a.conf", TEXT("data = here")), NULL);
    require_loaded("", STRINGS(variable, "DELAYQD_SERVICE_HOST=x"), NULL);
    ck_assert_str_eq(options.data, "here");
    require_match(output, "*warning: ignoring DELAYQD_SERVICE_HOST*");
    g_free(variable);
}
END_TEST

START_TEST(sizes_have_units)
{
    static const struct {
        const char *file;
        int64_t bytes;
    } sizes[] = {{"max-payload=100", 100},     {"max-payload=1B", 1},
                 {"max-payload=2 kib", 2048},  {"max-payload=3kB", 3000},
                 {"max-payload=4MB", 4000000}, {"max-payload=4MiB", PAYLOAD_BYTES_MAX}};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        require_loaded("", NULL, sizes[i].file);
        ck_assert_int_eq(options.max_payload, sizes[i].bytes);
    }
}
END_TEST

START_TEST(endpoints_keep_their_values_whole)
{
    char *path = g_strnfill(1900, 'p');
    char *file = g_strdup_printf("[endpoint billing] ; ours\n"
                                 "url = https://example.org/%s?a=b;c#d\n"
                                 "  header = Cookie: a=1 ; b=2 #3\n"
                                 "  header = If-Match: \"x\"\n"
                                 "secret = " SECRET "\nsecret = whsec_b=\n"
                                 "secret-file = \"a #1\"\nca-file = ca\n"
                                 "timeout = 1.5s\nconcurrency = 3\n" ENDPOINT,
                                 path);
    require_loaded("", NULL, file);
    ck_assert_uint_eq(options.webhooks.endpoint_count, 2);
    const struct endpoint_settings *billing = options.webhooks.endpoints, *plain = billing + 1;
    ck_assert_str_eq(billing->name, "billing");
    ck_assert_uint_eq(strlen(billing->url), strlen("https://example.org/?a=b;c#d") + 1900);
    require_list(billing->headers, STRINGS("Cookie: a=1 ; b=2 #3", "If-Match: \"x\""));
    require_list(billing->secrets, STRINGS(SECRET, "whsec_b="));
    ck_assert_str_eq(billing->secret_file, "a #1");
    ck_assert_str_eq(billing->ca_file, "ca");
    ck_assert_int_eq(billing->timeout_us, 1500000);
    ck_assert_int_eq(billing->concurrency, 3);
    ck_assert(!plain->timeout_us && !plain->concurrency && !plain->headers.count);
    g_free(file);
    g_free(path);
}
END_TEST

START_TEST(files_as_people_save_them_read_alike)
{
    static const char *const files[] = {
        "\ufeffdata = d\r\n\r\n[endpoint a]\r\nurl = u\r\n",
        "# old Mac\rdata = d\r[endpoint a]\rurl = u",
        "; caf\xe9 in Latin-1\n\tDATA\t=\t'd' \n [ Endpoint  a ] \n    Url: \"u\"",
        "max_payload=1MiB\ndata=d\n[endpoint a]\nurl=u\n\n\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        require_loaded("", NULL, files[i]);
        ck_assert_str_eq(options.data, "d");
        ck_assert_str_eq(options.webhooks.endpoints[0].name, "a");
        ck_assert_str_eq(options.webhooks.endpoints[0].url, "u");
    }
}
END_TEST

/* clang-format off */
static const struct {
    const char *flags, *variable, *file, *message;
} refusals[] = {
    {"--lisen x", .message = "delayqd: unknown option \"--lisen\"; did you mean --listen?\n"},
    {"--data-dir=x", .message = "*did you mean --data?*"},
    {"--chek-config", .message = "*did you mean --check-config?*"},
    {"--frobnicate", .message = "*\"--frobnicate\"; delayqd --help*"},
    {"--data", .message = "*--data needs a value: --data DIR*"},
    {"--data --listen x", .message = "*--data needs a value*"},
    {"--listen 7733", .message = "*--listen must be ADDR:PORT, written like 127.0.0.1:7733*"},
    {"--listen :7733", .message = "*must be ADDR:PORT*"},
    {"--listen ::1", .message = "*must be ADDR:PORT*"},
    {"--listen localhost:65536", .message = "*must be ADDR:PORT*"},
    {"--listen https://localhost:1", .message = "*must be ADDR:PORT*"},
    {"--data=", .message = "*--data needs a value*"},
    {"--check-config=x", .message = "*takes no value*"},
    {"--data x delayqd.conf", .message = "*argument 3 is not an option*--config FILE*"},
    {"--max-payload 4194305", .message = "*--max-payload must be a size from 1B to 4MiB*1MiB*"},
    {"--max-payload 1M", .message = "*written like 1MiB*"},
    {"--max-payload 17179869184GiB", .message = "*must be a size*"},
    {"--max-connections 18446744073709551617", .message = "*must be a whole number*"},
    {"--max-connections 10,000", .message = "*must be a whole number*"},
    {"--webhook-threads 0", .message = "*from 1 to 64*"},
    {"--stop-grace 10", .message = "*duration from 0s to 1h, written like 10s*"},
    {"--log-level loud", .message = "*must be error, warning, info or debug*"},
    {"--config /nonexistent/\033", .message = "*/nonexistent/\\x1?: cannot read*No such file*"},
    {"--config /", .message = "*cannot read*Is a directory*"},
    {"--config /dev/zero", .message = "*at most 1048576 bytes*"},
    {"", "DELAYQD_MAX_PAYLOD=1", .message = "*did you mean DELAYQD_MAX_PAYLOAD?*"},
    {"--stop-grace 1s", "DELAYQD_STOP_GRACE=x", .message = "*DELAYQD_STOP_GRACE must be*"},
    {"", .file = "\r\n\r\nlisen = x", "*delayqd.conf:3: unknown key \"lisen\"; did you mean listen?*"},
    {"", .file = "threads = 2", "*:1: *did you mean webhook-threads?*"},
    {"--stop-grace 1s", .file = "stop-grace = x", "*:1: stop-grace must be*"},
    {"", .file = "data = a\n\n  data = b", "*:3: data is already set on line 1*"},
    {"", .file = "\ndata a\nlisen = x", "*:2: expected key = value*"},
    {"", .file = "config = b", "*:1: config cannot be set in a file*"},
    {"", .file = "data = a ; mine", "*:1: a comment needs a line of its own*"},
    {"", .file = "data = # none", "*:1: a comment needs a line of its own*"},
    {"", .file = "data = \"a", "*:1: quotes*"},
    {"", .file = "data = \u201ca\u201d", "*:1: quotes*"},
    {"", .file = "data =\u00a0a", "*:1: *no-break*"},
    {"", .file = "data = caf\xe9", "*:1: *not UTF-8*"},
    {"", .file = "data = a\033", "*:1: *control character 0x1b*"},
    {"", .file = "timeout = 1s", "*:1: timeout belongs under an [endpoint NAME]*webhook-timeout*"},
    {"", .file = "[delayqd]\ndata = a", "*:1: unknown section*"},
    {"", .file = "[endpoint]", "*:1: an endpoint's name*"},
    {"", .file = "[endpoint a23456789012345678901234567890123]", "*:1: an endpoint's name*"},
    {"", .file = "[endpoint a", "*:1: a section starts with*"},
    {"", .file = "[endpoint a] url = u", "*:1: *line of its own*"},
    {"", .file = "\n[endpoint b]\n\n" ENDPOINT, "*:2: endpoint b needs*url = *"},
    {"", .file = ENDPOINT "[endpoint b]\ntimeout = 1s\n", "*:3: endpoint b needs*"},
    {"", .file = "[endpoint b]\nurl =", "*:2: url needs a value*"},
    {"", .file = ENDPOINT "secret =", "*:3: secret needs a value*"},
    {"", .file = ENDPOINT ENDPOINT, "*:3: endpoint a is defined twice*"},
    {"", .file = ENDPOINT "url = b", "*:3: url is already set on line 2*"},
    {"", .file = ENDPOINT "data = b", "*:3: *move it above*"},
    {"", .file = ENDPOINT "headers = A: b", "*:3: *did you mean header?*"},
    {"", .file = ENDPOINT "concurrency = 0", "*:3: concurrency must be*"},
};
/* clang-format on */

START_TEST(refusals_name_the_place_and_the_cause)
{
    for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++) {
        enum options_result result =
            load(refusals[i].flags, STRINGS(refusals[i].variable), refusals[i].file);
        require_match(output, refusals[i].message);
        ck_assert_int_eq(result, OPTIONS_INVALID);
    }
}
END_TEST

START_TEST(utf16_is_named)
{
    char *flag = g_strconcat("--config=", scratch_file("a", TEXT("\xff\xfe#\0\n\0")), NULL);
    ck_assert_int_eq(load(flag, NULL, NULL), OPTIONS_INVALID);
    require_match(output, "*UTF-16*save it as UTF-8*");
    g_free(flag);
}
END_TEST

START_TEST(lists_are_bounded)
{
    GString *file = g_string_new("");
    for (int i = 0; i < OPTION_ITEMS_MAX; i++)
        g_string_append(file, "webhook-allow = ::1\n");
    require_loaded("", NULL, file->str);
    ck_assert_int_eq(load("", NULL, g_string_append(file, "webhook-allow = ::1")->str),
                     OPTIONS_INVALID);
    require_match(output, "*:257: webhook-allow takes at most 256*");
    g_string_free(file, true);
}
END_TEST

START_TEST(a_misplaced_secret_is_never_echoed)
{
    static const char *const secrets[] = {SECRET, "MfKQ9r8G==", "https://me:MfKQ9r8G@example.org"};
    static const char *const places[][2] = {
        {"", ""},
        {"[", "]"},
        {"[endpoint /", "]"},
        {"stop-grace = ", ""},
        {"log-level=", ""},
        {ENDPOINT, " = x"},
        {ENDPOINT "url = ", ""},
        {"secert = ", ""},
        {"data = ", " #"},
        {ENDPOINT "secret ", ""},
    };
    for (size_t s = 0; s < G_N_ELEMENTS(secrets); s++) {
        for (size_t p = 0; p < G_N_ELEMENTS(places); p++) {
            char *file = g_strconcat(places[p][0], secrets[s], places[p][1], NULL);
            ck_assert_int_eq(load("", NULL, file), OPTIONS_INVALID);
            require(!strstr(output, "MfKQ"), "%s", output);
            g_free(file);
        }
        ck_assert_int_eq(load(secrets[s], NULL, NULL), OPTIONS_INVALID);
        require(!strstr(output, "MfKQ"), "%s", output);
    }
}
END_TEST

START_TEST(help_and_version_need_no_valid_file)
{
    ck_assert_int_eq(load("-V", NULL, "nonsense"), OPTIONS_DONE);
    ck_assert_str_eq(output, "delayqd " DELAYQ_VERSION "\n");
    ck_assert_int_eq(load("-h --nonsense", NULL, "nonsense"), OPTIONS_DONE);
    require_match(output, "Usage: delayqd*--max-payload SIZE\n*1MiB*--check-config*url = URL*");
    char **lines = g_strsplit(output, "\n", 0);
    for (char **line = lines; *line; line++)
        require(strlen(*line) <= 80, "too wide: %s", *line);
    g_strfreev(lines);
}
END_TEST

START_TEST(check_config_gives_a_verdict)
{
    ck_assert_int_eq(load("--check-config", NULL, ENDPOINT "secret = " SECRET), OPTIONS_DONE);
    require_match(output, "*/delayqd.conf: OK\n");
    ck_assert_int_eq(load("--check-config", NULL, "lisen = x"), OPTIONS_INVALID);
    ck_assert_int_eq(load("--check-config", NULL, ENDPOINT "header = Host: b"), OPTIONS_INVALID);
    require_match(output, "*endpoint a*Host*");

    const char *folder = scratch_folder();
    char *file = g_strconcat("data = ", folder, NULL);
    ck_assert_int_eq(load("--check-config", NULL, file), OPTIONS_DONE);
    ck_assert_msg(rmdir(folder) == 0, "the check wrote into the data folder");
    g_free(file);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_test(tests, defaults_need_no_argument);
    tcase_add_test(tests, a_flag_beats_a_variable_which_beats_the_file);
    tcase_add_test(tests, a_list_comes_whole_from_the_strongest_source);
    tcase_add_test(tests, a_variable_can_name_the_file);
    tcase_add_test(tests, sizes_have_units);
    tcase_add_test(tests, endpoints_keep_their_values_whole);
    tcase_add_test(tests, files_as_people_save_them_read_alike);
    tcase_add_test(tests, refusals_name_the_place_and_the_cause);
    tcase_add_test(tests, utf16_is_named);
    tcase_add_test(tests, lists_are_bounded);
    tcase_add_test(tests, a_misplaced_secret_is_never_echoed);
    tcase_add_test(tests, help_and_version_need_no_valid_file);
    tcase_add_test(tests, check_config_gives_a_verdict);
}
