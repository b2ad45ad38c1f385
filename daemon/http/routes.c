#include "daemon/http/routes.h"

#include "daemon/api/openapi.h"
#include "daemon/dashboard/files.h"
#include "daemon/http/api.h"
#include "daemon/http/command.h"
#include "daemon/http/guard.h"
#include "daemon/http/metrics.h"
#include "daemon/http/response.h"

#include <glib.h>

static bool respond_unavailable(struct exchange *exchange, const char *cause)
{
    return respond_error(exchange, HTTP_STATUS_SERVICE_UNAVAILABLE, "unavailable", "%s", cause);
}

static bool guard_stop(struct exchange *exchange)
{
    return !exchange->setup->is_stopping || respond_unavailable(exchange, "the daemon is stopping");
}

static void health_serve(struct exchange *exchange)
{
    respond(exchange, HTTP_STATUS_OK, "text/plain", TEXT("ok\n"));
}

static void readiness_serve(struct exchange *exchange)
{
    const struct service *service = exchange->setup->service;
    const char *cause = !service               ? "the daemon is starting"
                        : service->why_unready ? service->why_unready(service)
                                               : NULL;
    if (cause)
        respond_unavailable(exchange, cause);
    else if (guard_stop(exchange))
        health_serve(exchange);
}

static void description_serve(struct exchange *exchange)
{
    respond(exchange, HTTP_STATUS_OK, JSON_TYPE, openapi_description());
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
    {"/command", .has_body = true, .needs_token = true, .serve = command_serve},
    {"/metrics", .needs_token = true, .serve = metrics_serve},
    {API_PREFIX "openapi.json", .serve = description_serve},
};
/* They tell nothing, and come under whatever name a load balancer has for the daemon. */
static const struct http_route probes[] = {
    {"/healthz", .serve = health_serve},
    {"/readyz", .serve = readiness_serve},
};
static const struct http_route api_route = {
    .has_body = true, .needs_token = true, .serve = api_serve, .check_body = api_check_body};
static const struct http_route file_route = {.serve = file_serve};

static bool guard_method(struct exchange *exchange, bool is_post)
{
    enum http_method method = exchange->request.method;
    if (is_post ? method == HTTP_POST : method == HTTP_GET || method == HTTP_HEAD)
        return true;
    return respond_wrong_method(exchange, is_post ? "POST" : "GET, HEAD");
}

const struct http_route *routes_admit(struct exchange *exchange)
{
    for (const struct http_route *probe = probes; probe < probes + G_N_ELEMENTS(probes); probe++)
        if (text_equal(exchange->request.path, text_of(probe->path)))
            return guard_site(exchange) && guard_method(exchange, false) ? probe : NULL;
    if (!guard_host(exchange) || !guard_stop(exchange))
        return NULL;
    for (const struct http_route *route = routes; route < routes + G_N_ELEMENTS(routes); route++)
        if (text_equal(exchange->request.path, text_of(route->path)))
            return guard_site(exchange) && guard_method(exchange, route->has_body) &&
                           (!route->needs_token || guard_token(exchange))
                       ? route
                       : NULL;
    if (text_starts_with(exchange->request.path, TEXT(API_PREFIX)))
        return guard_site(exchange) && api_admit(exchange) && guard_token(exchange) ? &api_route
                                                                                    : NULL;
    /* The dashboard's files hold no data, so any site may link to them and no token is needed. */
    if (find_file(exchange))
        return guard_method(exchange, false) ? &file_route : NULL;
    respond_error(exchange, HTTP_STATUS_NOT_FOUND, "unknown",
                  "there is no such path; there are /, /v1/openapi.json, /command, /metrics, "
                  "/healthz and /readyz");
    return NULL;
}
