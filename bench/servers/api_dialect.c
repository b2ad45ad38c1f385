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

/* The request is all that `out` holds past its first `before` bytes. */
static void end_post(struct buffer *out, size_t before)
{
    if (out->failed)
        return;
    char *head_end =
        memmem(out->memory + out->start + before, buffer_size(out) - before, "\r\n\r\n", 4);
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
    end_post(out, 0);
}

static bool reply(struct load_link *link, enum load_action action, const struct load_job *job)
{
    (void)action;
    struct text rest = buffer_text(&link->input), result = TEXT("");
    size_t end = link->input.end;
    if (rest.data[0] == 'H' && !http_take_answer(link, &rest))
        return false;
    rest.size = (size_t)(link->input.memory + end - rest.data);
    scan_skip(&rest, job->plan->depth > 1);
    scan_until(&rest, '}', &result);
    scan_prefix(&rest, TEXT("]"));
    scan_prefix(&rest, TEXT("\n"));
    /* The other results of a batch go back into the input. */
    link->input.end = end;
    link->input.start = end - rest.size;
    buffer_take(&link->input, 0);
    rest = result;
    return (scan_prefix(&rest, TEXT("{\"id\":\"")) && scan_prefix(&rest, job->id)) ||
           load_unexpected(link, "its id", result);
}

static void subscribe(struct load_consumer *consumer)
{
    struct buffer *out = &consumer->link.output;
    size_t before = buffer_size(out);
    begin_post(out, text_of(consumer->plan->queue), TEXT("/take"));
    buffer_add(out, TEXT("{\"wait\":\"20s\",\"count\":"));
    buffer_add_number(out, (int64_t)consumer->plan->depth);
    buffer_add(out, TEXT("}"));
    end_post(out, before);
}

/* The string that follows the next `start`. The generator's own need no escapes. */
static bool scan_member(struct text *rest, struct text start, struct text *value)
{
    const char *found = memmem(rest->data, rest->size, start.data, start.size);
    if (found)
        scan_skip(rest, (size_t)(found - rest->data) + start.size);
    return found && scan_until(rest, '"', value);
}

static void acknowledge(struct load_consumer *consumer, struct text jobs)
{
    struct buffer *out = &consumer->link.output;
    size_t before = buffer_size(out);
    struct text id, receipt, payload;
    while (scan_member(&jobs, TEXT("{\"id\":\""), &id) &&
           scan_member(&jobs, TEXT("\"receipt\":\""), &receipt) &&
           scan_member(&jobs, TEXT("\"payload\":\""), &payload) &&
           load_accept(consumer, id, payload)) {
        bool is_first = buffer_size(out) == before;
        if (is_first)
            begin_post(out, TEXT(""), TEXT("/ack"));
        buffer_add(out, is_first ? TEXT("{\"receipts\":[\"") : TEXT("\",\""));
        buffer_add(out, receipt);
    }
    if (buffer_size(out) == before)
        return;
    buffer_add(out, TEXT("\"]}"));
    end_post(out, before);
    consumer->unconfirmed++;
}

/* As a plain HTTP client does, it sends each request only when the one before is answered. */
static void consume(struct load_consumer *consumer)
{
    for (struct text body; http_take_answer(&consumer->link, &body);) {
        if (consumer->unconfirmed)
            consumer->unconfirmed--;
        else
            acknowledge(consumer, body);
        if (!consumer->unconfirmed)
            subscribe(consumer);
    }
}

const struct load_dialect api_dialect = {
    .request = request, .reply = reply, .subscribe = subscribe, .consume = consume};
