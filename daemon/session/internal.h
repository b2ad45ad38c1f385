#pragma once

#include "daemon/session/sessions.h"

/* Commands are decoded several at a time, so that the backend can prepare them together. */
struct command_buffer {
    size_t capacity, count, next;
    /* What the codec said after the last of them, and its reply to that, if any. */
    enum read_result then;
    struct buffer reply;
    struct command items[];
};

struct session {
    struct sessions *all;
    struct session_owner *owner;
    const struct codec *codec;
    void *client; /* the backend's; NULL once the session has finished */
    struct gate gate;
    enum departure departure;
    struct list in_all, in_to_notify, turn;

    /* turn.c's own. */
    struct reader reader;
    struct buffer input;
    struct command_buffer *commands; /* NULL while it has nothing to do */
    bool has_begun;                  /* the next of them has passed the gate */
    bool input_ended, reads_no_more, is_aborted;
    bool is_waiting; /* for the backend, or woken from that and not run since */
    bool is_clogged; /* by output that its peer has not taken */
    uint8_t slices_in_a_row;

    /* output.c's own. */
    int unanswered; /* commands that the backend has taken */
    struct buffer output;
    struct held {
        struct buffer bytes;
        struct list in_holders;
        struct session *session;
    } held[2];           /* by the parity of the batch that it waits for */
    uint64_t jobs_batch; /* jobs wait for this one, as the reply to the last SUB does */
    size_t kept_bytes, building_bytes; /* in the backend: commands, and a long result */
    struct buffer_usage usage;
};

static inline void session_schedule(struct session *session)
{
    if (session->client)
        list_join(&session->all->runnable, &session->turn);
}

static inline void session_notify_soon(struct session *session)
{
    list_join(&session->all->to_notify, &session->in_to_notify);
}
