/* The curl calls that the manual shows, in blocks marked "console". A command goes on in lines that
 * start with four spaces. */

#include "daemon/api/operations.h"
#include "tests/http/web.h"
#include "tests/support/scratch.h"
#include "tests/support/suite.h"
#include "tests/webhook/receiver.h"

#define SHOP_URL "https://shop\\.example\\.com/hooks/close"

static char *replaced(const char *text, const char *regex, const char *replacement)
{
    g_autoptr(GRegex) compiled = g_regex_new(regex, 0, 0, NULL);
    return g_regex_replace_literal(compiled, text, -1, 0, replacement, 0, NULL);
}

/* A shown answer may be wrapped. Its times, and what stands as "...", may be anything. */
static char *pattern_of(const char *shown)
{
    g_autofree char *joined = replaced(shown, "\n *", "");
    return replaced(joined, "\\.\\.\\.|\\d{4}-\\d\\d-\\d\\dT[\\d:.]+Z|\\d{13}", "*");
}

static void run_block(const char *block, const struct site *site, const char *shop_url)
{
    g_autofree char *address = g_strdup_printf("localhost:%d", site->port);
    g_autoptr(GRegex) step =
        g_regex_new("^\\$ (.*(?:\n    .*)*)\n((?:[^$].*\n)*)", G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *local = replaced(block, SHOP_URL, shop_url);
    require(!strstr(local, "https://"), "%s names a host that the test does not serve", local);
    const char *folder = scratch_folder();
    g_autoptr(GMatchInfo) match = NULL;
    require(g_regex_match(step, local, 0, &match), "no command is in %s", block);
    do {
        g_autofree char *written = g_match_info_fetch(match, 1);
        g_autofree char *shown = g_match_info_fetch(match, 2);
        g_autofree char *command = replaced(written, "localhost:7734", address);
        g_autofree char *pattern = pattern_of(shown);
        struct outcome outcome = child_run(STRINGS("env", "-C", folder, "sh", "-c", command),
                                           STRINGS("no_proxy=*"), TEXT(""));
        require_match(g_strchomp(outcome.out), pattern);
        outcome_deinit(&outcome);
    } while (g_match_info_next(match, NULL));
}

static const char *const pages[] = {"README.md", "docs/api.md"};

START_TEST(the_calls_on_a_page_get_the_answers_that_it_shows)
{
    struct site site = {0};
    site_start(&site, STRINGS("--webhook-allow", "127.0.0.1"));
    struct receiver shop = {0};
    receiver_start(&shop, STRINGS(SECRET_A));
    g_autofree char *shop_url = g_strdup_printf("http://127.0.0.1:%d/500", shop.http);
    g_autofree char *page = file_contents(pages[_i], NULL);
    g_auto(GStrv) parts = g_strsplit(page, "```console\n", 0);
    require(parts[1], "%s shows no call", pages[_i]);
    for (char **part = parts + 1; *part; part++) {
        g_autofree char *block = g_strndup(*part, (gsize)(strstr(*part, "```") - *part));
        run_block(block, &site, shop_url);
    }
    /* The job that was cancelled never came, and the one that failed came twice. */
    for (int calls = strstr(page, "shop.example.com") ? 2 : 0; calls; calls--) {
        const json_t *request = receiver_next(&shop);
        require_member(request, "delayq-id", "A19");
        require_member(request, "authorization", "Bearer 4f9c21");
    }
    receiver_stop(&shop);
    site_stop(&site);
}
END_TEST

START_TEST(the_manual_lists_every_path)
{
    g_autofree char *page = file_contents("docs/api.md", NULL);
    for (const struct operation *operation = operations(); *operation->name; operation++) {
        struct buffer request = {0};
        buffer_printf(&request, "`%s ", method_name(operation->method));
        operation_add_path(&request, operation);
        buffer_add(&request, TEXT("`\0"));
        require(strstr(page, request.memory), "docs/api.md lacks %s", request.memory);
        buffer_deinit(&request);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_calls_on_a_page_get_the_answers_that_it_shows, 0,
                        G_N_ELEMENTS(pages));
    tcase_add_test(tests, the_manual_lists_every_path);
}
