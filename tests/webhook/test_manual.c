/* The receiver and the command that docs/webhooks.md shows. */

#include "tests/support/delayqd.h"
#include "tests/support/scratch.h"
#include "tests/support/suite.h"
#include "tests/webhook/receiver.h"

#include <signal.h>

/* The first block of code that starts with this fence. Release it with g_free. */
static char *documented(const char *fence)
{
    char *page = file_contents("docs/webhooks.md", NULL);
    const char *start = strstr(page, fence);
    require(start, "the page has no %s", fence);
    start += strlen(fence);
    char *code = g_strndup(start, (gsize)(strstr(start, "```") - start));
    g_free(page);
    return code;
}

static struct child start_documented_receiver(const char *folder, long *port)
{
    char *command = documented("```sh\n");
    struct outcome shown =
        child_run(STRINGS("env", "-C", folder, "sh", "-c", command), NULL, TEXT(""));
    require_match(shown.out, "whsec_*");
    char *secret = g_strconcat("WEBHOOK_SECRET=", g_strchomp(shown.out), NULL);
    char *code = documented("```js\n");
    struct child child =
        child_start(STRINGS("node", scratch_file("receiver.js", text_of(code))),
                    STRINGS(secret, "PORT=0", "NODE_PATH=tests/webhook/node_modules"));
    char *ready = child_await(&child, child.out_path, "listening on *\n");
    *port = g_ascii_strtoll(ready + strlen("listening on "), NULL, 10);
    g_free(ready);
    g_free(code);
    g_free(secret);
    outcome_deinit(&shown);
    g_free(command);
    return child;
}

static void copy_folder(const char *from, const char *to)
{
    struct outcome copied = child_run(STRINGS("cp", "-aT", from, to), NULL, TEXT(""));
    require(copied.status == 0, "%s", copied.err);
    outcome_deinit(&copied);
}

static void deliver_stored_job(struct delayqd *daemon)
{
    delayqd_start(daemon);
    struct wire *wire = wire_open(daemon->port);
    wire_ask(wire, "OK*", "RESUME q");
    wire_await(wire, "*\"acked\":1,*", "STATS");
    wire_close(wire);
    delayqd_stop(daemon);
}

START_TEST(the_documented_receiver_verifies_and_handles_a_firing_once)
{
    const char *folder = scratch_folder();
    struct delayqd daemon = {.arguments = STRINGS("--webhook-allow", "127.0.0.1"),
                             .data = scratch_path(folder, "delayq-data")};
    delayqd_start(&daemon);
    long port = 0;
    struct child receiver = start_documented_receiver(folder, &port);
    struct wire *wire = wire_open(daemon.port);
    wire_ask(wire, "OK*", "PAUSE q");
    wire_ask(wire, "OK a *", "PUT q id=a url=http://127.0.0.1:%ld/ now hello", port);
    wire_close(wire);
    delayqd_stop(&daemon);

    /* A copy of the data delivers the same firing again, as a restored backup would. */
    struct delayqd backup = {.arguments = daemon.arguments, .data = scratch_folder()};
    copy_folder(daemon.data, backup.data);
    deliver_stored_job(&daemon);
    deliver_stored_job(&backup);

    struct delayqd stranger = {.arguments = daemon.arguments};
    delayqd_start(&stranger);
    wire = wire_open(stranger.port);
    wire_ask(wire, "OK b *", "PUT q id=b url=http://127.0.0.1:%ld/ now forged", port);
    wire_await(wire, "*HTTP 401: bad signature*", "GET q b");
    wire_close(wire);
    delayqd_stop(&stranger);

    struct outcome outcome = child_finish(&receiver, SIGTERM);
    ck_assert_str_eq(strchr(outcome.out, '\n'), "\njob a: hello\n");
    outcome_deinit(&outcome);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_documented_receiver_verifies_and_handles_a_firing_once);
}
