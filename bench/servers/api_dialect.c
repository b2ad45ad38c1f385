#include "bench/servers/api_dialect.h"

#include "bench/servers/http_dialect.h"
#include "client/load/scan.h"

/* The length is written over its zeros once it is known. */
#define HEAD_END TEXT(" HTTP/1.1\r\nHost: localhost\r\nContent-Length: 00000000\r\n\r\n")

static void begin_post(struct buffer *out, struct text queue, struct text word)
{
    buffer_add(out, queue.size ? TEXT("POST /v1/queues/") : TEXT("POST /v1"));
    buffer_add(out, queue);
    buffer_add(out, word);
    buffer_add(out, HEAD_END);
}

/* The request is all that `out` holds. */
static void end_post(struct buffer *out)
{
    if (out->failed)
        return;
    char *head_end = memmem(out->memory + out->start, buffer_size(out), "\r\n\r\n", 4);
    size_t size = (size_t)(out->memory + out->end - head_end) - 4;
    for (char *digit = head_end - 1; size; size /= 10)
        *digit-- = (char)('0' + size % 10);
}

static void add_job(struct buffer *out, const struct load_job *job)
{
    int64_t us = job->due_us ? job->due_us : job->delay_us;
    buffer_add(out, TEXT("{\"id\":\""));
    buffer_add(out, job->id);
    buffer_add(out, job->due_us ? TEXT("\",\"when\":\"@") : TEXT("\",\"when\":\""));
    buffer_add_number(out, job->due_us ? us / US_PER_S : us);
    if (job->due_us)
        buffer_printf(out, ".%06d", (int)(us % US_PER_S));
    buffer_add(out, job->due_us ? TEXT("\",\"payload\":\"") : TEXT("us\",\"payload\":\""));
    buffer_add(out, job->payload);
    buffer_add(out, TEXT("\"}"));
}

/* A batch is answered whole, so all the jobs of the next are added before any is sent. */
static void request(struct load_link *link, enum load_action action, const struct load_job *job)
{
    (void)action;
    struct buffer *out = &link->output;
    bool is_batch = job->plan->depth > 1;
    if (buffer_size(out)) {
        out->memory[out->end - 1] = ',';
    } else {
        begin_post(out, job->queue, TEXT("/jobs"));
        buffer_add(out, (struct text){"[", is_batch});
    }
    add_job(out, job);
    buffer_add(out, (struct text){"]", is_batch});
    end_post(out);
}

static bool reply(struct load_link *link, enum load_action action, const struct load_job *job)
{
    (void)action;
    struct text rest = buffer_text(&link->input), result = TEXT("");
    if (rest.data[0] == 'H' && !http_take_answer(link, &rest))
        return false;
    scan_skip(&rest, job->plan->depth > 1);
    scan_until(&rest, '}', &result);
    /* The results that follow are left in the input. */
    link->input.start = link->input.end = 0;
    if (text_starts_with(rest, TEXT(","))) {
        link->input.start = (size_t)(rest.data - link->input.memory);
        link->input.end = link->input.start + rest.size;
    }
    rest = result;
    return (scan_prefix(&rest, TEXT("{\"id\":\"")) && scan_prefix(&rest, job->id)) ||
           load_unexpected(link, "its id", result);
}

const struct load_dialect api_dialect = {.request = request, .reply = reply};
