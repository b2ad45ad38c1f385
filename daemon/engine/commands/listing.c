/* LIST, DUMP and QUEUES: answers that are built over several slices, and go on from a cursor. */

#include "daemon/engine/commands/handlers.h"
#include "daemon/engine/commands/page.h"
#include "protocol/json.h"

enum {
    /* A page ends early once it has this many bytes. */
    LIST_BYTES_ENOUGH = 8 * 1024 * 1024,
    DUMP_BYTES_ENOUGH = 1024 * 1024,
    STEPS_PER_READ = 4,
    STEPS_PER_QUEUE = 2,
};

static bool position_is_sane(const struct position *position, enum verb verb)
{
    const int64_t most = INT64_MAX / 4;
    return verb == VERB_QUEUES || (position->size == sizeof position->job &&
                                   position->job.offset > -most && position->job.offset < most &&
                                   position->job.key.time > -most && position->job.key.time < most);
}

static bool open_page(struct client *client, const struct request *request, struct error *err)
{
    const struct checkpoint *checkpoint = &client->state->checkpoint;
    struct position *position = &page_open(client)->position;
    struct text cursor = request_text(request, OPTION_AFTER);
    if (!cursor.size && request->verb != VERB_QUEUES)
        *position = (struct position){sizeof position->job,
                                      .job = {checkpoint->offset, KEY_FIRST, checkpoint->sequence}};
    return !cursor.size ||
           (cursor_decode(cursor, position->name, &position->size) &&
            position_is_sane(position, request->verb)) ||
           error_set(
               err, ERROR_SYNTAX,
               "that is not a cursor; after= takes the \"next\" of the page before, as it came");
}

static bool page_is_full(const struct page *page, const struct request *request)
{
    return page->count == request_number(request, OPTION_LIMIT, PAGE_SIZE_DEFAULT) ||
           buffer_size(&page->data) >=
               (request->verb == VERB_DUMP ? DUMP_BYTES_ENOUGH : LIST_BYTES_ENOUGH);
}

static bool open_job_page(struct client *client, const struct request *request,
                          const struct queue *queue, struct error *err)
{
    const struct settings *settings = queue ? &queue->settings : &(struct settings){0};
    bool is_dump = request->verb == VERB_DUMP;
    if ((is_dump && !may_dump_url(request, settings->url, err)) || !open_page(client, request, err))
        return false;
    struct page *page = client->progress;
    json_add_opening(&page->data, NULL, "{");
    if (is_dump)
        describe_settings(client->state, request, settings, VIEW_DUMP, &page->data);
    json_add_opening(&page->data, "jobs", "[");
    return true;
}

static enum step close_job_page(struct client *client, bool has_more)
{
    struct page *page = client->progress;
    buffer_add(&page->data, TEXT("]"));
    cursor_add(&page->data, (struct text){page->position.name, has_more ? page->position.size : 0});
    buffer_add(&page->data, TEXT("}"));
    return page_send(client, has_more);
}

static enum step list_some(struct client *client, const struct request *request)
{
    struct state *state = client->state;
    struct queue *queue = store_find_queue(&state->store, request->queue);
    struct error err;
    if (!client->progress && !open_job_page(client, request, queue, &err))
        return answer_error(client, &err);
    struct page *page = client->progress;
    if (!page_catch_up(client))
        return page_again(client);
    struct walk walk = {
        .states = request_has(request, OPTION_STATE)
                      ? STATE_BIT(request_number(request, OPTION_STATE, 0))
                      : STATES_ALL,
        .now = {steady_now(state), state->now[WALL_CLOCK]},
        .offset = page->position.job.offset,
        .after = page->position.job.key,
    };
    job_handle jobs[WALK_STEP_MAX];
    size_t count = queue ? walk_peek(&walk, queue, &state->store.jobs, jobs) : 0;

    for (size_t at = 0; at < count; at++) {
        if (at && !budget_is_left(&state->budget))
            return page_again(client);
        /* Left out, or a walk would never end beside producers that are faster. */
        if (state_job(state, jobs[at])->sequence > page->position.job.sequence) {
            page->position.job.key = steady_key(state_job(state, jobs[at]), walk.offset);
            continue;
        }
        budget_spend(&state->budget, STEPS_PER_READ);
        struct view view;
        enum retrieval read =
            view_read(state, request, jobs[at], request->verb == VERB_DUMP ? VIEW_DUMP : VIEW_LIST,
                      &view, &err);
        if (read == RETRIEVAL_PENDING) {
            for (at++; at < count; at++)
                journal_read_ahead(state->journal, state_job(state, jobs[at])->body);
            return wait_on_disk(client);
        }
        if (read != RETRIEVAL_DONE)
            return answer_error(client, &err);
        if (text_starts_with(view.body.record.job.id, request_text(request, OPTION_PREFIX))) {
            if (page_is_full(page, request))
                return close_job_page(client, true);
            page_add_job(client, &view);
        }
        page->position.job.key = steady_key(state_job(state, jobs[at]), walk.offset);
        if (!page_catch_up(client))
            return page_again(client);
    }
    budget_spend(&state->budget, STEPS_PER_READ);
    return count == WALK_STEP_MAX ? page_again(client) : close_job_page(client, false);
}

enum step run_list(struct client *client, const struct request *request)
{
    enum step step = STEP_DONE;
    do
        step = list_some(client, request);
    while (step == STEP_AGAIN && budget_is_left(&client->state->budget));
    return step;
}

static void add_queue(struct client *client, const struct queue *queue)
{
    struct page *page = client->progress;
    struct queue_summary summary = {
        .subscribers = consumers_count(client->scheduler->consumers, queue),
        .is_paused = queue->settings.paused,
        .name_size = (uint16_t)queue->name.text.size,
    };
    memcpy(summary.jobs, queue->tally.jobs, sizeof summary.jobs);
    text_put(summary.name, queue->name.text);
    queue_summary_add(&page->data, &summary);
    page->count++;
}

enum step run_queues(struct client *client, const struct request *request)
{
    struct state *state = client->state;
    struct error err;
    if (!client->progress && !open_page(client, request, &err))
        return answer_error(client, &err);
    struct page *page = client->progress;
    struct position *position = &page->position;
    do {
        struct name *name = names_next(&state->store.queues, request_text(request, OPTION_PREFIX),
                                       (struct text){position->name, position->size});
        if (!name)
            return page_send(client, false);
        const struct queue *queue = OWNER(name, struct queue, name);
        if (queue_is_in_use(queue) != request_number(request, OPTION_DRAINED, 0)) {
            if (page_is_full(page, request))
                return page_send(client, true);
            add_queue(client, queue);
        }
        text_put(position->name, name->text);
        position->size = name->text.size;
        budget_spend(&state->budget, STEPS_PER_QUEUE);
    } while (budget_is_left(&state->budget));
    return page_again(client);
}
