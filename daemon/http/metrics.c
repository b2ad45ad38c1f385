/* A scrape is QUEUES, STATS for each queue in it, and so on, and at last STATS. Each waits for the
 * reply to the one before, so deliveries go on in between. */

#include "daemon/http/metrics.h"

#include "daemon/http/call.h"
#include "daemon/http/response.h"
#include "daemon/http/series.h"
#include "protocol/names.h"

#include <glib.h>

enum { LABELLED_QUEUES_MAX = 100, QUEUES_PER_PAGE = 20 };

struct scrape {
    struct call call;
    enum { ASKED_PAGE, ASKED_QUEUE, ASKED_TOTALS } asked;
    struct buffer prefix_option;
    json_t *page;
    size_t place_in_page, queue_count;
    bool lists_drained; /* drained queues get the labels that others leave */
    struct exposition totals, queues;
};

static const char *queue_at_hand(const struct scrape *scrape)
{
    json_t *entry = json_array_get(json_object_get(scrape->page, "queues"), scrape->place_in_page);
    return json_string_value(json_object_get(entry, "name"));
}

static const char *next_cursor(const struct scrape *scrape)
{
    return json_string_value(json_object_get(scrape->page, "next"));
}

static void ask_next(struct scrape *scrape)
{
    struct buffer *command = &scrape->call.command;
    const char *queue = queue_at_hand(scrape), *cursor = next_cursor(scrape);
    if (scrape->page && !queue && !cursor && !scrape->lists_drained) {
        scrape->lists_drained = true;
        g_clear_pointer(&scrape->page, json_decref);
    }
    bool has_room = scrape->queue_count < LABELLED_QUEUES_MAX;
    if (queue && has_room) {
        scrape->asked = ASKED_QUEUE;
        buffer_printf(command, "STATS %s\n", queue);
    } else if ((!scrape->page || cursor) && has_room) {
        scrape->asked = ASKED_PAGE;
        buffer_printf(command, "QUEUES drained=%s limit=%d%.*s%s%s\n",
                      scrape->lists_drained ? "yes" : "no", QUEUES_PER_PAGE,
                      TEXT_ARGS(buffer_text(&scrape->prefix_option)), cursor ? " after=" : "",
                      cursor ? cursor : "");
    } else {
        scrape->asked = ASKED_TOTALS;
        buffer_add(command, TEXT("STATS\n"));
    }
}

static void finish(struct scrape *scrape)
{
    struct buffer body = {0};
    for (size_t row = 0; row < SERIES_MAX; row++)
        buffer_move(&body, &scrape->totals.families[row]);
    for (size_t row = 0; row < SERIES_MAX; row++)
        buffer_move(&body, &scrape->queues.families[row]);
    buffer_printf(&body,
                  "# HELP delayq_queues_truncated 1 when only the first %d queues are shown.\n"
                  "# TYPE delayq_queues_truncated gauge\n"
                  "delayq_queues_truncated %d\n",
                  LABELLED_QUEUES_MAX, !scrape->lists_drained);
    respond_buffer(scrape->call.exchange, HTTP_STATUS_OK,
                   "text/plain; version=0.0.4; charset=utf-8", &body);
}

static bool on_reply(struct call *call, struct text reply)
{
    struct scrape *scrape = (struct scrape *)call;
    /* A token with a prefix sees its own queues, and no totals. */
    if (scrape->asked == ASKED_TOTALS && text_starts_with(reply, TEXT("ERR denied "))) {
        finish(scrape);
        return true;
    }
    if (!text_starts_with(reply, TEXT("OK "))) {
        respond_error_line(call->exchange, reply);
        return true;
    }
    reply = text_after(reply, strlen("OK "));
    json_t *object = json_loadb(reply.data, reply.size, 0, NULL);
    if (!object) {
        respond_nothing(call->exchange);
        return true;
    }

    bool is_last = scrape->asked == ASKED_TOTALS;
    if (scrape->asked == ASKED_PAGE) {
        json_decref(scrape->page);
        scrape->page = json_incref(object);
        scrape->place_in_page = 0;
    } else if (scrape->asked == ASKED_QUEUE) {
        exposition_add(&scrape->queues, object, queue_at_hand(scrape));
        scrape->place_in_page++;
        scrape->queue_count++;
    } else {
        exposition_add(&scrape->totals, object, NULL);
    }
    json_decref(object);
    if (is_last)
        finish(scrape);
    else
        ask_next(scrape);
    return is_last;
}

static void deinit(struct call *call)
{
    struct scrape *scrape = (struct scrape *)call;
    buffer_deinit(&scrape->prefix_option);
    json_decref(scrape->page);
    exposition_deinit(&scrape->totals);
    exposition_deinit(&scrape->queues);
}

void metrics_serve(struct exchange *exchange)
{
    struct text query = exchange->request.query;
    g_autoptr(GHashTable) parameters =
        g_uri_parse_params(query.data, (gssize)query.size, "&",
                           G_URI_PARAMS_WWW_FORM | G_URI_PARAMS_CASE_INSENSITIVE, NULL);
    const char *prefix = parameters ? g_hash_table_lookup(parameters, "prefix") : NULL;
    bool has_prefix = prefix && *prefix;
    struct refusal refusal = {ERROR_SYNTAX, "the query must have the form ?prefix=P"};
    if (!parameters || (has_prefix && !queue_name_check(text_of(prefix), &refusal))) {
        respond_error(exchange, HTTP_STATUS_BAD_REQUEST, "syntax", "%s", refusal.message);
        return;
    }
    struct scrape *scrape = call_create(exchange, sizeof *scrape);
    if (!scrape)
        return;
    if (has_prefix) {
        buffer_add(&scrape->prefix_option, TEXT(" prefix="));
        buffer_add_quoted(&scrape->prefix_option, text_of(prefix));
    }
    scrape->call.on_reply = on_reply;
    scrape->call.deinit = deinit;
    ask_next(scrape);
    call_start(&scrape->call);
}
