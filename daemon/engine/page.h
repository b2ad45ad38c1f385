#pragma once

/* A JSON reply that is written over several slices. */

#include "daemon/engine/describe.h"

/* What a cursor stands for: the last job or queue that was looked at. */
struct position {
    size_t size;
    union {
        struct {
            int64_t offset;
            struct key key;
            uint64_t sequence; /* of the last job that was put before the first page */
        } job;
        char name[QUEUE_NAME_BYTES_MAX];
    };
};

struct page {
    struct buffer text;
    int64_t count;
    struct position position;
    /* What is still to be written of the last job's payload. */
    struct buffer payload;
    bool is_base64;
};

struct page *page_open(struct session *session, struct text opening);
void page_destroy(struct page *page);

void page_add(struct page *page, json_t *entry);
/* Call page_catch_up until it says yes before adding anything else. */
void page_add_job(struct engine *engine, struct page *page, const struct view *view);
bool page_catch_up(struct engine *engine, struct page *page);

size_t page_size(const struct page *page);
/* What a handler returns to go on with its page later. With no memory for it, that is a refusal. */
enum step page_again(struct session *session);

/* Answer with the session's page, and destroy it. */
enum step page_send(struct session *session);
enum step page_refuse(struct session *session, const struct refusal *refusal);
