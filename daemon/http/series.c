#include "daemon/http/series.h"

#include "daemon/http/response.h"

#include "daemon/core/counters.h"

#include <assert.h>

#define COUNTER_SERIES(constant, name, help) {name, name "_total", NULL, 1, help},

const struct series series_table[] = {
    COUNTERS(COUNTER_SERIES)

        {"waiting", "jobs", "state=\"waiting\"", 1, "Jobs in each state."},
    {"ready", "jobs", "state=\"ready\"", 1, NULL},
    {"leased", "jobs", "state=\"leased\"", 1, NULL},
    {"dead", "jobs", "state=\"dead\"", 1, NULL},
    {"retained", "retained_jobs", NULL, 1, "Ended jobs that are remembered."},
    {"subscribers", "subscribers", NULL, 1, "Subscriptions."},
    {"paused", "paused", NULL, 1, "1 while the queue is paused."},
    {"next_due_ms", "next_due_timestamp_seconds", NULL, 1e3, "When the next job falls due."},
    {"oldest_ready_age_ms", "oldest_ready_age_seconds", NULL, 1e3,
     "How long the oldest ready job has waited."},
    {"lateness_p50_us", "lateness_seconds", "percentile=\"50\"", 1e6,
     "From the due time to the start of recent deliveries."},
    {"lateness_p99_us", "lateness_seconds", "percentile=\"99\"", 1e6, NULL},
    {"lateness_p999_us", "lateness_seconds", "percentile=\"99.9\"", 1e6, NULL},
    {"lateness_max_us", "lateness_seconds", "percentile=\"100\"", 1e6, NULL},
    {"queues", "queues", NULL, 1, "Queues."},
    {"connections", "connections", NULL, 1, "Protocol connections and HTTP requests under way."},
    {"journal_bytes", "journal_bytes", NULL, 1, "Size of the journal."},
    {"live_bytes", "journal_live_bytes", NULL, 1, "The part of the journal that is still needed."},
    {"disk_full", "disk_full", NULL, 1, "1 while new jobs are refused for lack of disk space."},
    {"memory_bytes", "memory_bytes", NULL, 1, "Resident memory."},
    {"failed_reads", "failed_reads_total", NULL, 1, "Reads of the journal that failed."},
    {"syncs", "syncs_total", NULL, 1, "Syncs of the journal."},
    {"sync_p50_us", "sync_seconds", "percentile=\"50\"", 1e6, "How long recent syncs took."},
    {"sync_p99_us", "sync_seconds", "percentile=\"99\"", 1e6, NULL},
    {"uptime_s", "uptime_seconds", NULL, 1, "Time since the daemon started."},
    {0},
};
static_assert(sizeof series_table / sizeof *series_table <= SERIES_MAX, "raise SERIES_MAX");

static void add_heading(struct buffer *out, const char *prefix, const struct series *series)
{
    const char *last_word = strrchr(series->name, '_');
    bool is_counter = last_word && strcmp(last_word, "_total") == 0;
    buffer_printf(out, "# HELP %s%s %s\n# TYPE %s%s %s\n", prefix, series->name, series->help,
                  prefix, series->name, is_counter ? "counter" : "gauge");
}

static void add_labels(struct buffer *out, const char *queue, const char *label)
{
    if (!queue && !label)
        return;
    buffer_add(out, TEXT("{"));
    if (queue) {
        buffer_add(out, TEXT("queue="));
        buffer_add_quoted(out, text_of(queue));
        buffer_add(out, label ? TEXT(",") : TEXT(""));
    }
    buffer_add(out, text_of(label ? label : ""));
    buffer_add(out, TEXT("}"));
}

static void add_value(struct buffer *out, const json_t *value, double divisor)
{
    json_int_t number = json_is_true(value) ? 1 : json_integer_value(value);
    buffer_add(out, TEXT(" "));
    if (divisor > 1)
        buffer_printf(out, "%.15g", (double)number / divisor);
    else
        buffer_add_number(out, number);
    buffer_add(out, TEXT("\n"));
}

void exposition_add(struct exposition *exposition, const json_t *stats, const char *queue)
{
    const char *prefix = queue ? "delayq_queue_" : "delayq_";
    size_t first = 0;
    for (size_t row = 0; series_table[row].field; row++) {
        const struct series *series = &series_table[row];
        first = series->help ? row : first;
        const json_t *value = json_object_get(stats, series->field);
        if (!value || json_is_null(value))
            continue;
        struct buffer *out = &exposition->families[first];
        if (!buffer_size(out))
            add_heading(out, prefix, &series_table[first]);
        buffer_add(out, text_of(prefix));
        buffer_add(out, text_of(series->name));
        add_labels(out, queue, series->label);
        add_value(out, value, series->divisor);
    }
}

void exposition_deinit(struct exposition *exposition)
{
    for (size_t row = 0; row < SERIES_MAX; row++)
        buffer_deinit(&exposition->families[row]);
}
