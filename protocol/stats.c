#include "protocol/stats.h"

/* clang-format off */
#define COUNTER_ROW(constant, name, help) \
    [STAT_COUNTERS + COUNTER_##constant] = {name, MERGE_SUM, name "_total", NULL, 1, help},

const struct stat_spec stat_specs[STAT_COUNT] = {
    [STAT_WAITING] = {"waiting", MERGE_SUM, "jobs", "state=\"waiting\"", 1, "Jobs in each state."},
    [STAT_READY] = {"ready", MERGE_SUM, "jobs", "state=\"ready\"", 1, NULL},
    [STAT_LEASED] = {"leased", MERGE_SUM, "jobs", "state=\"leased\"", 1, NULL},
    [STAT_DEAD] = {"dead", MERGE_SUM, "jobs", "state=\"dead\"", 1, NULL},
    [STAT_RETAINED] = {"retained", MERGE_SUM, "retained_jobs", NULL, 1, "Ended jobs that are remembered."},
    [STAT_SUBSCRIBERS] = {"subscribers", MERGE_SUM, "subscribers", NULL, 1, "Subscriptions."},
    COUNTERS(COUNTER_ROW)
    [STAT_NEXT_DUE_MS] = {"next_due_ms", MERGE_MIN, "next_due_timestamp_seconds", NULL, 1e3,
        "When the next job falls due."},
    [STAT_OLDEST_READY_AGE_MS] = {"oldest_ready_age_ms", MERGE_MAX, "oldest_ready_age_seconds", NULL, 1e3,
        "How long the oldest ready job has waited."},
    [STAT_LATENESS_P50_US] = {"lateness_p50_us", MERGE_MAX, "lateness_seconds", "percentile=\"50\"", 1e6,
        "From the due time to the start of recent deliveries."},
    [STAT_LATENESS_P99_US] = {"lateness_p99_us", MERGE_MAX, "lateness_seconds", "percentile=\"99\"", 1e6, NULL},
    [STAT_LATENESS_P999_US] = {"lateness_p999_us", MERGE_MAX, "lateness_seconds", "percentile=\"99.9\"", 1e6, NULL},
    [STAT_LATENESS_MAX_US] = {"lateness_max_us", MERGE_MAX, "lateness_seconds", "percentile=\"100\"", 1e6, NULL},
    [STAT_PAUSED] = {"paused", MERGE_FLAG, "paused", NULL, 1, "1 while the queue is paused."},
    [STAT_QUEUES] = {"queues", MERGE_SUM, "queues", NULL, 1, "Queues."},
    [STAT_CONNECTIONS] = {"connections", MERGE_SUM, "connections", NULL, 1,
        "Protocol connections and HTTP requests under way."},
    [STAT_JOURNAL_BYTES] = {"journal_bytes", MERGE_SUM, "journal_bytes", NULL, 1, "Size of the journal."},
    [STAT_LIVE_BYTES] = {"live_bytes", MERGE_SUM, "journal_live_bytes", NULL, 1,
        "The part of the journal that is still needed."},
    [STAT_HISTORY_BYTES] = {"history_bytes", MERGE_SUM, "history_bytes", NULL, 1, "Size of the stored history."},
    [STAT_NOTICES_OWED] = {"notices_owed", MERGE_SUM, "notices_owed", NULL, 1,
        "Notices that have yet to reach their on-dead queue."},
    [STAT_DISK_FULL] = {"disk_full", MERGE_FLAG, "disk_full", NULL, 1,
        "1 while new jobs are refused for lack of disk space."},
    [STAT_MEMORY_BYTES] = {"memory_bytes", MERGE_SUM, "memory_bytes", NULL, 1, "Resident memory."},
    [STAT_FAILED_READS] = {"failed_reads", MERGE_SUM, "failed_reads_total", NULL, 1,
        "Reads of the journal that failed."},
    [STAT_SYNCS] = {"syncs", MERGE_SUM, "syncs_total", NULL, 1, "Syncs of the journal."},
    [STAT_SYNC_P50_US] = {"sync_p50_us", MERGE_MAX, "sync_seconds", "percentile=\"50\"", 1e6,
        "How long recent syncs took."},
    [STAT_SYNC_P99_US] = {"sync_p99_us", MERGE_MAX, "sync_seconds", "percentile=\"99\"", 1e6, NULL},
    [STAT_UPTIME_S] = {"uptime_s", MERGE_MAX, "uptime_seconds", NULL, 1, "Time since the daemon started."},
};
/* clang-format on */

bool stat_is_counter(enum stat_name name)
{
    const char *last_word = strrchr(stat_specs[name].metric, '_');
    return last_word && strcmp(last_word, "_total") == 0;
}

void stats_merge(struct stats *total, const struct stats *part)
{
    for (enum stat_name name = 0; name < STAT_COUNT; name++) {
        int64_t *sum = &total->values[name], value = part->values[name];
        if (value == STAT_NULL)
            continue;
        if (*sum != STAT_NULL && stat_specs[name].merge == MERGE_SUM)
            *sum += value;
        else if (*sum == STAT_NULL || (value < *sum) == (stat_specs[name].merge == MERGE_MIN))
            *sum = value;
    }
}
