#include "client/load/dialect.h"
#include "client/load/scan.h"

#include <inttypes.h>

/* Even tags of twenty digits then fit on a line. */
enum { TAGS_PER_ACK_MAX = 256 };

static void add_when(struct buffer *out, const struct load_job *job)
{
    if (job->due_us) {
        buffer_printf(out, "@%" PRId64 ".%06" PRId64, job->due_us / US_PER_S,
                      job->due_us % US_PER_S);
    } else {
        buffer_add_number(out, job->delay_us);
        buffer_add(out, TEXT("us"));
    }
}

static void add_put(struct buffer *out, enum load_action action, const struct load_job *job)
{
    buffer_add(out, job->plan->verb ? text_of(job->plan->verb) : TEXT("PUT"));
    buffer_add(out, TEXT(" "));
    buffer_add(out, job->queue);
    if (!job->plan->unnamed) {
        buffer_add(out, TEXT(" id="));
        buffer_add(out, job->id);
    }
    if (action == LOAD_REPLACE)
        buffer_add(out, TEXT(" if-exists=replace"));
    if (job->plan->groups) {
        buffer_add(out, TEXT(" group=g"));
        buffer_add_number(out, (int64_t)(job->number % job->plan->groups));
    }
    if (job->plan->options) {
        buffer_add(out, TEXT(" "));
        buffer_add(out, text_of(job->plan->options));
    }
    buffer_add(out, TEXT(" bytes="));
    buffer_add_number(out, (int64_t)job->payload.size);
    buffer_add(out, TEXT(" "));
    add_when(out, job);
    buffer_add(out, TEXT("\r\n"));
    buffer_add(out, job->payload);
}

static void request(struct load_link *link, enum load_action action, const struct load_job *job)
{
    struct buffer *out = &link->output;
    if (action == LOAD_CANCEL) {
        buffer_add(out, TEXT("CANCEL "));
        buffer_add(out, job->queue);
        buffer_add(out, TEXT(" "));
        buffer_add(out, job->id);
    } else {
        add_put(out, action, job);
    }
    buffer_add(out, TEXT("\r\n"));
}

static bool reply(struct load_link *link, enum load_action action, const struct load_job *job)
{
    struct text rest = buffer_text(&link->input), line;
    if (!scan_line(&rest, &line))
        return false;
    scan_commit(&link->input, rest);
    size_t late_size = TEXT(" late").size;
    if (job->plan->crashed && line.size > late_size &&
        text_equal((struct text){line.data + line.size - late_size, late_size}, TEXT(" late")))
        line.size -= late_size;
    if (action == LOAD_CANCEL)
        return text_equal(line, TEXT("OK")) || load_unexpected(link, "OK", line);

    bool replacing = action == LOAD_REPLACE;
    uint64_t due_ms;
    struct text id;
    rest = line;
    if (scan_prefix(&rest, TEXT("OK ")) && scan_until(&rest, ' ', &id) &&
        (job->plan->unnamed ? id.size > 0 : text_equal(id, job->id)) &&
        scan_number(&rest, &due_ms) && text_equal(rest, replacing ? TEXT(" replaced") : TEXT("")))
        return true;
    return load_unexpected(link, replacing ? "OK <its id> <due> replaced" : "OK <its id> <due>",
                           line);
}

static void subscribe(struct load_consumer *consumer)
{
    const struct load_plan *plan = consumer->plan;
    buffer_printf(&consumer->link.output, "SUB %s%s prefetch=%zu\r\n", plan->queue,
                  plan->queues > 1 ? "*" : "", plan->depth);
    consumer->unconfirmed++;
}

/* Take the job whose frame begins with `line`. False if its payload has not all come. */
static bool take_job(struct load_consumer *consumer, struct text line, struct text *rest,
                     struct text *tag)
{
    struct text fields = line, queue, id, due, payload;
    uint64_t size;
    if (!scan_prefix(&fields, TEXT("JOB ")) || !scan_until(&fields, ' ', tag) ||
        !scan_until(&fields, ' ', &queue) || !scan_until(&fields, ' ', &id) || !id.size ||
        !scan_until(&fields, ' ', &due) || !scan_prefix(&fields, TEXT("1 ")) ||
        !scan_number(&fields, &size) || fields.size)
        return load_unexpected(&consumer->link, "a job's first delivery, or OK", line);
    return scan_block(rest, size, &payload) &&
           load_accept(consumer, consumer->plan->unnamed ? TEXT("") : id, payload);
}

static void consume(struct load_consumer *consumer)
{
    struct load_link *link = &consumer->link;
    struct text rest = buffer_text(&link->input), line, tag = {0};
    size_t tags = 0;
    uint64_t acks = 0;
    for (; scan_line(&rest, &line); scan_commit(&link->input, rest)) {
        if (consumer->unconfirmed && text_equal(line, TEXT("OK"))) {
            consumer->unconfirmed--;
            continue;
        }
        if (!take_job(consumer, line, &rest, &tag))
            break;
        if (tags++ % TAGS_PER_ACK_MAX == 0)
            buffer_add(&link->output, acks++ ? TEXT("\r\nACK") : TEXT("ACK"));
        buffer_add(&link->output, TEXT(" "));
        buffer_add(&link->output, tag);
    }
    if (acks)
        buffer_add(&link->output, TEXT("\r\n"));
    consumer->unconfirmed += acks;
}

const struct load_dialect load_delayq = {
    .request = request, .reply = reply, .subscribe = subscribe, .consume = consume};
