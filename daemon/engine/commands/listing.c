/* LIST and DUMP: answers that are built over several slices, and go on from a cursor. */

#include "daemon/engine/commands/arguments.h"
#include "daemon/engine/commands/handlers.h"
#include "daemon/engine/commands/page.h"
#include "daemon/engine/state/id_filter.h"
#include "protocol/json.h"

enum {
    /* A page ends early once it has this many bytes. */
    LIST_BYTES_ENOUGH = 8 * 1024 * 1024,
    DUMP_BYTES_ENOUGH = 1024 * 1024,
    STEPS_PER_READ = 2,
};

static bool page_is_full(const struct page *page, const struct request *request)
{
    bool is_small = request->verb == VERB_DUMP || request->queue_is_prefix;
    return page->count == request_number(request, OPTION_LIMIT, PAGE_SIZE_DEFAULT) ||
           buffer_size(&page->data) + buffer_size(&page->entries) >=
               (is_small ? DUMP_BYTES_ENOUGH : LIST_BYTES_ENOUGH);
}

static bool only_counts(const struct request *request)
{
    return command_specs[request->verb].result == RESULT_COUNT;
}

static bool open_job_page(struct client *client, const struct request *request, struct error *err)
{
    const struct queue *queue = store_find_queue(&client->state->store, request->queue);
    const struct settings *settings = queue ? &queue->settings : &(struct settings){0};
    bool is_dump = request->verb == VERB_DUMP;
    if ((is_dump && !may_dump_url(request, settings->url, err)) ||
        !page_open_after(client, request, err))
        return false;
    struct page *page = client->progress;
    page->search = search_create(client, request, states_of(request), &page->position, err);
    if (!page->search || request->queue_is_prefix)
        return page->search;
    json_add_opening(&page->data, NULL, "{");
    if (is_dump)
        describe_settings(client->state, request, settings, VIEW_DUMP, &page->data);
    json_add_opening(&page->data, "jobs", "[");
    return true;
}

static enum step close_job_page(struct client *client, const struct request *request, bool has_more)
{
    struct page *page = client->progress;
    if (only_counts(request))
        return answer(client, (struct result){.number = page->count});
    if (request->queue_is_prefix) {
        buffer_add(&page->data, buffer_text(&page->entries));
        page->data.failed |= page->entries.failed;
    } else {
        buffer_add(&page->data, TEXT("]"));
        cursor_add(&page->data,
                   (struct text){page->position.name, has_more ? page->position.size : 0});
        buffer_add(&page->data, TEXT("}"));
    }
    return page_send(
        client, (struct result){.has_more = has_more, .has_entries = request->queue_is_prefix});
}

/* False until the last job has been written whole. */
static bool finish_job(struct client *client, const struct request *request)
{
    struct page *page = client->progress;
    if (!page_catch_up(client))
        return false;
    if (request->queue_is_prefix && buffer_size(&page->data)) {
        const struct position *position = &page->position;
        struct text cursor = {position->name, position->size};
        job_entry_add(
            &page->entries,
            &(struct job_entry){text_after(cursor, (size_t)(position->job.queue - position->name)),
                                cursor, buffer_text(&page->data)});
        buffer_take(&page->data, buffer_size(&page->data));
    }
    return true;
}

static enum view_kind view_kind_of(const struct request *request)
{
    return request->verb == VERB_DUMP                    ? VIEW_DUMP
           : request_number(request, OPTION_PAYLOADS, 0) ? VIEW_GET
                                                         : VIEW_LIST;
}

static enum step list_jobs(struct client *client, const struct request *request, job_handle *jobs,
                           size_t count)
{
    struct state *state = client->state;
    struct page *page = client->progress;
    struct id_query query = {request->queue, request_text(request, OPTION_PREFIX)};
    job_handle last = count ? jobs[count - 1] : 0;
    count = id_filter_apply(state, query, jobs, count);
    if (last && (!count || (only_counts(request) && !query.id.size))) {
        page->count += (int64_t)count;
        search_pass(page->search, last);
        return STEP_AGAIN;
    }
    for (size_t at = 0; at < count; at++)
        journal_prefetch(state->journal, state_job(state, jobs[at])->body);
    for (size_t at = 0; at < count && (!at || budget_is_left(&state->budget)); at++) {
        budget_spend(&state->budget, STEPS_PER_READ);
        struct view view;
        struct error err;
        enum retrieval read =
            view_read(state, request, jobs[at], view_kind_of(request), &view, &err);
        while (read == RETRIEVAL_PENDING && ++at < count)
            journal_read_ahead(state->journal, state_job(state, jobs[at])->body);
        if (read != RETRIEVAL_DONE)
            return wait_on_read(client, read, &err);
        if (!text_starts_with(view.body.record.job.id, query.id))
            id_filter_note_miss(state, query, &page->misses);
        else if (only_counts(request))
            page->count++;
        else if (page_is_full(page, request))
            return close_job_page(client, request, true);
        else
            page_add_job(client, &view);
        search_pass(page->search, jobs[at]);
        if (!finish_job(client, request))
            break;
    }
    return page_again(client);
}

static enum step list_some(struct client *client, const struct request *request)
{
    struct error err;
    if (!client->progress && !open_job_page(client, request, &err))
        return answer_error(client, &err);
    if (!finish_job(client, request))
        return page_again(client);
    struct page *page = client->progress;
    struct queue *queue = search_queue(page->search, request);
    if (!queue)
        return close_job_page(client, request, false);
    if (queue->sweep)
        return wait_on_sweep(client, queue);
    job_handle jobs[WALK_STEP_MAX];
    return list_jobs(client, request, jobs, search_peek(page->search, queue, jobs));
}

enum step run_list(struct client *client, const struct request *request)
{
    enum step step = STEP_DONE;
    do
        step = list_some(client, request);
    while (step == STEP_AGAIN && budget_is_left(&client->state->budget));
    return step;
}
