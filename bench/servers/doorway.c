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
    /* If this fails, the daemon names the file that it misses. */
    g_autofree char *cert = g_build_filename(server->folder, "cert.pem", NULL);
    g_autofree char *key = g_build_filename(server->folder, "key.pem", NULL);
    g_free(server_run_beside(server, LIST("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes",
                                          "-subj", "/CN=bench", "-keyout", key, "-out", cert)));
    g_strv_builder_add_many(words, "--tls-cert", cert, "--tls-key", key, NULL);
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
