#include "tests/chaos/history.h"

#include "protocol/limits.h"
#include "tests/support/require.h"

static void free_story(void *memory)
{
    struct story *story = memory;
    g_array_unref(story->acts);
    g_array_unref(story->arrivals);
    g_free(story);
}

void history_init(struct history *history)
{
    g_mutex_init(&history->lock);
    history->stories = g_ptr_array_new_with_free_func(free_story);
}

void history_deinit(struct history *history)
{
    g_ptr_array_unref(history->stories);
    g_mutex_clear(&history->lock);
}

struct story *history_add_story(struct history *history, const char *queue)
{
    struct story *story = g_new(struct story, 1);
    *story = (struct story){.id = history->stories->len,
                            .queue = queue,
                            .acts = g_array_new(false, false, sizeof(struct act)),
                            .arrivals = g_array_new(false, false, sizeof(struct arrival))};
    g_ptr_array_add(history->stories, story);
    return story;
}

unsigned history_add_arrival(struct history *history, const char *queue, const char *id,
                             const char *payload, struct arrival arrival, struct story **story)
{
    g_mutex_lock(&history->lock);
    guint64 number = 0;
    require(g_ascii_string_to_unsigned(id, 10, 0, history->stories->len - 1, &number, NULL),
            "job %s came, which nobody put", id);
    *story = history->stories->pdata[number];
    char *rest = NULL;
    arrival.version = (int)g_ascii_strtoll(payload, &rest, 10);
    require(g_str_equal((*story)->queue, queue) && *rest == '/' && g_str_equal(rest + 1, id),
            "job %s came from %s with the payload \"%.100s\"", id, queue, payload);
    unsigned place = (*story)->arrivals->len;
    g_array_append_val((*story)->arrivals, arrival);
    g_mutex_unlock(&history->lock);
    return place;
}

struct act *story_act(const struct story *story, unsigned at)
{
    return &g_array_index(story->acts, struct act, at);
}

struct arrival *story_arrival(const struct story *story, unsigned at)
{
    return &g_array_index(story->arrivals, struct arrival, at);
}

static void add_time(GString *out, const char *label, int64_t us)
{
    if (us)
        g_string_append_printf(out, ", %s %.3f", label, (double)us / US_PER_S);
}

void story_describe(const struct story *story, GString *out)
{
    static const char *const actions[] = {"PUT", "replace", "MOVE", "CANCEL", "GET"};
    static const char *const answers[] = {"no answer", "ERR", "absent", "present", "late"};
    g_string_append_printf(out, "  job %u in %s%s\n", story->id, story->queue,
                           story->every_us ? ", a series" : "");
    for (unsigned at = 0; at < story->acts->len; at++) {
        const struct act *act = story_act(story, at);
        g_string_append_printf(out, "    %s through node %d", actions[act->action], act->node);
        add_time(out, "sent", act->sent_us);
        add_time(out, "for", act->earliest_us);
        add_time(out, answers[act->answer], act->answered_us);
        add_time(out, "due", act->due_ms * US_PER_MS);
        g_string_append_c(out, '\n');
    }
    for (unsigned at = 0; at < story->arrivals->len; at++) {
        const struct arrival *arrival = story_arrival(story, at);
        g_string_append_printf(out, "    payload %d", arrival->version);
        add_time(out, "came", arrival->at_us);
        add_time(out, "due", arrival->due_ms * US_PER_MS);
        add_time(out, "acked", arrival->acked_us);
        add_time(out, "confirmed", arrival->confirmed_us);
        g_string_append_printf(out, " %s\n", g_quark_to_string(arrival->webhook_id) ?: "");
    }
}
