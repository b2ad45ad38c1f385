#include "bench/servers/doorway.h"

#include "bench/servers/servers.h"

static void command(struct server *server, GStrvBuilder *words)
{
    struct doorway *doorway = (struct doorway *)server->contender;
    delayqd_server.command(server, words);
    do
        g_snprintf(doorway->port, sizeof doorway->port, "%d", free_port());
    while (strcmp(doorway->port, server->port) == 0 && strcmp(server->port, "0") != 0);
    g_strv_builder_add(words, doorway->option);
    words_printf(words, "%s%s:%s", doorway->scheme, server->target.host, doorway->port);
    if (!doorway->is_tls)
        return;
    server_make_certificate(server);
    words_printf(words, "--tls-cert=%s/" CERTIFICATE_NAME, server->folder);
    words_printf(words, "--tls-key=%s/" KEY_NAME, server->folder);
}

const struct contender *doorway_contender(struct doorway *doorway)
{
    doorway->contender = delayqd_server;
    doorway->contender.name = doorway->name;
    doorway->contender.command = command;
    return &doorway->contender;
}

struct load_target doorway_target(const struct server *server)
{
    struct load_target target = server->target;
    if (server->contender->command != command)
        return target;
    const struct doorway *doorway = (const struct doorway *)server->contender;
    target.port = doorway->port;
    target.dialect = doorway->dialect;
    return target;
}
