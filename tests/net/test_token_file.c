#include "daemon/options/token_file.h"
#include "tests/net/rig.h"
#include "tests/support/suite.h"

#include <sodium.h>
#include <sys/stat.h>

static void require_grant(const char *path, const char *token, uint32_t rights, const char *prefix)
{
    struct error err;
    struct tokens *tokens = token_file_read(path, &err);
    require(tokens, "%s", err.message);
    struct keyring keyring = tokens_keyring(&tokens);
    struct gate gate = gate_with_keyring(&keyring);
    ck_assert(!gate.is_admitted);
    ck_assert(gate_admit(&gate, text_of(token), &err));
    ck_assert_uint_eq(gate.grant.rights, rights);
    ck_assert(text_equal(grant_prefix(&gate.grant), text_of(prefix)));
    tokens_destroy(tokens);
}

START_TEST(files_as_people_save_them_read_alike)
{
    static const char *const files[] = {
        TOKEN_A " put,read prefix=a#b.\n" TOKEN_B " all\n",
        "\ufeff" TOKEN_A " PUT, Read  PREFIX=a#b.*\r\n\r\n" TOKEN_B "\tAll",
        "# caf\xe9\r  " TOKEN_A ",prefix=a#b.,read,put # admin\r,,\r" TOKEN_B " all put \r",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        const char *path = rig_write(NULL, "%s", files[i]);
        require_grant(path, TOKEN_A, RIGHT_PUT | RIGHT_READ, "a#b.");
        require_grant(path, TOKEN_B, RIGHTS_ALL, "");
    }
}
END_TEST

START_TEST(refusals_name_the_line_and_never_a_token)
{
    static const char *const cases[][2] = {
        {"# none\n", "*holds no token*--make-token*"},
        {"\r\n" TOKEN_A, "*:2: *needs its rights*"},
        {TOKEN_A " prefix=a", "*:1: *needs its rights*"},
        {TOKEN_A " consumer", "*:1: *did you mean consume?*"},
        {TOKEN_A " put billing.", "*:1: unknown right*prefix=*"},
        {TOKEN_B " " TOKEN_A " all", "*:1: unknown right*"},
        {"all " TOKEN_A, "*:1: a line starts with its token*"},
        {"aaaaaaaaaaaaaaa all", "*:1: *16 to 256*"},
        {"\"" TOKEN_A "\" all", "*:1: *no quotes*"},
        {TOKEN_A " all prefix=", "*:1: a prefix is*"},
        {TOKEN_A " all prefix=*", "*:1: a prefix is*"},
        {TOKEN_A " all prefix=\"a\"", "*:1: a prefix is*"},
        {TOKEN_A " all prefix=a prefix=b", "*:1: *at most one prefix*"},
        {TOKEN_A "\u00a0all", "*:1: *no-break*"},
        {TOKEN_A " put\n" TOKEN_A " all", "*:2: *same token*"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct error err;
        require(!token_file_read(rig_write(NULL, "%s", cases[i][0]), &err), "%s", cases[i][0]);
        require_match(err.message, cases[i][1]);
        require(!strstr(err.message, "aaaaaaaa"), "%s", err.message);
    }
}
END_TEST

START_TEST(the_file_must_be_private)
{
    const char *path = rig_write(NULL, TOKEN_A " all\n");
    chmod(path, 0640);
    require_grant(path, TOKEN_A, RIGHTS_ALL, "");
    chmod(path, 0602);
    ck_assert_ptr_null(token_file_read(path, &(struct error){0}));
    chmod(path, 0644);
    rig_require_refusal(STRINGS("--token-file", path), "*open to every user (mode 644)*chmod*");
}
END_TEST

static char *make_token(const char *const *arguments, int status)
{
    struct outcome outcome = child_run(arguments, NULL, TEXT(""));
    ck_assert_int_eq(outcome.status, status);
    char *shown = g_strchomp(g_strdup(outcome.out));
    outcome_deinit(&outcome);
    return shown;
}

START_TEST(make_token_adds_to_a_private_file)
{
    const char *program = built_program("delayqd");
    const char *path = scratch_path(scratch_folder(), "tokens");
    g_autofree char *first = make_token(STRINGS(program, "--make-token", "--token-file", path), 0);
    require_grant(path, first, RIGHTS_ALL, "");
    struct stat status;
    stat(path, &status);
    ck_assert_uint_eq(status.st_mode & ACCESSPERMS, 0600);

    rig_write(path, TOKEN_A " read # with no line end");
    g_autofree char *second =
        make_token(STRINGS(program, "--make-token", "put,prefix=a.", "--token-file", path), 0);
    ck_assert_str_ne(first, second);
    g_free(make_token(STRINGS(program, "--make-token", "putt", "--token-file", path), 2));
    g_free(make_token(STRINGS(program, "--make-token", "put #\nx", "--token-file", path), 2));
    require_grant(path, TOKEN_A, RIGHT_READ, "");
    require_grant(path, second, RIGHT_PUT, "a.");

    g_autofree char *line = make_token(STRINGS(program, "--make-token=consume"), 0);
    rig_write(path, "%s", line);
    require_grant(path, g_strdelimit(line, " ", '\0'), RIGHT_CONSUME, "");
}
END_TEST

void add_tests(TCase *tests)
{
    if (sodium_init() < 0)
        return;
    tcase_add_test(tests, files_as_people_save_them_read_alike);
    tcase_add_test(tests, refusals_name_the_line_and_never_a_token);
    tcase_add_test(tests, the_file_must_be_private);
    tcase_add_test(tests, make_token_adds_to_a_private_file);
}
