#include "tests/sim/script.h"

struct peer *const producer = &sim_peers[0], *const worker = &sim_peers[1];
GPtrArray *replies, *jobs;

void connect_both(void)
{
    peer_connect(producer, host_sessions());
    peer_connect(worker, host_sessions());
    producer->heard = replies;
    worker->heard = jobs;
}

void script_begin(void)
{
    host_begin(1, getenv("DELAYQ_SIM_TRACE"));
    world.is_calm = true;
    world.weather = (struct weather){.segment_bytes = FILE_BYTES_MAX,
                                     .payload_bytes_max = 4096,
                                     .memory_bytes_max = UINT32_MAX,
                                     .history_us = DURATION_US_MAX,
                                     .chunk_bytes = FILE_BYTES_MAX,
                                     .history_forgets = true};
    replies = g_ptr_array_new_with_free_func(g_free);
    jobs = g_ptr_array_new_with_free_func(g_free);
    host_start();
    connect_both();
}

void script_end(void)
{
    host_end();
    g_ptr_array_unref(replies);
    g_ptr_array_unref(jobs);
}

void reboot(void)
{
    host_cut_power();
    host_start();
    connect_both();
}

void expect_reply(const char *pattern)
{
    host_check_quiet();
    require_match((char *)replies->pdata[replies->len - 1], pattern);
    g_ptr_array_set_size(replies, 0);
}

void subscribe(const char *options)
{
    peer_say(worker, "SUB q %s", options);
}

void expect_jobs_after(int64_t us, const char *ids)
{
    host_pass_time(us);
    host_check_quiet();
    g_autoptr(GString) seen = g_string_new("");
    EACH (char, line, jobs) {
        g_auto(GStrv) words = g_strsplit(line, " ", 0);
        if (strcmp(words[0], "JOB") == 0)
            g_string_append_printf(seen, "%s ", words[3]);
    }
    require_match(seen->str, ids);
    g_ptr_array_set_size(jobs, 0);
}

void compact_all(void)
{
    uint64_t enough = world_totals.segments_dropped + 10;
    while (world_totals.segments_dropped < enough)
        ask("OK *", "PUT filler id=x if-exists=replace 1h %04000d", 0);
}

void drop_worker(const char *subscription)
{
    host_close(worker);
    peer_connect(worker, host_sessions());
    worker->heard = jobs;
    subscribe(subscription);
}

void answer_all(const char *format)
{
    for (guint at = 0; at < worker->tags->len; at++)
        peer_say(worker, format, (unsigned long long)g_array_index(worker->tags, uint64_t, at));
    g_array_set_size(worker->tags, 0);
    host_check_quiet();
}
