#include "tests/support/delayqd.h"

#include "tests/support/scratch.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define READY "listening on 127.0.0.1:"

static const char *loopback_address(int port)
{
    g_autofree char *address = g_strdup_printf("127.0.0.1:%d", port);
    return g_intern_string(address);
}

void delayqd_start(struct delayqd *daemon)
{
    if (!daemon->data)
        daemon->data = scratch_path(scratch_folder(), "data");
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, built_program("delayqd"), "--listen",
                            loopback_address(daemon->port), "--data", daemon->data, NULL);
    if (daemon->arguments)
        g_strv_builder_addv(builder, (const char **)daemon->arguments);
    g_auto(GStrv) arguments = g_strv_builder_end(builder);

    daemon->child = child_start((const char *const *)arguments, daemon->variables);
    scratch_show_if_left(daemon->child.err_path);
    g_autofree char *log = child_await(&daemon->child, daemon->child.err_path, "*" READY "*\n*");
    daemon->port = (int)strtol(strstr(log, READY) + strlen(READY), NULL, 10);
    daemon->address = loopback_address(daemon->port);
}

void delayqd_finish(struct delayqd *daemon, int signal_number, int status)
{
    struct outcome outcome = child_finish(&daemon->child, signal_number);
    require(outcome.status == status, "delayqd ended with status %d, not %d; its log follows",
            outcome.status, status);
    outcome_deinit(&outcome);
    unlink(daemon->child.err_path);
}

void delayqd_stop(struct delayqd *daemon)
{
    delayqd_finish(daemon, SIGTERM, 0);
}

void delayqd_kill(struct delayqd *daemon)
{
    delayqd_finish(daemon, SIGKILL, 128 + SIGKILL);
}
