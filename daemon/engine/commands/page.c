#include "daemon/engine/commands/page.h"

#include "protocol/json.h"
#include "protocol/names.h"

#include <sodium.h>

enum { STEPS_PER_PIECE = 32 };
static_assert(JSON_PIECE_BYTES % 3 == 0, "so that pieces of base64 join up");

static void deinit(void *progress)
{
    struct page *page = progress;
    buffer_deinit(&page->data);
    buffer_deinit(&page->payload);
    buffer_deinit(&page->entries);
    search_destroy(page->search);
}

struct page *page_open(struct client *client)
{
    struct page *page = begin_progress(client, sizeof *page, deinit);
    if (buffer_reserve(&page->data, RESULT_HEADROOM_BYTES))
        page->data.start = page->data.end = RESULT_HEADROOM_BYTES;
    return page;
}

bool page_open_after(struct client *client, const struct request *request, struct error *err)
{
    struct position *position = &page_open(client)->position;
    struct text cursor = request_text(request, OPTION_AFTER);
    return !cursor.size || cursor_decode(cursor, position->name, &position->size) ||
           refuse_cursor(err);
}

/* Write the start of `payload`, and close the job after the end of it. Returns the bytes used. */
static size_t add_piece(struct state *state, struct page *page, struct text payload)
{
    size_t used = MIN(payload.size, JSON_PIECE_BYTES);
    if (page->is_base64) {
        char encoded[sodium_base64_ENCODED_LEN(JSON_PIECE_BYTES, sodium_base64_VARIANT_ORIGINAL)];
        sodium_bin2base64(encoded, sizeof encoded, (const unsigned char *)payload.data, used,
                          sodium_base64_VARIANT_ORIGINAL);
        buffer_add(&page->data, text_of(encoded));
    } else {
        used = json_add_piece(&page->data, payload);
    }
    if (used == payload.size)
        buffer_add(&page->data, TEXT("\"}"));
    budget_spend(&state->budget, used * STEPS_PER_PIECE / JSON_PIECE_BYTES);
    return used;
}

void page_add_job(struct client *client, const struct view *view)
{
    struct state *state = client->state;
    struct page *page = client->progress;
    page->count++;
    json_add_opening(&page->data, NULL, "{");
    describe_job(client->scheduler->webhooks, view, &page->data);
    if (view->kind == VIEW_LIST) {
        buffer_add(&page->data, TEXT("}"));
        return;
    }
    /* One that was restored as purged, or purged in format 1, may still have its bytes. */
    page_add_payload(client,
                     view->kind == VIEW_GET && state_job(state, view->job)->state == STATE_PURGED
                         ? TEXT("")
                         : view->body.record.job.payload);
}

void page_add_payload(struct client *client, struct text payload)
{
    struct state *state = client->state;
    struct page *page = client->progress;
    page->is_base64 = !text_is_utf8(payload);
    json_add_opening(&page->data, page->is_base64 ? "payload_base64" : "payload", "\"");
    size_t used = add_piece(state, page, payload);
    spend_bytes(state, payload.size);
    if (used < payload.size)
        buffer_add(&page->payload, text_after(payload, used));
    page->data.failed |= page->payload.failed;
}

bool page_catch_up(struct client *client)
{
    struct page *page = client->progress;
    while (buffer_size(&page->payload)) {
        buffer_take(&page->payload, add_piece(client->state, page, buffer_text(&page->payload)));
        if (!budget_is_left(&client->state->budget))
            break;
    }
    return !buffer_size(&page->payload);
}

enum step page_again(struct client *client)
{
    const struct page *page = client->progress;
    size_t size =
        buffer_size(&page->data) + buffer_size(&page->payload) + buffer_size(&page->entries);
    struct error err;
    return client->consumer.calls->may_buffer(client->consumer.session, size, &err)
               ? STEP_AGAIN
               : answer_error(client, &err);
}

enum step page_send(struct client *client, struct result result)
{
    if (page_again(client) == STEP_DONE)
        return STEP_DONE;
    struct page *page = client->progress;
    return answer_buffer(client, result, &page->data);
}
