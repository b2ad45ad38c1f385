/* ENDPOINTS: the lanes of a queue that go to webhooks. */

#include "daemon/engine/commands/handlers.h"
#include "daemon/engine/commands/page.h"
#include "protocol/json.h"
#include "protocol/times.h"

enum { STEPS_PER_ENDPOINT = 4 };

static void add_endpoint(struct client *client, const struct lane *lane, struct buffer *out)
{
    static const char *const states[] = {
        [ENDPOINT_UP] = "up",
        [ENDPOINT_BUSY] = "busy",
        [ENDPOINT_RECOVERING] = "recovering",
        [ENDPOINT_FAILING] = "failing",
        [ENDPOINT_PAUSED] = "paused",
        [ENDPOINT_MISSING] = "missing",
    };
    struct endpoint_health health = webhooks_health(client->scheduler->webhooks, lane);
    char probe_at[INSTANT_TEXT_MAX] = "";
    if (health.probe_at != NEVER)
        instant_format(probe_at,
                       as_wall(client->state, (struct instant){health.probe_at, STEADY_CLOCK}));
    json_add_opening(out, NULL, "{");
    json_add_text(out, "endpoint", lane_destination(lane));
    json_add_flag(out, "default", lane == lane->queue->main);
    json_add_text(out, "state", text_of(states[health.state]));
    json_add_number(out, "jobs", lane->job_count);
    json_add_flag(out, "has_ready", lane_has_ready_jobs(lane));
    json_add_number(out, "calls", health.calls);
    json_add_number(out, "concurrency", health.concurrency);
    json_add_text(out, "last_error", health.error);
    json_add_text(out, "probe_at", text_of(probe_at));
    buffer_add(out, TEXT("}"));
    budget_spend(&client->state->budget, STEPS_PER_ENDPOINT);
}

/* A position is a mark and then the name of the last lane, as that of the main one is empty. */
static void pass_lane(struct position *position, const struct lane *lane)
{
    static_assert(sizeof position->name > ORIGIN_BYTES_MAX, "any destination fits");
    char *end = text_put(text_put(position->name, TEXT(">")), lane->name.text);
    position->size = (size_t)(end - position->name);
}

static const struct lane *lane_after(const struct queue *queue, const struct position *position)
{
    if (!position->size && queue->settings.destination.size)
        return queue->main;
    struct text after = {position->name + 1, position->size ? position->size - 1 : 0};
    struct name *name = names_next(&queue->lanes, TEXT(""), after);
    return name ? OWNER(name, struct lane, name) : NULL;
}

enum step run_endpoints(struct client *client, const struct request *request)
{
    struct page *page = client->progress;
    struct error err;
    if (!page && !page_open_after(client, request, &err))
        return answer_error(client, &err);
    if (!page) {
        page = client->progress;
        buffer_add(&page->data, TEXT("{\"endpoints\":["));
    }
    const struct queue *queue = store_find_queue(&client->state->store, request->queue);
    const struct lane *lane = NULL;
    while (queue && (lane = lane_after(queue, &page->position)) &&
           page->count < request_number(request, OPTION_LIMIT, PAGE_SIZE_DEFAULT)) {
        add_endpoint(client, lane, &page->data);
        pass_lane(&page->position, lane);
        page->count++;
        if (!budget_is_left(&client->state->budget))
            return page_again(client);
    }
    buffer_add(&page->data, TEXT("]"));
    cursor_add(&page->data, (struct text){page->position.name, lane ? page->position.size : 0});
    buffer_add(&page->data, TEXT("}"));
    return page_send(client, (struct result){0});
}
