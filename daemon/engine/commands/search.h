#pragma once

/* Finds the jobs that a command's filters match, as far as RAM can tell, by queue and then by time.
 * It goes on from a position, which stays good whatever happens to the jobs. */

#include "daemon/engine/commands/client.h"
#include "daemon/engine/commands/queue_range.h"

/* What a cursor stands for: the last job or queue that was looked at. */
struct position {
    size_t size;
    union {
        struct {
            int64_t offset;
            struct key key;
            uint64_t sequence; /* of the last job that was put before the queue's first page */
            char queue[QUEUE_NAME_BYTES_MAX]; /* only where the command has a prefix */
        } job;
        char name[CURSOR_DATA_BYTES_MAX];
    };
};

struct search;

/* `position` is empty or a cursor's, and must outlast the search. NULL with an error. */
struct search *search_create(struct client *client, const struct request *request, uint32_t states,
                             struct position *position, struct error *err);
void search_destroy(struct search *search);

/* The queue that it has come to; NULL at the end. */
struct queue *search_queue(struct search *search, const struct request *request);
/* Its next jobs, which may be none for now. Pass each that has been dealt with. */
size_t search_peek(struct search *search, struct queue *queue, job_handle out[WALK_STEP_MAX]);
void search_pass(struct search *search, job_handle job);

bool refuse_cursor(struct error *err);
