#include "bench/servers/nginx.h"

#include "bench/servers/servers.h"

#include <inttypes.h>

static const char config[] =
    "load_module /usr/lib/nginx/modules/ngx_http_echo_module.so;\n"
    "daemon off; master_process off; pid pid;\n"
    "events { worker_connections 8000; }\n"
    "http {\n"
    "  access_log off; keepalive_requests 1000000000;\n"
    "  client_max_body_size 0;\n"
    "  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;\n"
    "  uwsgi_temp_path .; scgi_temp_path .;\n"
    "  map $http_webhook_signature $unsigned { '' 1; }\n"
    "  map $http_delayq_attempt $is_first { 1 1; }\n"
    "  server {\n"
    "    listen %s:%s; %s\n"
    "    if ($unsigned) { return 400; }\n"
    "    location = / { return 204; }\n"
    "    location = /slow { echo_sleep 0.%03d; echo_exec /; }\n"
    "    location = /flaky { if ($is_first) { return 500; } return 204; }\n"
    "    location = /status { stub_status; }\n"
    "  }\n"
    "}\n";

static void command(struct server *server, GStrvBuilder *words)
{
    g_autofree char *path = g_build_filename(server->folder, "nginx.conf", NULL);
    g_autofree char *text = g_strdup_printf(config, server->target.host, server->port,
                                            *server->arguments, NGINX_SLOW_MS);
    /* If this fails, nginx names the file that it misses. */
    g_file_set_contents(path, text, -1, NULL);
    g_strv_builder_add_many(words, server->contender->program, "-p", server->folder, "-c", path,
                            "-e", "stderr", NULL);
}

struct server *nginx_start(struct server *sender, const char *lines)
{
    g_autoptr(server_t) nginx = server_create(&nginx_server, sender->options);
    nginx->arguments = LIST(lines ? lines : "");
    bool has_started = server_start(nginx);
    nginx->arguments = NULL;
    if (has_started)
        return g_steal_pointer(&nginx);
    load_fail(&sender->target, "%s", nginx->target.error);
    return NULL;
}

/* This one included. */
static bool count_requests(struct server *nginx, uint64_t *count)
{
    g_autoptr(talk_t) talk = talk_open(&nginx->target);
    bool good = talk && talk_ask(talk, "HTTP/1.1 200 *",
                                 "GET /status HTTP/1.0\r\nwebhook-signature: none\r\n");
    while (good && !g_pattern_match_simple(" * * * ", talk->line))
        good = talk_expect(talk, "*");
    if (!good)
        return false;
    /* The line is " accepted handled requests ". */
    *count = g_ascii_strtoull(strrchr(g_strchomp(talk->line), ' '), NULL, 10);
    return true;
}

bool nginx_has_had(struct server *nginx, struct server *sender, uint64_t posts)
{
    uint64_t requests;
    if (!count_requests(nginx, &requests))
        return load_fail(&sender->target, "%s", nginx->target.error);
    return requests - 1 == posts ||
           load_fail(&sender->target, "nginx got %" PRIu64 " POSTs, not %" PRIu64, requests - 1,
                     posts);
}

const struct contender nginx_server = {"nginx", "nginx", .command = command};

const struct contender wrk_client = {"wrk", .program = "wrk"};
