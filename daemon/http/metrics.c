/* A scrape is QUEUES, then STATS for each queue in it, the same for drained queues, and at last
 * STATS. Each waits for the result of the one before, so deliveries go on in between. */

#include "daemon/http/metrics.h"

#include "daemon/http/call.h"
#include "daemon/http/exposition.h"
#include "daemon/http/response.h"
#include "protocol/names.h"

#include <glib.h>

enum { LABELLED_QUEUES_MAX = 100 };

struct scrape {
    struct call call;
    char prefix[QUEUE_NAME_BYTES_MAX + 1];
    struct buffer unasked;      /* summaries of the queues whose STATS are still to come */
    struct queue_summary queue; /* the one at hand; with no name, the daemon */
    int64_t queue_count;
    int listing_count; /* the second is of drained queues, which get the labels that others leave */
    bool is_truncated;
    struct exposition totals, queues;
};

static void make_queues_request(struct scrape *scrape, struct request *request)
{
    request_init(request, VERB_QUEUES);
    request->given = OPTION_BIT(OPTION_LIMIT) | OPTION_BIT(OPTION_DRAINED) |
                     OPTION_BIT(OPTION_PREFIX) | OPTION_BIT(OPTION_SORT);
    request->options[OPTION_SORT].number = MEASURE_TROUBLE;
    request->options[OPTION_LIMIT].number = LABELLED_QUEUES_MAX - scrape->queue_count;
    request->options[OPTION_DRAINED].number = scrape->listing_count++ > 0;
    request->options[OPTION_PREFIX].text = text_of(scrape->prefix);
}

static bool make_request(struct call *call, struct request *request, struct error *err)
{
    (void)err;
    struct scrape *scrape = (struct scrape *)call;
    struct text unasked = buffer_text(&scrape->unasked);
    if (queue_summary_take(&unasked, &scrape->queue)) {
        buffer_take(&scrape->unasked, buffer_size(&scrape->unasked) - unasked.size);
        scrape->queue_count++;
    } else if (scrape->listing_count < 2 && scrape->queue_count < LABELLED_QUEUES_MAX) {
        make_queues_request(scrape, request);
        return true;
    } else {
        scrape->queue.name_size = 0;
    }
    request_init(request, VERB_STATS);
    request->queue = (struct text){scrape->queue.name, scrape->queue.name_size};
    return true;
}

static void finish(struct scrape *scrape)
{
    struct buffer body = {.failed = scrape->unasked.failed};
    exposition_write(&scrape->totals, &body);
    exposition_write(&scrape->queues, &body);
    buffer_printf(&body,
                  "# HELP delayq_queues_truncated 1 when only %d queues are shown.\n"
                  "# TYPE delayq_queues_truncated gauge\n"
                  "delayq_queues_truncated %d\n",
                  LABELLED_QUEUES_MAX, scrape->is_truncated);
    respond_buffer(scrape->call.exchange, HTTP_STATUS_OK,
                   "text/plain; version=0.0.4; charset=utf-8", &body);
}

static bool on_result(struct call *call, const struct result *result)
{
    struct scrape *scrape = (struct scrape *)call;
    struct text name = {scrape->queue.name, scrape->queue.name_size};
    bool is_last = result->verb == VERB_STATS && !name.size;
    if (result->status != STATUS_OK) {
        /* A token with a prefix sees its own queues, and no totals. */
        if (is_last && result->code == ERROR_DENIED)
            finish(scrape);
        else
            respond_result(call->exchange, result);
        return true;
    }
    if (result->verb == VERB_QUEUES) {
        buffer_add(&scrape->unasked, result->data);
        scrape->is_truncated |= result->has_more && scrape->listing_count == 1;
    } else {
        struct stats stats;
        memcpy(&stats, result->data.data, sizeof stats);
        const struct service *service = call->exchange->setup->service;
        if (service->keep_own_counters)
            service->keep_own_counters(service, name, &stats);
        exposition_add(is_last ? &scrape->totals : &scrape->queues, &stats, name);
    }
    if (is_last)
        finish(scrape);
    else
        call_ask(call, 1);
    return is_last;
}

static void deinit(struct call *call)
{
    struct scrape *scrape = (struct scrape *)call;
    buffer_deinit(&scrape->unasked);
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
    struct error err = {ERROR_SYNTAX, "the query must have the form ?prefix=P"};
    if (!parameters || (has_prefix && !queue_name_check(text_of(prefix), &err))) {
        respond_error(exchange, HTTP_STATUS_BAD_REQUEST, "syntax", "%s", err.message);
        return;
    }
    static const struct call_kind kind = {sizeof(struct scrape), make_request, on_result, deinit};
    struct scrape *scrape = call_create(exchange, &kind);
    g_strlcpy(scrape->prefix, has_prefix ? prefix : "", sizeof scrape->prefix);
    call_ask(&scrape->call, 1);
}
