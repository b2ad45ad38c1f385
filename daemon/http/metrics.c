/* A scrape is QUEUES, STATS for each queue in it, and so on, and at last STATS. Each waits for the
 * reply to the one before, so deliveries go on in between. */

#include "daemon/http/metrics.h"

#include "daemon/http/answer.h"
#include "daemon/http/series.h"
#include "protocol/names.h"

#include <event2/buffer.h>
#include <event2/keyvalq_struct.h>

enum { LABELLED_QUEUES_MAX = 100, QUEUES_PER_PAGE = 20 };

struct scrape {
    struct dialog dialog;
    enum { ASKED_PAGE, ASKED_QUEUE, ASKED_TOTALS } asked;
    struct buffer prefix_option;
    json_t *page;
    size_t place_in_page, queue_count;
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
    struct buffer *command = &scrape->dialog.command;
    const char *queue = queue_at_hand(scrape), *cursor = next_cursor(scrape);
    if (queue) {
        scrape->asked = ASKED_QUEUE;
        buffer_printf(command, "STATS %s\n", queue);
    } else if (!scrape->page || (cursor && scrape->queue_count < LABELLED_QUEUES_MAX)) {
        scrape->asked = ASKED_PAGE;
        buffer_printf(command, "QUEUES limit=%d%.*s%s%s\n", QUEUES_PER_PAGE,
                      TEXT_ARGS(buffer_text(&scrape->prefix_option)), cursor ? " after=" : "",
                      cursor ? cursor : "");
    } else {
        scrape->asked = ASKED_TOTALS;
        buffer_add(command, TEXT("STATS\n"));
    }
}

static bool add_families(struct evbuffer *body, const struct exposition *exposition)
{
    for (size_t row = 0; row < SERIES_MAX; row++) {
        const struct buffer *family = &exposition->families[row];
        if (family->failed ||
            evbuffer_add(body, buffer_text(family).data, buffer_size(family)) != 0)
            return false;
    }
    return true;
}

static void finish(struct scrape *scrape)
{
    struct peer *peer = scrape->dialog.peer;
    struct evbuffer *body = evhttp_request_get_output_buffer(peer_request(peer));
    if (!add_families(body, &scrape->totals) || !add_families(body, &scrape->queues)) {
        peer_hang_up(peer);
        return;
    }
    evbuffer_add_printf(
        body,
        "# HELP delayq_queues_truncated 1 when only the first %d queues are shown.\n"
        "# TYPE delayq_queues_truncated gauge\n"
        "delayq_queues_truncated %d\n",
        LABELLED_QUEUES_MAX, next_cursor(scrape) != NULL);
    answer_send(peer, HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", TEXT(""));
}

static bool hear(struct dialog *dialog, struct text reply)
{
    struct scrape *scrape = (struct scrape *)dialog;
    /* A token with a prefix sees its own queues, and no totals. */
    if (scrape->asked == ASKED_TOTALS && text_starts_with(reply, TEXT("ERR denied "))) {
        finish(scrape);
        return true;
    }
    if (!text_starts_with(reply, TEXT("OK "))) {
        answer_error_line(dialog->peer, reply);
        return true;
    }
    reply = text_after(reply, strlen("OK "));
    json_t *object = json_loadb(reply.data, reply.size, 0, NULL);
    if (!object) {
        peer_hang_up(dialog->peer);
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

static void deinit(struct dialog *dialog)
{
    struct scrape *scrape = (struct scrape *)dialog;
    buffer_deinit(&scrape->prefix_option);
    json_decref(scrape->page);
    exposition_deinit(&scrape->totals);
    exposition_deinit(&scrape->queues);
}

/* Turn the query into QUEUES' option. */
static bool read_prefix(struct peer *peer, struct buffer *option, struct refusal *refusal)
{
    const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(peer_request(peer)));
    struct evkeyvalq parameters;
    if (evhttp_parse_query_str(query, &parameters) != 0)
        return refuse(refusal, ERROR_SYNTAX, "the query must have the form ?prefix=P");
    const char *prefix = evhttp_find_header(&parameters, "prefix");
    bool is_given = prefix && *prefix;
    bool is_valid = !is_given || queue_name_check(text_of(prefix), refusal);
    if (is_given && is_valid) {
        buffer_add(option, TEXT(" prefix="));
        buffer_add_quoted(option, prefix);
    }
    evhttp_clear_headers(&parameters);
    return is_valid;
}

void metrics_serve(const struct visit *visit)
{
    struct buffer prefix_option = {0};
    struct refusal refusal;
    if (!read_prefix(visit->peer, &prefix_option, &refusal)) {
        answer_error(visit->peer, HTTP_BADREQUEST, "syntax", "%s", refusal.message);
        return;
    }
    struct scrape *scrape = dialog_create(visit, sizeof *scrape);
    if (!scrape) {
        buffer_deinit(&prefix_option);
        return;
    }
    scrape->prefix_option = prefix_option;
    scrape->dialog.hear = hear;
    scrape->dialog.deinit = deinit;
    ask_next(scrape);
    dialog_start(&scrape->dialog);
}
