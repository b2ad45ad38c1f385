#include "bench/servers/delayqd.h"

#include "bench/servers/servers.h"
#include "protocol/limits.h"

#include <inttypes.h>

enum { POLL_US_MIN = 200, POLL_US_MAX = 10000, STALL_S_MAX = 30 };

static void command(struct server *server, GStrvBuilder *words)
{
    g_strv_builder_add_many(words, server->options->daemon, "--listen", NULL);
    words_printf(words, "%s:%s", server->target.host, server->port);
    g_strv_builder_add(words, "--data");
    words_printf(words, "%s/data", server->folder);
    if (server->arguments)
        g_strv_builder_addv(words, (const char **)server->arguments);
    if (server->options->daemon_arguments)
        g_strv_builder_addv(words, (const char **)server->options->daemon_arguments);
}

void delayqd_command_on_slow_disk(struct server *server, GStrvBuilder *words)
{
    g_strv_builder_add(words, "env");
    words_printf(words, "LD_PRELOAD=%s/slow_disk.so", server->options->home);
    command(server, words);
}

json_t *delayqd_json(struct talk *talk)
{
    json_t *json = json_loads(talk->line + strlen("OK "), 0, NULL);
    if (!json)
        load_unexpected(&talk->link, "JSON", text_of(talk->line));
    return json;
}

static bool count_in(struct talk *talk, const char *queue, uint64_t *jobs)
{
    g_autoptr(json_t) stats =
        talk_ask(talk, "OK {*", "STATS %s", queue) ? delayqd_json(talk) : NULL;
    json_int_t waiting, ready, leased, dead;
    if (!stats)
        return false;
    if (json_unpack(stats, "{sIsIsIsI}", "waiting", &waiting, "ready", &ready, "leased", &leased,
                    "dead", &dead) != 0)
        return load_unexpected(&talk->link, "a count for each state", text_of(talk->line));
    *jobs = (uint64_t)(waiting + ready + leased + dead);
    return true;
}

static bool count(struct talk *talk, uint64_t *jobs)
{
    return count_in(talk, "", jobs);
}

bool delayqd_await_count(struct server *server, struct talk *talk, const char *queue, uint64_t jobs)
{
    int64_t began_us = load_steady_us(), fell_us = began_us;
    for (uint64_t left = 0, least = UINT64_MAX; count_in(talk, queue, &left);) {
        int64_t now_us = load_steady_us();
        if (left <= jobs)
            return true;
        fell_us = left < least ? now_us : fell_us;
        least = MIN(least, left);
        if (now_us - fell_us > STALL_S_MAX * US_PER_S)
            return load_fail(&server->target, "%" PRIu64 " jobs stay in %s", left, queue);
        if (!server_rest(server, CLAMP((now_us - began_us) / 100, POLL_US_MIN, POLL_US_MAX)))
            break;
    }
    return false;
}

static char *version(const struct bench_options *options)
{
    g_autofree char *line = process_first_line(LIST(options->daemon, "--version"));
    g_autofree char *settings = options->daemon_arguments
                                    ? g_strjoinv(" ", options->daemon_arguments)
                                    : g_strdup("default settings");
    return g_strdup_printf("%s; %s", line, settings);
}

const struct contender delayqd_server = {.name = "delayqd",
                                         .subject = true,
                                         .dialect = &load_delayq,
                                         .command = command,
                                         .count = count,
                                         .version = version};
