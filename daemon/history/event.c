#include "daemon/history/event.h"

#include "daemon/journal/record.h"
#include "protocol/headers.h"
#include "protocol/names.h"

/* A number's lowest bits hold its size, so that it is written and read without a loop. */
enum { SIZE_BITS = 3 };
#define NUMBER_MAX (INT64_C(1) << 59)

static const size_t text_bytes_max[EVENT_TEXTS] = {QUEUE_NAME_BYTES_MAX, JOB_ID_BYTES_MAX,
                                                   JOB_ID_BYTES_MAX, EVENT_TRACE_BYTES_MAX,
                                                   REASON_BYTES_MAX};

static char *put_number(char *out, uint64_t number)
{
    uint64_t last_byte = (uint64_t)(63 - __builtin_clzll(number << SIZE_BITS | 1)) / 8;
    memcpy(out, &(uint64_t){number << SIZE_BITS | last_byte}, sizeof number);
    return out + last_byte + 1;
}

static bool take_number(struct text *bytes, uint64_t *number)
{
    size_t size = bytes->size ? 1 + (uint8_t)*bytes->data % (1U << SIZE_BITS) : 1;
    if (size > bytes->size)
        return false;
    uint64_t word = 0;
    if (bytes->size >= sizeof word)
        memcpy(&word, bytes->data, sizeof word);
    else
        memcpy(&word, bytes->data, size);
    *number = (word & UINT64_MAX >> (64 - 8 * size)) >> SIZE_BITS;
    *bytes = text_after(*bytes, size);
    return true;
}

/* `written`, unless it is NULL, gets the texts where they now are. */
static char *put_changes(char *out, const struct job_event *event, const struct job_event *previous,
                         struct text *written)
{
    uint16_t changed = 0;
    char *end = out + sizeof changed;
    for (int at = 0; at < EVENT_NUMBERS; at++) {
        uint64_t step = (uint64_t)event->numbers[at] - (uint64_t)previous->numbers[at];
        if (!step)
            continue;
        changed |= (uint16_t)(1U << at);
        /* Zigzag, so that a small step back is a small number. */
        end = put_number(end, step << 1 ^ -(step >> 63));
    }
    for (int at = 0; at < EVENT_TEXTS; at++) {
        if (text_equal(event->texts[at], previous->texts[at]))
            continue;
        changed |= (uint16_t)(1U << (EVENT_NUMBERS + at));
        end = text_put(put_number(end, event->texts[at].size), event->texts[at]);
        if (written)
            written[at] = (struct text){end - event->texts[at].size, event->texts[at].size};
    }
    out[0] = (char)changed;
    out[1] = (char)(changed >> 8);
    return end;
}

char *event_put(char *out, const struct job_event *event, struct job_event *previous)
{
    char *end = put_changes(out, event, previous, previous->texts);
    memcpy(previous->numbers, event->numbers, sizeof event->numbers);
    return end;
}

__attribute__((flatten)) char *event_put_first(char *out, const struct job_event *event)
{
    static const struct job_event none;
    return put_changes(out, event, &none, NULL);
}

bool event_take(struct text *bytes, struct job_event *event)
{
    uint16_t fields;
    if (bytes->size < sizeof fields)
        return false;
    memcpy(&fields, bytes->data, sizeof fields);
    struct text rest = text_after(*bytes, sizeof fields);
    for (uint32_t changed = fields; changed; changed &= changed - 1) {
        int at = __builtin_ctz(changed), text = at - EVENT_NUMBERS;
        uint64_t number;
        if (!take_number(&rest, &number))
            return false;
        if (text < 0) {
            event->numbers[at] += (int64_t)(number >> 1 ^ -(number & 1));
            if (event->numbers[at] < -NUMBER_MAX || event->numbers[at] > NUMBER_MAX)
                return false;
        } else if (text < EVENT_TEXTS && number <= rest.size && number <= text_bytes_max[text]) {
            event->texts[text] = (struct text){rest.data, number};
            rest = text_after(rest, number);
        } else {
            return false;
        }
    }
    *bytes = rest;
    return event->kind >= 0 && event->kind <= EVENT_GAP;
}

void event_name_job(struct job_event *event, const struct record *job)
{
    event->queue = job->queue;
    event->id = job->job.id;
    if (!job->job.options)
        return;
    event->group = job->job.options->group;
    struct text headers = job->job.options->headers;
    for (struct header header; header_take(&headers, &header);)
        if (text_equal_nocase(header.name, TEXT("traceparent")))
            event->trace = text_cut(header.value, EVENT_TRACE_BYTES_MAX);
}

struct text without_answers_body(struct text error)
{
    const char *colon =
        text_starts_with(error, TEXT("HTTP ")) ? memchr(error.data, ':', error.size) : NULL;
    if (colon)
        error.size = (size_t)(colon - error.data);
    return error;
}
