#include "bench/servers/servers.h"
#include "client/load/dialect.h"

static void request(struct load_link *link, enum load_action action, const struct load_job *job)
{
    load_delayq.request(link, action, job);
}

/* A bare OK, which is how delayqd answers a CANCEL. */
static bool reply(struct load_link *link, G_GNUC_UNUSED enum load_action action,
                  const struct load_job *job)
{
    return load_delayq.reply(link, LOAD_CANCEL, job);
}

static void command(struct server *server, GStrvBuilder *words)
{
    words_printf(words, "%s/floor", server->options->home);
    g_strv_builder_add(words, server->port);
    words_printf(words, "%s/blocks", server->folder);
}

static char *version(G_GNUC_UNUSED const struct bench_options *options)
{
    return g_strdup("one thread that reads, overwrites written blocks, syncs and answers OK");
}

const struct contender floor_server = {
    .name = "floor",
    .is_floor = true,
    .dialect = &(const struct load_dialect){.request = request, .reply = reply},
    .command = command,
    .version = version};
