#include "daemon/http/routes.h"

#include "daemon/dashboard/files.h"
#include "daemon/http/answer.h"
#include "daemon/http/command.h"
#include "daemon/http/guard.h"
#include "daemon/http/metrics.h"

static bool hear_pong(struct dialog *dialog, struct text reply)
{
    if (text_equal(reply, TEXT("OK")))
        answer_send(dialog->peer, HTTP_OK, "text/plain", TEXT("ok\n"));
    else
        answer_error_line(dialog->peer, reply);
    return true;
}

static void health_serve(const struct visit *visit)
{
    struct dialog *dialog = dialog_create(visit, sizeof *dialog);
    if (!dialog)
        return;
    dialog->hear = hear_pong;
    buffer_add(&dialog->command, TEXT("PING\n"));
    dialog_start(dialog);
}

static const struct resource {
    const char *path;
    bool is_post, needs_token;
    void (*serve)(const struct visit *visit);
} resources[] = {
    {"/command", .is_post = true, .needs_token = true, .serve = command_serve},
    {"/metrics", .needs_token = true, .serve = metrics_serve},
    {"/healthz", .serve = health_serve},
};

static bool guard_method(struct peer *peer, bool is_post)
{
    enum evhttp_cmd_type method = evhttp_request_get_command(peer_request(peer));
    if (method & (is_post ? EVHTTP_REQ_POST : EVHTTP_REQ_GET | EVHTTP_REQ_HEAD))
        return true;
    answer_set_header(peer, "Allow", is_post ? "POST" : "GET, HEAD");
    answer_error(peer, HTTP_BADMETHOD, "unknown", "this path takes %s", is_post ? "POST" : "GET");
    return false;
}

static void serve_resource(const struct http_setup *setup, struct peer *peer,
                           const struct resource *resource)
{
    struct visit visit = {peer, setup->service, gate_with_keyring(setup->network->keyring),
                          setup->payload_bytes_max};
    if (guard_site(peer) && guard_method(peer, resource->is_post) &&
        (!resource->needs_token || guard_token(peer, &visit.gate)))
        resource->serve(&visit);
}

/* The dashboard's files hold no data, so any site may link to them and no token is needed. */
static void serve_file(struct peer *peer, const char *path)
{
    const struct dashboard_file *file = dashboard_find(path);
    if (!file)
        answer_error(peer, HTTP_NOTFOUND, "unknown",
                     "there is no such path; there are /, /command, /metrics and /healthz");
    else if (guard_method(peer, false))
        answer_send(peer, HTTP_OK, file->type, file->contents);
}

void routes_serve(const struct http_setup *setup, struct peer *peer)
{
    if (!guard_host(peer, setup->hosts))
        return;
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(peer_request(peer)));
    path = path ? path : "";
    for (size_t at = 0; at < sizeof resources / sizeof *resources; at++) {
        if (strcmp(path, resources[at].path) == 0) {
            serve_resource(setup, peer, &resources[at]);
            return;
        }
    }
    serve_file(peer, path);
}
