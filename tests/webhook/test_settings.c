/* What the daemon accepts and refuses at its start. */

#include "daemon/webhook/secret_file.h"
#include "tests/support/delayqd.h"
#include "tests/support/scratch.h"
#include "tests/support/suite.h"
#include "tests/webhook/receiver.h"

#include <sys/stat.h>

#define BOM "\xef\xbb\xbf"
#define ENDPOINT "[endpoint e]\nurl = http://127.0.0.1/\n"

static void sign_with_file(struct text contents, char signatures[SIGNATURES_BYTES_MAX])
{
    struct signer signer = {0};
    struct error err;
    require(secret_file_read(scratch_file("secret", contents), &signer, &err), "%s", err.message);
    ck_assert(signer_sign(&signer, TEXT("id"), TEXT("1"), TEXT("body"), signatures));
    signer_deinit(&signer);
}

START_TEST(a_secret_file_may_be_saved_as_people_do)
{
    char clean[SIGNATURES_BYTES_MAX];
    sign_with_file(TEXT(SECRET_A "\n" SECRET_B "\n"), clean);
    require_match(clean, "v1,*= v1,*=");
    for (const char *const *saved = STRINGS(
             SECRET_A "\n" SECRET_B, BOM SECRET_A "\r\n" BOM SECRET_B "\r\n",
             SECRET_A "\r" SECRET_B "\r", "# new\n\n  " SECRET_A "\t\n \n" SECRET_B " # old\n\n");
         *saved; saved++) {
        char signatures[SIGNATURES_BYTES_MAX];
        sign_with_file(text_of(*saved), signatures);
        ck_assert_str_eq(signatures, clean);
    }
}

START_TEST(a_bad_secret_file_is_refused_with_the_cause)
{
#define THREE SECRET_A "\n" SECRET_A "\n" SECRET_A "\n"
    const struct {
        struct text contents;
        const char *message;
    } files[] = {
        {TEXT("# none\n"), "*holds no secret*"},
        {TEXT("\xff\xfew\0h\0"), "*UTF-16*"},
        {TEXT(SECRET_A "\r\n\r\nQUFBQUFB\r\n"), "*line 3: a secret is whsec_*"},
        {TEXT("whsec_QUFBQUFB"), "*line 1*24 to 64 bytes*"},
        {TEXT("whsec_"), "*line 1*24 to 64 bytes*"},
        {TEXT(SECRET_A " " SECRET_B), "*line 1*"},
        {TEXT(THREE THREE THREE), "*line 9: at most 8*"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        struct signer signer = {0};
        struct error err;
        ck_assert(!secret_file_read(scratch_file("secret", files[i].contents), &signer, &err));
        require_match(err.message, files[i].message);
        ck_assert_ptr_null(strstr(err.message, "QUFB"));
        signer_deinit(&signer);
    }
}

START_TEST(the_generated_secret_is_private_and_lasts)
{
    struct delayqd daemons[2] = {0};
    char *secrets[3];
    for (size_t i = 0; i < 3; i++) {
        struct delayqd *daemon = &daemons[i % 2];
        delayqd_start(daemon);
        const char *path = scratch_path(daemon->data, "webhook-secret");
        struct stat status;
        ck_assert_int_eq(stat(path, &status), 0);
        ck_assert_int_eq(status.st_mode & 0777, 0600);
        secrets[i] = file_contents(path, NULL);
        delayqd_kill(daemon);
    }
    ck_assert_str_ne(secrets[0], secrets[1]);
    ck_assert_str_eq(secrets[0], secrets[2]);
    for (size_t i = 0; i < 3; i++)
        g_free(secrets[i]);
}

START_TEST(secrets_that_every_user_can_read_get_a_warning)
{
    static const struct {
        const char *option, *contents;
        mode_t mode;
        bool warns;
    } files[] = {
        {"--webhook-secret-file", SECRET_A, 0644, true},
        {"--webhook-secret-file", SECRET_A, 0640, false},
        {"--config", ENDPOINT "secret = " SECRET_A, 0644, true},
        {"--config", ENDPOINT "header = authorization: Bearer x", 0644, true},
        {"--config", "[endpoint e]\nurl = http://me:hunter2@127.0.0.1/", 0644, true},
        {"--config", ENDPOINT "header = X-Team: billing", 0644, false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        const char *path = scratch_file("file", text_of(files[i].contents));
        ck_assert_int_eq(chmod(path, files[i].mode), 0);
        struct outcome outcome =
            child_run(STRINGS(built_program("delayqd"), "--check-config", files[i].option, path),
                      NULL, TEXT(""));
        ck_assert_int_eq(outcome.status, 0);
        require_match(outcome.err, files[i].warns ? "*file holds secrets*open to every user*" : "");
        outcome_deinit(&outcome);
    }
}

START_TEST(a_bad_setting_stops_the_start_and_shows_no_secret)
{
    static const char *const configs[][2] = {
        {"webhook-allow = 10.0.0.0/33\n", "*webhook-allow*10.0.0.0/33*"},
        {"webhook-allow = http://me:hunter2@127.0.0.1/\n", "*webhook-allow*"},
        {"webhook-secret-file = absent\n", "*secret file*absent*No such file*"},
        {"webhook-ca-file = absent\n", "*CA file*absent*No such file*"},
        {"[endpoint e]\nurl = ftp://me:hunter2@127.0.0.1/\n", "*endpoint e*http://*"},
        {ENDPOINT "secret = hunter2\n", "*endpoint e*whsec_*"},
        {ENDPOINT "header = Bearer hunter2\n", "*endpoint e*Name: value*"},
        {ENDPOINT "header = content-length: hunter2\n", "*endpoint e*content-length*"},
        {ENDPOINT "header = Webhook-Id: hunter2\n", "*endpoint e*Webhook-Id*"},
        {ENDPOINT "allow-header = X-Key: hunter2\n", "*endpoint e*allow-header*no values*"},
        {ENDPOINT "allow-header = X-*\n", "*endpoint e*whole names*"},
        {ENDPOINT "header = X-Key: hunter2\nallow-header = x-key\n", "*endpoint e*x-key is both*"},
        {ENDPOINT "ca-file = /dev/null\n", "*endpoint e*PEM*"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(configs); i++) {
        struct outcome outcome = child_run(
            STRINGS(built_program("delayqd"), "--listen", "127.0.0.1:0", "--data", scratch_folder(),
                    "--config", scratch_file("delayqd.conf", text_of(configs[i][0]))),
            NULL, TEXT(""));
        ck_assert_int_ne(outcome.status, 0);
        require_match(outcome.err, configs[i][1]);
        require(!strstr(outcome.err, "hunter2") && !strstr(outcome.err, "Sanitizer"), "%s",
                outcome.err);
        outcome_deinit(&outcome);
    }
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_secret_file_may_be_saved_as_people_do);
    tcase_add_test(tests, a_bad_secret_file_is_refused_with_the_cause);
    tcase_add_test(tests, the_generated_secret_is_private_and_lasts);
    tcase_add_test(tests, secrets_that_every_user_can_read_get_a_warning);
    tcase_add_test(tests, a_bad_setting_stops_the_start_and_shows_no_secret);
}
