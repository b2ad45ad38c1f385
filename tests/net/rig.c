#include "tests/net/rig.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

const char *rig_write(const char *path, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *contents = g_strdup_vprintf(format, values);
    va_end(values);
    path = path ? path : scratch_path(scratch_folder(), "file");
    unlink(path);
    ck_assert(g_file_set_contents_full(path, contents, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    return path;
}

int rig_port_after(const struct child *child, const char *words)
{
    g_autofree char *log = child_await(child, child->err_path, "*listening on *\n*");
    const char *found = strstr(log, words);
    require(found, "the log lacks \"%s\": %s", words, log);
    return (int)strtol(found + strlen(words), NULL, 10);
}

void rig_reload(const struct delayqd *daemon, const char *pattern)
{
    ck_assert_int_eq(truncate(daemon->child.err_path, 0), 0);
    kill(daemon->child.pid, SIGHUP);
    g_autofree char *log =
        child_await(&daemon->child, daemon->child.err_path, "* the *settings*\n*");
    require_match(log, pattern);
}

void rig_require_refusal(const char *const *arguments, const char *pattern)
{
    for (int checks_only = 0; checks_only <= 1; checks_only++) {
        const char *data = scratch_path(scratch_folder(), "data");
        g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
        g_strv_builder_add_many(builder, built_program("delayqd"), "--data", data, "--listen",
                                "127.0.0.1:0", checks_only ? "--check-config" : NULL, NULL);
        g_strv_builder_addv(builder, (const char **)arguments);
        g_auto(GStrv) line = g_strv_builder_end(builder);
        struct outcome outcome = child_run((const char *const *)line, NULL, TEXT(""));
        require_match(outcome.err, pattern);
        ck_assert_int_eq(outcome.status, 1 + checks_only);
        require(access(data, F_OK) != 0, "it made the data folder");
        outcome_deinit(&outcome);
    }
}

struct wire *rig_open_with(int port, const char *token)
{
    struct wire *wire = wire_open(port);
    wire_ask(wire, "OK", "AUTH %s", token);
    return wire;
}

struct wire *rig_open_unix(const char *path)
{
    struct wire *wire = g_new0(struct wire, 1);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path, path, sizeof address.sun_path);
    wire->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    require(connect(wire->socket, (struct sockaddr *)&address, sizeof address) == 0,
            "cannot connect to %s", path);
    return wire;
}

int rig_post(struct wire *wire, const char *token, const char *command)
{
    g_autofree char *request = g_strdup_printf(
        "POST /command HTTP/1.1\r\nHost: localhost\r\n%s%s\r\nContent-Length: %zu\r\n\r\n%s",
        token ? "Authorization: Bearer " : "Accept: */*", token ? token : "", strlen(command),
        command);
    ck_assert_int_gt(send(wire->socket, request, strlen(request), 0), 0);
    char start[sizeof "HTTP/1.1 200"] = "";
    struct pollfd readable = {.fd = wire->socket, .events = POLLIN};
    require(poll_until(&readable, 1, steady_now_us() + PATIENCE_US) &&
                recv(wire->socket, start, sizeof start - 1, MSG_WAITALL) == sizeof start - 1,
            "no answer to %s", command);
    wire_close(wire);
    return (int)strtol(start + strlen("HTTP/1.1 "), NULL, 10);
}
