#include "daemon/http/routes.h"

#include "daemon/dashboard/files.h"
#include "daemon/http/call.h"
#include "daemon/http/command.h"
#include "daemon/http/guard.h"
#include "daemon/http/metrics.h"
#include "daemon/http/response.h"

#include <glib.h>

static bool on_pong(struct call *call, const struct result *result)
{
    if (result->status == STATUS_OK)
        respond(call->exchange, HTTP_STATUS_OK, "text/plain", TEXT("ok\n"));
    else
        respond_result(call->exchange, result);
    return true;
}

static void health_serve(struct exchange *exchange)
{
    call_send(call_create(exchange, sizeof(struct call), on_pong),
              &(struct request){.verb = VERB_PING});
}

static const struct dashboard_file *find_file(const struct exchange *exchange)
{
    g_autofree char *path = g_strndup(exchange->request.path.data, exchange->request.path.size);
    return dashboard_find(path);
}

static void file_serve(struct exchange *exchange)
{
    const struct dashboard_file *file = find_file(exchange);
    respond(exchange, HTTP_STATUS_OK, file->type, file->contents);
}

static const struct http_route routes[] = {
    {"/command", .is_post = true, .needs_token = true, .serve = command_serve},
    {"/metrics", .needs_token = true, .serve = metrics_serve},
    {"/healthz", .serve = health_serve},
};
static const struct http_route file_route = {.serve = file_serve};

static bool guard_method(struct exchange *exchange, bool is_post)
{
    enum http_method method = exchange->request.method;
    if (is_post ? method == HTTP_POST : method == HTTP_GET || method == HTTP_HEAD)
        return true;
    exchange->header = is_post ? "Allow: POST\r\n" : "Allow: GET, HEAD\r\n";
    return respond_error(exchange, HTTP_STATUS_METHOD_NOT_ALLOWED, "unknown", "this path takes %s",
                         is_post ? "POST" : "GET");
}

const struct http_route *routes_admit(struct exchange *exchange)
{
    if (!guard_host(exchange))
        return NULL;
    for (const struct http_route *route = routes; route < routes + G_N_ELEMENTS(routes); route++)
        if (text_equal(exchange->request.path, text_of(route->path)))
            return guard_site(exchange) && guard_method(exchange, route->is_post) &&
                           (!route->needs_token || guard_token(exchange))
                       ? route
                       : NULL;
    /* The dashboard's files hold no data, so any site may link to them and no token is needed. */
    if (find_file(exchange))
        return guard_method(exchange, false) ? &file_route : NULL;
    respond_error(exchange, HTTP_STATUS_NOT_FOUND, "unknown",
                  "there is no such path; there are /, /command, /metrics and /healthz");
    return NULL;
}
