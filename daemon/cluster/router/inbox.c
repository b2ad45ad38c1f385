/* Cuts a seat's output into replies and jobs. A job goes to the client at once, unless a reply that
 * came before it still waits for its turn. */

#include "daemon/cluster/router/internal.h"

#include <stdlib.h>

struct letter {
    uint32_t size;
    uint32_t is_job;
};

static void add_job(struct leg *leg, struct text frame)
{
    char *after_tag = NULL;
    uint64_t seat_tag = strtoull(frame.data + strlen("JOB "), &after_tag, 10);
    struct buffer *to = buffer_size(&leg->inbox) ? &leg->inbox : &leg->channel->output;
    struct letter letter = {.is_job = true};
    size_t letter_at = buffer_size(to);
    if (to == &leg->inbox)
        bytes_add(to, BYTES_OF(letter));
    bytes_add(to, TEXT("JOB "));
    buffer_add_number(to, (int64_t)holdings_add(leg, seat_tag));
    bytes_add(to, text_after(frame, (size_t)(after_tag - frame.data)));
    if (to == &leg->inbox) {
        letter.size = (uint32_t)(buffer_size(to) - letter_at - sizeof letter);
        memcpy(to->memory + to->start + letter_at, &letter, sizeof letter);
    }
}

void inbox_add_reply(struct leg *leg, struct text reply)
{
    struct letter letter = {.size = (uint32_t)reply.size};
    bytes_add(&leg->inbox, BYTES_OF(letter));
    bytes_add(&leg->inbox, reply);
}

/* The size of the reply or the job at the front; 0 until all of it is there. */
static size_t measure(struct leg *leg, struct text bytes)
{
    const char *end = memchr(bytes.data + leg->searched, '\n', bytes.size - leg->searched);
    leg->searched = end ? 0 : bytes.size;
    if (!end)
        return 0;
    size_t size = (size_t)(end + 1 - bytes.data);
    if (text_starts_with(bytes, TEXT("JOB ")))
        size += strtoull(memrchr(bytes.data, ' ', size), NULL, 10) + strlen("\r\n");
    return size <= bytes.size ? size : 0;
}

void inbox_receive(struct leg *leg, struct text bytes)
{
    leg->untaken += bytes.size;
    bytes_add(&leg->arriving, bytes);
    for (size_t size; (size = measure(leg, buffer_text(&leg->arriving)));) {
        struct text message = {buffer_text(&leg->arriving).data, size};
        if (text_starts_with(message, TEXT("JOB ")))
            add_job(leg, message);
        else
            leg_answer(leg, message);
        buffer_take(&leg->arriving, size);
    }
    bytes_shrink(&leg->arriving);
}

static struct text first_letter(const struct leg *leg, bool is_job)
{
    struct letter letter;
    if (!buffer_size(&leg->inbox))
        return TEXT("");
    bytes_peek(&leg->inbox, &letter, sizeof letter);
    return (struct text){buffer_text(&leg->inbox).data + sizeof letter,
                         letter.is_job == is_job ? letter.size : 0};
}

struct text inbox_first_reply(const struct leg *leg)
{
    return first_letter(leg, false);
}

struct text inbox_await_reply(struct leg *leg)
{
    struct text reply = inbox_first_reply(leg);
    if (!reply.size && leg->is_in_doubt)
        channel_abandon(leg->channel);
    return reply;
}

void inbox_drop_reply(struct leg *leg)
{
    buffer_take(&leg->inbox, sizeof(struct letter) + inbox_first_reply(leg).size);
    for (struct text job; (job = first_letter(leg, true)).size;) {
        bytes_add(&leg->channel->output, job);
        buffer_take(&leg->inbox, sizeof(struct letter) + job.size);
    }
    if (buffer_size(&leg->inbox))
        return;
    bytes_shrink(&leg->inbox);
    if (list_is_linked(&leg->in_choked))
        channel_wake(leg->channel);
}
