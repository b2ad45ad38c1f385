#include "daemon/engine/page.h"

#include "protocol/names.h"

#include <sodium.h>
#include <stdlib.h>

/* A multiple of three, so that pieces of base64 join up. */
enum { PIECE_BYTES = 3 * 1024, STEPS_PER_PIECE = 32 };

struct page *page_open(struct session *session, struct text opening)
{
    session->page = memory_zeroed(&session->engine->store.memory, sizeof *session->page);
    buffer_add(&session->page->text, opening);
    return session->page;
}

void page_destroy(struct page *page)
{
    if (page) {
        buffer_deinit(&page->text);
        buffer_deinit(&page->payload);
    }
    free(page);
}

void page_add(struct page *page, json_t *entry)
{
    if (page->count++)
        buffer_add(&page->text, TEXT(","));
    buffer_add_json(&page->text, entry);
}

/* Write the start of `payload`, and close the job after the end of it. Returns the bytes used. */
static size_t add_piece(struct page *page, struct text payload)
{
    struct buffer *text = &page->text;
    struct text piece = {payload.data, payload.size < PIECE_BYTES ? payload.size : PIECE_BYTES};
    if (page->is_base64) {
        char encoded[sodium_base64_ENCODED_LEN(PIECE_BYTES, sodium_base64_VARIANT_ORIGINAL)];
        sodium_bin2base64(encoded, sizeof encoded, (const unsigned char *)piece.data, piece.size,
                          sodium_base64_VARIANT_ORIGINAL);
        buffer_add(text, text_of(encoded));
    } else {
        piece = text_cut(payload, PIECE_BYTES);
        char quoted[PIECE_BYTES * (sizeof "\\u0000" - 1) + 2];
        json_t *string = json_stringn_nocheck(piece.data, piece.size);
        size_t size = string ? json_dumpb(string, quoted, sizeof quoted, JSON_ENCODE_ANY) : 0;
        json_decref(string);
        if (size)
            buffer_add(text, (struct text){quoted + 1, size - 2});
        else
            text->failed = true;
    }
    if (piece.size == payload.size)
        buffer_add(text, TEXT("\"}"));
    return piece.size;
}

void page_add_job(struct engine *engine, struct page *page, const struct view *view)
{
    page_add(page, describe_job(engine, view));
    if (view->kind == VIEW_LIST || page->text.failed)
        return;
    /* One that was restored as purged, or purged in format 1, may still have its bytes. */
    struct text payload =
        view->kind == VIEW_GET && engine_job(engine, view->job)->state == STATE_PURGED
            ? TEXT("")
            : view->body.record.job.payload;
    page->is_base64 = !text_is_utf8(payload);
    page->text.end -= strlen("}");
    buffer_add(&page->text,
               page->is_base64 ? TEXT(",\"payload_base64\":\"") : TEXT(",\"payload\":\""));
    size_t used = add_piece(page, payload);
    engine->steps_left -= (int)(used * STEPS_PER_PIECE / PIECE_BYTES);
    spend_bytes(engine, payload.size);
    if (used < payload.size)
        buffer_add(&page->payload, (struct text){payload.data + used, payload.size - used});
    page->text.failed = page->text.failed || page->payload.failed;
}

bool page_catch_up(struct engine *engine, struct page *page)
{
    for (; buffer_size(&page->payload); engine->steps_left -= STEPS_PER_PIECE) {
        buffer_take(&page->payload, add_piece(page, buffer_text(&page->payload)));
        if (engine->steps_left <= 0)
            break;
    }
    return !buffer_size(&page->payload);
}

size_t page_size(const struct page *page)
{
    return buffer_size(&page->text) + buffer_size(&page->payload);
}

static enum step page_close(struct session *session)
{
    page_destroy(session->page);
    session->page = NULL;
    return STEP_DONE;
}

enum step page_refuse(struct session *session, const struct refusal *refusal)
{
    answer_refusal(session, refusal);
    return page_close(session);
}

enum step page_again(struct session *session)
{
    struct refusal refusal;
    return backpressure_allows_page(&session->engine->backpressure, &session->usage,
                                    page_size(session->page), &refusal)
               ? STEP_AGAIN
               : page_refuse(session, &refusal);
}

enum step page_send(struct session *session)
{
    if (page_again(session) == STEP_DONE)
        return STEP_DONE;
    buffer_add(&session->page->text, TEXT("\r\n"));
    buffer_move(reply_buffer(session), &session->page->text);
    return page_close(session);
}
