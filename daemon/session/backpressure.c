#include "daemon/session/backpressure.h"

enum {
    /* A client may send many commands before it reads a reply. */
    REPLY_BACKLOG_BYTES_MAX = 32 * 1024 * 1024,
    DELIVERY_BACKLOG_BYTES_MAX = 256 * 1024,
    /* What a connection may hold however much the others do. */
    SMALL_OUTPUT_BYTES = 4 * 1024,
    SMALL_INPUT_BYTES = 16 * 1024,
    STALLED_US = 2000 * 1000,
};

static bool input_is_over(const struct backpressure *totals)
{
    return totals->input_bytes > totals->bytes_max;
}

static bool output_is_over(const struct backpressure *totals, size_t times)
{
    return totals->output_bytes > times * totals->bytes_max;
}

void backpressure_count(struct backpressure *totals, struct buffer_usage *usage, size_t input_bytes,
                        size_t output_bytes, int64_t now_us)
{
    if (!usage->input_bytes && !usage->output_bytes)
        usage->moved_at = now_us;
    totals->input_bytes += input_bytes - usage->input_bytes;
    totals->output_bytes += output_bytes - usage->output_bytes;
    usage->input_bytes = input_bytes;
    usage->output_bytes = output_bytes;
    totals->input_was_over |= input_is_over(totals);
}

bool backpressure_is_on(const struct backpressure *totals)
{
    return totals->input_was_over || output_is_over(totals, 1);
}

bool backpressure_is_stalled(const struct backpressure *totals, const struct buffer_usage *usage,
                             size_t unsent_bytes, bool awaits_input, int64_t now_us)
{
    return now_us - usage->moved_at > STALLED_US &&
           ((output_is_over(totals, 1) && unsent_bytes > SMALL_OUTPUT_BYTES) ||
            (totals->input_was_over && awaits_input && usage->input_bytes > SMALL_INPUT_BYTES));
}

void backpressure_end_check(struct backpressure *totals)
{
    totals->input_was_over = input_is_over(totals);
}

size_t backpressure_reply_backlog_max(const struct backpressure *totals, bool is_admitted)
{
    return is_admitted && !output_is_over(totals, 1) ? REPLY_BACKLOG_BYTES_MAX : SMALL_OUTPUT_BYTES;
}

bool backpressure_allows_delivery(const struct backpressure *totals, size_t backlog_bytes)
{
    if (!output_is_over(totals, 1))
        return backlog_bytes <= DELIVERY_BACKLOG_BYTES_MAX;
    return !backlog_bytes && !output_is_over(totals, 3);
}

bool backpressure_allows_input(const struct backpressure *totals, size_t size, struct error *err)
{
    return size <= SMALL_INPUT_BYTES || !input_is_over(totals) ||
           error_set(err, ERROR_FULL,
                     "too many large payloads are on their way in at once; connect and try again");
}

bool backpressure_allows_page(const struct backpressure *totals, const struct buffer_usage *usage,
                              size_t size, struct error *err)
{
    /* One page alone is never refused, and pages leave room for deliveries. */
    return size <= SMALL_OUTPUT_BYTES ||
           totals->output_bytes - usage->output_bytes <= totals->bytes_max ||
           error_set(err, ERROR_FULL, "too many large answers are waiting to be read; try again");
}
