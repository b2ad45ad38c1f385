#include "tests/chaos/history.h"

#include "protocol/limits.h"
#include "tests/support/require.h"

static void free_trace(void *memory)
{
    struct trace *trace = memory;
    g_array_unref(trace->acts);
    g_array_unref(trace->arrivals);
    g_free(trace);
}

void history_init(struct history *history)
{
    g_mutex_init(&history->lock);
    history->traces = g_ptr_array_new_with_free_func(free_trace);
}

void history_deinit(struct history *history)
{
    g_ptr_array_unref(history->traces);
    g_mutex_clear(&history->lock);
}

struct trace *history_add_trace(struct history *history, const char *queue)
{
    struct trace *trace = g_new(struct trace, 1);
    *trace = (struct trace){.id = history->traces->len,
                            .queue = queue,
                            .acts = g_array_new(false, false, sizeof(struct act)),
                            .arrivals = g_array_new(false, false, sizeof(struct arrival))};
    g_ptr_array_add(history->traces, trace);
    return trace;
}

unsigned history_add_arrival(struct history *history, const char *queue, const char *id,
                             const char *payload, struct arrival arrival, struct trace **trace)
{
    g_mutex_lock(&history->lock);
    guint64 number = 0;
    require(g_ascii_string_to_unsigned(id, 10, 0, history->traces->len - 1, &number, NULL),
            "job %s came, which nobody put", id);
    *trace = history->traces->pdata[number];
    char *rest = NULL;
    arrival.version = (int)g_ascii_strtoll(payload, &rest, 10);
    require(g_str_equal((*trace)->queue, queue) && *rest == '/' && g_str_equal(rest + 1, id),
            "job %s came from %s with the payload \"%.100s\"", id, queue, payload);
    unsigned place = (*trace)->arrivals->len;
    g_array_append_val((*trace)->arrivals, arrival);
    g_mutex_unlock(&history->lock);
    return place;
}

struct act *trace_act(const struct trace *trace, unsigned at)
{
    return &g_array_index(trace->acts, struct act, at);
}

struct arrival *trace_arrival(const struct trace *trace, unsigned at)
{
    return &g_array_index(trace->arrivals, struct arrival, at);
}

static void add_time(GString *out, const char *label, int64_t us)
{
    if (us)
        g_string_append_printf(out, ", %s %.3f", label, (double)us / US_PER_S);
}

void trace_describe(const struct trace *trace, GString *out)
{
    static const char *const actions[] = {"PUT", "replace", "MOVE", "CANCEL", "GET"};
    static const char *const answers[] = {"no answer", "ERR", "absent", "present", "late"};
    g_string_append_printf(out, "  job %u in %s%s\n", trace->id, trace->queue,
                           trace->every_us ? ", a series" : "");
    for (unsigned at = 0; at < trace->acts->len; at++) {
        const struct act *act = trace_act(trace, at);
        g_string_append_printf(out, "    %s through node %d", actions[act->action], act->node);
        add_time(out, "sent", act->sent_us);
        add_time(out, "for", act->earliest_us);
        add_time(out, answers[act->answer], act->answered_us);
        add_time(out, "due", act->due_ms * US_PER_MS);
        g_string_append_c(out, '\n');
    }
    for (unsigned at = 0; at < trace->arrivals->len; at++) {
        const struct arrival *arrival = trace_arrival(trace, at);
        g_string_append_printf(out, "    payload %d", arrival->version);
        add_time(out, "came", arrival->at_us);
        add_time(out, "due", arrival->due_ms * US_PER_MS);
        add_time(out, "acked", arrival->acked_us);
        add_time(out, "confirmed", arrival->confirmed_us);
        g_string_append_printf(out, " %s\n", g_quark_to_string(arrival->webhook_id) ?: "");
    }
}
