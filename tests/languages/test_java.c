/* The Java client against the real daemon. The scenarios themselves are in java/. */
#include "tests/net/secure.h"
#include "tests/support/suite.h"

#include <stdlib.h>
#include <string.h>

static struct delayqd daemon_under_test;
static const char *java_token = "", *java_ca_file = "";

static void start_daemon(void)
{
    static const char *const arguments[] = {"--webhook-allow", "127.0.0.1/32", NULL};
    daemon_under_test = (struct delayqd){.arguments = arguments};
    delayqd_start(&daemon_under_test);
}

/* `words` is the main class and its arguments. */
static struct child start_java(const char *classes, const char *words)
{
    g_autofree char *path = g_strconcat(built_program("delayq.jar"), ":", classes, NULL);
    g_autofree char *server = g_strconcat("DELAYQ_SERVER=", daemon_under_test.address, NULL);
    g_autofree char *token = g_strconcat("DELAYQ_TOKEN=", java_token, NULL);
    g_autofree char *ca_file = g_strconcat("DELAYQ_CA_FILE=", java_ca_file, NULL);
    g_autofree char *programs = g_strconcat("PATH=", built_program(""), ":", getenv("PATH"), NULL);
    g_auto(GStrv) rest = g_strsplit(words, " ", -1);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp",
                            path, NULL);
    g_strv_builder_addv(builder, (const char **)rest);
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    return child_start((const char *const *)arguments, STRINGS(server, token, ca_file, programs));
}

static void require_output(struct child *child, const char *pattern)
{
    struct outcome outcome = child_finish(child, 0);
    size_t size = strlen(outcome.err);
    require(outcome.status == 0, "status %d: %s", outcome.status,
            outcome.err + (size > 3000 ? size - 3000 : 0));
    require_match(outcome.out, pattern);
    outcome_deinit(&outcome);
}

/* Each row has a JVM and a daemon to itself. */
static const char *const scenarios[] = {
    ("Scenario Calls.putCancelMove Calls.retainedIdSaysHowItsJobEnded Calls.times Calls.options "
     "Calls.badInput"),
    ("Scenario Pipeline.threadsShareOneConnection Pipeline.lostReplyIsUnknown "
     "Pipeline.silenceTimesOut Pipeline.interruptSparesOtherCalls Pipeline.closeWaitsForReplies"),
    ("Scenario Handlers.payloadsArriveWhole Handlers.failuresAreReported "
     "Handlers.closeReleasesAndWaits Handlers.handlerClosesTheClient "
     "Handlers.cancelAndMoveSayLate Handlers.executorRefuses"),
    "Scenario Handlers.handlerOutlastsItsLease",
    "Scenario Commands.changesAndListings Commands.futuresAndReceipts Commands.hooksAndTimeouts",
    ("Scenario Outages.replacedJobIsAnotherFiring Outages.silentSubscriptionIsReplaced "
     "Outages.closeWhileUnreachable"),
    ("Scenario Reach.passesOverAClosedPort Reach.movesOnFromASilentServer "
     "Reach.movesOnFromAnUnavailableServer"),
};

START_TEST(scenario_passes)
{
    start_daemon();
    struct child java = start_java(built_program("java-tests"), scenarios[_i]);
    require_output(&java, "passed\n");
    delayqd_stop(&daemon_under_test);
}
END_TEST

START_TEST(client_outlives_a_crash_of_the_daemon)
{
    start_daemon();
    struct child java = start_java(built_program("java-tests"), "Scenario Outages.restart");
    g_free(child_await(&java, java.out_path, "kill\n"));
    delayqd_kill(&daemon_under_test);
    child_write(&java, TEXT("\n"));
    g_free(child_await(&java, java.out_path, "kill\nstart\n"));
    delayqd_start(&daemon_under_test);
    child_write(&java, TEXT("\n"));
    require_output(&java, "*passed\n");
    delayqd_stop(&daemon_under_test);
}
END_TEST

START_TEST(client_shows_a_token_and_verifies_tls)
{
    struct tls_files identity = secure_make_identity("P-256");
    daemon_under_test =
        (struct delayqd){.arguments = STRINGS("--listen", "tls://127.0.0.1:0", "--tls-cert",
                                              identity.cert, "--tls-key", identity.key,
                                              "--token-file", rig_write(NULL, TOKEN_A " all\n"))};
    delayqd_start(&daemon_under_test);
    g_autofree char *address = g_strdup_printf(
        "tls://127.0.0.1:%d", rig_port_after(&daemon_under_test.child, "tls://127.0.0.1:"));
    daemon_under_test.address = address;
    java_token = TOKEN_A;
    java_ca_file = identity.cert;
    struct child java = start_java(built_program("java-tests"),
                                   "Scenario Reach.tokenAndTls Reach.wrongCredentials");
    require_output(&java, "passed\n");
    delayqd_stop(&daemon_under_test);
}
END_TEST

/* The page shows one program before and after its move, what both of them print, and a test. */
START_TEST(programs_of_the_manual_print_what_it_says)
{
    start_daemon();
    g_autofree char *page = file_contents("docs/java.md", NULL);
    g_auto(GStrv) java = g_regex_split_simple("```java\n(.*?)```", page, G_REGEX_DOTALL, 0);
    g_auto(GStrv) printed = g_regex_split_simple("```text\n(.*?)```", page, G_REGEX_DOTALL, 0);
    ck_assert_uint_eq(g_strv_length(java), 7);
    ck_assert_uint_eq(g_strv_length(printed), 3);

    const char *classes = scratch_folder();
    struct child javac = child_start(STRINGS("javac", "-J-XX:TieredStopAtLevel=1", "-Xlint:all",
                                             "-Werror", "-cp", built_program("delayq.jar"), "-d",
                                             classes, scratch_file("Before.java", text_of(java[1])),
                                             scratch_file("After.java", text_of(java[3])),
                                             scratch_file("Reminder.java", text_of(java[5]))),
                                     NULL);
    require_output(&javac, "");
    struct child before = start_java(classes, "Before");
    struct child after = start_java(classes, "After");
    struct child test = start_java(classes, "-ea Reminder");
    require_output(&test, "");
    require_output(&before, printed[1]);
    require_output(&after, printed[1]);
    delayqd_stop(&daemon_under_test);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, scenario_passes, 0, G_N_ELEMENTS(scenarios));
    tcase_add_test(tests, client_outlives_a_crash_of_the_daemon);
    tcase_add_test(tests, client_shows_a_token_and_verifies_tls);
    tcase_add_test(tests, programs_of_the_manual_print_what_it_says);
}
