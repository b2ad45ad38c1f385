#pragma once

/* A long result that is written over several slices. It is the client's `progress`. */

#include "daemon/engine/commands/client.h"
#include "daemon/engine/commands/describe.h"
#include "daemon/engine/commands/search.h"

struct page {
    struct buffer data;
    int64_t count;
    size_t misses; /* jobs that were read, and lacked the prefix */
    struct position position;
    struct search *search; /* may be NULL */
    struct buffer entries; /* of a LIST of several queues; `data` then has just the last job */
    /* What is still to be written of the last job's payload. */
    struct buffer payload;
    bool is_base64;
};

struct page *page_open(struct client *client);
/* The same, at the position of any after=. */
bool page_open_after(struct client *client, const struct request *request, struct error *err);

/* Call page_catch_up until it says yes before adding anything else. */
void page_add_job(struct client *client, const struct view *view);
/* The same for the end of a job whose other members have been written. */
void page_add_payload(struct client *client, struct text payload);
bool page_catch_up(struct client *client);

/* What a handler returns to go on with its page later, or to answer with it. With no memory for
 * the page, either is an error. */
enum step page_again(struct client *client);
enum step page_send(struct client *client, struct result result);
