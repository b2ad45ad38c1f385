/* What history must tell, and which notices must come. */

#include "protocol/names.h"
#include "protocol/times.h"
#include "tests/sim/model/model.h"

#include <jansson.h>

struct model_event {
    const struct model_job *job; /* for its names */
    enum event_kind kind;
    const char *group;
    int64_t attempt, due_us, at[CLOCK_COUNT];
    uint64_t number, batch;
    bool is_shown;

    /* Of one that causes a notice. */
    const char *target, *notice_id;
    const struct firing *firing;
    int64_t since;
    bool is_stored;
};

void model_note(const struct model_job *job, enum event_kind kind)
{
    struct model_event *event = model_allocate(sizeof *event);
    *event = (struct model_event){job,
                                  kind,
                                  job->group,
                                  kind <= EVENT_EXPIRED ? job->attempts : 0,
                                  model_wall(job->due),
                                  .number = ++model.event_count,
                                  .batch = model.batch,
                                  .firing = job->firing,
                                  .since = job->since};
    memcpy(event->at, model.now, sizeof event->at);
    if (kind == EVENT_DEAD || kind == EVENT_EXPIRED)
        event->target = job->queue->settings.on_dead;
    g_ptr_array_add(model.events, event);
}

void model_forget_events(uint64_t batch)
{
    while (model.events->len &&
           ((struct model_event *)model.events->pdata[model.events->len - 1])->batch > batch)
        g_ptr_array_set_size(model.events, (gint)model.events->len - 1);
}

/* A reboot can set the steady clock back, but what happened before a start is still before it. */
void model_date_events_before(int64_t started_at)
{
    EACH (struct model_event, event, model.events)
        event->at[STEADY_CLOCK] = MIN(event->at[STEADY_CLOCK], started_at - 1);
}

static const char *string_at(const json_t *object, const char *key)
{
    const char *string = json_string_value(json_object_get(object, key));
    return string ? model_intern(text_of(string)) : NULL;
}

static int64_t time_at(const json_t *object, const char *key)
{
    struct when when = {0};
    insist(string_at(object, key) &&
               when_parse(text_of(string_at(object, key)), &when, &(struct error){0}),
           "history: no time for %s", key);
    return when.us;
}

/* What an event or a notice says, to compare with many. */
struct told {
    const char *id, *group, *kind;
    int64_t attempt, due_us, at_us;
};

static struct told told_by(const json_t *object, const char *attempt_key)
{
    return (struct told){
        string_at(object, "id"),    string_at(object, "group"),
        string_at(object, "event"), json_integer_value(json_object_get(object, attempt_key)),
        time_at(object, "due"),     json_object_get(object, "at") ? time_at(object, "at") : 0};
}

static bool tells(const struct told *told, const struct model_event *event)
{
    /* A sweep comes to each job some time after it has taken effect. */
    bool is_exact = event->kind != EVENT_PURGED && event->kind != EVENT_REVIVED;
    return told->id == event->job->id && told->group == event->group &&
           told->attempt == event->attempt &&
           g_strcmp0(told->kind, event_names[event->kind]) == 0 &&
           (!is_exact || (told->due_us == event->due_us &&
                          (!told->at_us || told->at_us == event->at[WALL_CLOCK])));
}

static bool is_asked_for(const struct request *request, const struct model_event *event)
{
    struct text group = request_text(request, OPTION_GROUP);
    return text_equal(request->queue, text_of(event->job->queue->name)) &&
           (!request->id.size || text_equal(request->id, text_of(event->job->id))) &&
           (!group.size || model_intern(group) == event->group) &&
           request_number(request, OPTION_EVENT, event->kind) == event->kind;
}

/* Of events that look alike, those that must be shown are taken first. */
static void mark_as_shown(const GPtrArray *asked, const json_t *shown, int64_t since)
{
    struct told told = told_by(shown, "attempt");
    if (g_strcmp0(told.kind, "skipped") == 0)
        return;
    struct model_event *found = NULL;
    EACH (struct model_event, event, asked)
        if (!event->is_shown && (!found || found->at[STEADY_CLOCK] < since) && tells(&told, event))
            found = event;
    insist(found, "history has an event that did not happen, or has it twice: %s",
           json_dumps(shown, 0));
    found->is_shown = true;
}

static bool may_forget(void)
{
    return world_lacks_disk() || world.weather.reads_fail || world.weather.history_forgets;
}

static void check_page(const struct model_client *client, const struct request *request,
                       const json_t *page)
{
    int64_t since = model_steady((struct instant){time_at(page, "since"), WALL_CLOCK});
    insist(may_forget() || !model.history_kept_at || since <= model.history_kept_at,
           "history reaches back less far than it should");
    g_autoptr(GPtrArray) asked = g_ptr_array_new();
    EACH (struct model_event, event, model.events) {
        event->is_shown = false;
        if (is_asked_for(request, event))
            g_ptr_array_add(asked, event);
    }
    const json_t *shown = json_object_get(page, "events");
    for (size_t at = 0; at < json_array_size(shown); at++) {
        mark_as_shown(asked, json_array_get(shown, at), since);
        insist(!at || world.weather.wall_steps || world.boots ||
                   time_at(json_array_get(shown, at), "at") <=
                       time_at(json_array_get(shown, at - 1), "at"),
               "history is not newest first");
    }
    world_totals.events_compared += json_array_size(shown);
    EACH (struct model_event, event, asked)
        insist(event->is_shown || event->number > client->began_event_count ||
                   event->at[STEADY_CLOCK] < since || string_at(page, "next"),
               "history lacks that %s %s was %s", event->job->queue->name, event->job->id,
               event_names[event->kind]);
}

void model_history(struct model_client *client, const struct request *request,
                   const struct outcome *outcome)
{
    if (!world.weather.history_us) {
        model_expect(outcome, "OK {\"events\":[],\"next\":null,\"since\":null}");
        return;
    }
    json_t *page = json_loads(outcome->reply + strlen("OK "), 0, NULL);
    insist(page, "HISTORY is answered with %.200s", outcome->reply);
    check_page(client, request, page);
    json_decref(page);
}

/* A job that dies twice within a microsecond, as only a simulated one can, has one notice. */
static bool share_notice(const struct model_event *a, const struct model_event *b)
{
    return a->target && b->target && a->firing == b->firing && a->since == b->since;
}

struct model_event *model_notice_arrives(const struct notice_job *job, uint64_t synced_batch)
{
    struct text payload = buffer_text(&job->payload);
    json_t *object = json_loadb(payload.data, payload.size, 0, NULL);
    insist(object, "a notice is not JSON: %.*s", TEXT_ARGS(payload));
    struct told told = told_by(object, "attempts");
    const char *id = model_intern(text_of(job->id)), *queue = string_at(object, "queue");
    json_decref(object);
    struct model_event *found = NULL;
    EACH (struct model_event, event, model.events)
        if (event->target == model_intern(text_of(job->queue)) &&
            event->job->queue->name == queue && event->batch <= synced_batch &&
            tells(&told, event) && (event->notice_id == id || (!found && !event->notice_id)))
            found = event;
    insist(found, "a notice tells of no failure that is on disk: %.*s", TEXT_ARGS(payload));
    EACH (struct model_event, event, model.events) {
        insist(event->notice_id != id || share_notice(event, found) || world_lacks_disk() ||
                   world_lacks_memory(),
               "two notices have one id");
        if (share_notice(event, found))
            event->notice_id = id;
    }
    world_totals.notices++;
    return found;
}

void model_notice_is_stored(struct model_event *event)
{
    event->is_stored = true;
}

/* While there is no room, a job that owes a notice is given no second one. */
static bool is_covered(const struct model_event *event)
{
    bool lacks_room = world_lacks_disk() || world_lacks_memory();
    EACH (struct model_event, other, model.events)
        if (other->is_stored &&
            (share_notice(other, event) ||
             (lacks_room && other->job == event->job && other->number < event->number)))
            return true;
    return false;
}

const char *model_missing_notice(void)
{
    EACH (struct model_event, event, model.events)
        if (event->target && !event->is_stored && !is_covered(event))
            return "a notice has not come";
    return NULL;
}
