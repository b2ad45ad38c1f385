#include "tests/client/cli.h"

struct delayqd cli_daemon;
struct wire *cli_wire;

void cli_setup(void)
{
    static const char *const arguments[] = {"--webhook-allow", "127.0.0.1/32", NULL};
    cli_daemon = (struct delayqd){.arguments = arguments};
    delayqd_start(&cli_daemon);
    cli_wire = wire_open(cli_daemon.port);
}

void cli_teardown(void)
{
    wire_close(cli_wire);
    if (cli_daemon.child.pid)
        delayqd_stop(&cli_daemon);
}

void cli_restart_daemon(void)
{
    wire_close(cli_wire);
    delayqd_kill(&cli_daemon);
    delayqd_start(&cli_daemon);
    cli_wire = wire_open(cli_daemon.port);
}

char **cli_variables(const char *extra)
{
    require(cli_daemon.address, "the command must not fall back on the default port");
    g_autofree char *server = g_strconcat("DELAYQ_SERVER=", cli_daemon.address, NULL);
    g_autofree char *path = g_strconcat("PATH=", built_program(""), ":", g_getenv("PATH"), NULL);
    return g_strdupv(
        (char **)STRINGS(server, path, "TZ=Asia/Shanghai", "TERM=xterm", "NO_COLOR=", extra));
}

char **cli_command(const char *const *arguments)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add(words, built_program("delayq"));
    g_strv_builder_addv(words, (const char **)arguments);
    return g_strv_builder_end(words);
}

struct child cli_start(const char *const *arguments)
{
    g_auto(GStrv) command = cli_command(arguments), variables = cli_variables(NULL);
    return child_start((const char *const *)command, (const char *const *)variables);
}

struct outcome cli_run(const char *const *arguments, struct text input)
{
    g_auto(GStrv) command = cli_command(arguments), variables = cli_variables(NULL);
    return child_run((const char *const *)command, (const char *const *)variables, input);
}

struct outcome cli_shell(const char *script, const char *argument)
{
    g_auto(GStrv) variables = cli_variables(NULL);
    return child_run(STRINGS("sh", "-c", script, "sh", argument), (const char *const *)variables,
                     TEXT(""));
}

void cli_check(struct outcome outcome, int status, const char *out, const char *err)
{
    require(outcome.status == status && g_pattern_match_simple(out, outcome.out) &&
                g_pattern_match_simple(err, outcome.err),
            "wanted %d, \"%s\" and on stderr \"%s\"; got %d, \"%.1200s\" and \"%.1200s\"", status,
            out, err, outcome.status, outcome.out, outcome.err);
    outcome_deinit(&outcome);
}

struct text cli_binary_payload(void)
{
    static char bytes[16 + 256] = "\r\nPURGE q\r\nOK\r\n";
    for (int i = 0; i < 256; i++)
        bytes[16 + i] = (char)i;
    return (struct text){bytes, sizeof bytes};
}
