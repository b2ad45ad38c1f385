#include "tests/webhook/stage.h"

#include "tests/support/scratch.h"

#include <signal.h>

struct receiver receiver;
struct delayqd delayqd;
struct wire *wire;

void stage_set_up(void)
{
    receiver_start(&receiver, STRINGS(SECRET_A, SECRET_B));
}

void stage_tear_down(void)
{
    if (wire)
        stage_end(SIGTERM);
    receiver_stop(&receiver);
}

void stage_start(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *config = g_strdup_vprintf(format, values);
    va_end(values);

    delayqd.arguments =
        STRINGS("--config", scratch_file("delayqd.conf", text_of(config)), "--log-level", "debug",
                "--webhook-secret-file", scratch_file("secret", TEXT(SECRET_A "\n")));
    delayqd_start(&delayqd);
    delayqd.arguments = NULL;
    wire = wire_open(delayqd.port);
    g_free(config);
}

void stage_end(int signal_number)
{
    wire_close(wire);
    wire = NULL;
    delayqd_finish(&delayqd, signal_number, signal_number == SIGKILL ? 128 + SIGKILL : 0);
}

void stage_await_end(const char *id)
{
    wire_await(wire, "NOT_FOUND*", "GET q %s", id);
}

static const json_t *await_job(const char *id, const char *pattern)
{
    wire_await(wire, pattern, "GET q %s", id);
    return wire_json(wire, "GET q %s", id);
}

const json_t *stage_await_state(const char *id, const char *state)
{
    char pattern[64];
    snprintf(pattern, sizeof pattern, "*\"state\":\"%s\"*", state);
    return await_job(id, pattern);
}

const json_t *stage_await_failure(const char *id)
{
    return await_job(id, "*\"last_error\":\"*");
}
