/* LIST, DUMP and QUEUES: answers that are built over several slices, and go on from a cursor. */

#include "daemon/engine/audience.h"
#include "daemon/engine/commands.h"
#include "daemon/engine/page.h"

#include <sodium.h>

enum {
    /* A page ends early once it has this many bytes. */
    LIST_BYTES_ENOUGH = 8 * 1024 * 1024,
    DUMP_BYTES_ENOUGH = 1024 * 1024,
    STEPS_PER_READ = 4,
    STEPS_PER_QUEUE = 8,
    CURSOR_ENCODING = sodium_base64_VARIANT_URLSAFE_NO_PADDING,
};

static bool position_is_sane(const struct position *position, enum verb verb)
{
    const int64_t most = INT64_MAX / 4;
    return verb == VERB_QUEUES || (position->size == sizeof position->job &&
                                   position->job.offset > -most && position->job.offset < most &&
                                   position->job.key.time > -most && position->job.key.time < most);
}

static bool open_page(struct session *session, const struct request *request, struct text opening)
{
    struct engine *engine = session->engine;
    struct position position = {0};
    struct text cursor = request_text(request, OPTION_AFTER);
    if (!cursor.size && request->verb != VERB_QUEUES) {
        position = (struct position){
            sizeof position.job, .job = {engine->mark.offset, KEY_FIRST, engine->mark.sequence}};
    } else if (cursor.size &&
               (sodium_base642bin((unsigned char *)position.name, sizeof position.name, cursor.data,
                                  cursor.size, NULL, &position.size, NULL, CURSOR_ENCODING) != 0 ||
                !position_is_sane(&position, request->verb))) {
        struct refusal refusal;
        refuse(&refusal, ERROR_SYNTAX,
               "that is not a cursor; after= takes the \"next\" of the page before, as it came");
        answer_refusal(session, &refusal);
        return false;
    }
    page_open(session, opening)->position = position;
    return true;
}

static enum step close_page(struct session *session, bool has_more)
{
    struct page *page = session->page;
    char cursor[sodium_base64_ENCODED_LEN(sizeof page->position.name, CURSOR_ENCODING)];
    sodium_bin2base64(cursor, sizeof cursor, (const unsigned char *)page->position.name,
                      page->position.size, CURSOR_ENCODING);
    buffer_add(&page->text, TEXT("],\"next\":"));
    buffer_add_json(&page->text, has_more ? json_string(cursor) : json_null());
    buffer_add(&page->text, TEXT("}"));
    return page_send(session);
}

static bool page_is_full(const struct page *page, const struct request *request)
{
    return page->count == request_number(request, OPTION_LIMIT, PAGE_SIZE_DEFAULT) ||
           buffer_size(&page->text) >=
               (request->verb == VERB_DUMP ? DUMP_BYTES_ENOUGH : LIST_BYTES_ENOUGH);
}

static bool open_job_page(struct session *session, const struct request *request,
                          const struct queue *queue)
{
    struct refusal refusal;
    if (request->verb == VERB_DUMP && queue &&
        !may_dump_route(session, queue->settings.route, &refusal)) {
        answer_refusal(session, &refusal);
        return false;
    }
    if (!open_page(session, request, TEXT("OK {")))
        return false;
    struct buffer *text = &session->page->text;
    if (request->verb == VERB_DUMP) {
        buffer_add(text, TEXT("\"settings\":"));
        buffer_add_json(text,
                        describe_settings(session, queue ? &queue->settings : &(struct settings){0},
                                          VIEW_DUMP));
        buffer_add(text, TEXT(","));
    }
    buffer_add(text, TEXT("\"jobs\":["));
    return true;
}

static enum step list_some(struct session *session, const struct request *request)
{
    struct engine *engine = session->engine;
    struct queue *queue = store_find_queue(&engine->store, request->queue);
    if (!session->page && !open_job_page(session, request, queue))
        return STEP_DONE;
    struct page *page = session->page;
    if (!page_catch_up(engine, page))
        return page_again(session);
    struct walk walk = {
        .states = request_has(request, OPTION_STATE)
                      ? STATE_BIT(request_number(request, OPTION_STATE, 0))
                      : STATES_ALL,
        .now = {steady_now(engine), engine->now[WALL_CLOCK]},
        .offset = page->position.job.offset,
        .after = page->position.job.key,
    };
    job_handle jobs[WALK_STEP_MAX];
    size_t count = queue ? walk_peek(&walk, queue, &engine->store.jobs, jobs) : 0;

    for (size_t at = 0; at < count; at++) {
        if (at && engine->steps_left <= 0)
            return page_again(session);
        /* Left out, or a walk would never end beside producers that are faster. */
        if (engine_job(engine, jobs[at])->sequence > page->position.job.sequence) {
            page->position.job.key = steady_key(engine_job(engine, jobs[at]), walk.offset);
            continue;
        }
        engine->steps_left -= STEPS_PER_READ;
        struct view view;
        struct refusal refusal;
        enum retrieval read = view_read(
            session, jobs[at], request->verb == VERB_DUMP ? VIEW_DUMP : VIEW_LIST, &view, &refusal);
        if (read == RETRIEVAL_PENDING) {
            for (at++; at < count; at++)
                journal_read_ahead(engine->journal, engine_job(engine, jobs[at])->body);
            return wait_on_disk(session);
        }
        if (read != RETRIEVAL_DONE)
            return page_refuse(session, &refusal);
        if (text_starts_with(view.body.record.job.id, request_text(request, OPTION_PREFIX))) {
            if (page_is_full(page, request))
                return close_page(session, true);
            page_add_job(engine, page, &view);
        }
        page->position.job.key = steady_key(engine_job(engine, jobs[at]), walk.offset);
        if (!page_catch_up(engine, page))
            return page_again(session);
    }
    engine->steps_left -= STEPS_PER_READ;
    return count == WALK_STEP_MAX ? page_again(session) : close_page(session, false);
}

enum step run_list(struct session *session, const struct request *request)
{
    enum step step = STEP_DONE;
    do
        step = list_some(session, request);
    while (step == STEP_AGAIN && session->engine->steps_left > 0);
    return step;
}

static json_t *describe_queue(const struct engine *engine, const struct queue *queue)
{
    const uint32_t *jobs = queue->tally.jobs;
    return json_pack("{s:s%,s:I,s:I,s:I,s:I,s:I,s:b}", "name", queue->name.text.data,
                     queue->name.text.size, "waiting", (json_int_t)jobs[STATE_WAITING], "ready",
                     (json_int_t)jobs[STATE_READY], "leased", (json_int_t)jobs[STATE_LEASED],
                     "dead", (json_int_t)jobs[STATE_DEAD], "subscribers",
                     (json_int_t)audiences_count(engine, queue), "paused", queue->settings.paused);
}

enum step run_queues(struct session *session, const struct request *request)
{
    struct engine *engine = session->engine;
    if (!session->page && !open_page(session, request, TEXT("OK {\"queues\":[")))
        return STEP_DONE;
    struct page *page = session->page;
    struct position *position = &page->position;
    do {
        struct name *name = names_next(&engine->store.queues, request_text(request, OPTION_PREFIX),
                                       (struct text){position->name, position->size});
        if (!name)
            return close_page(session, false);
        const struct queue *queue = OWNER(name, struct queue, name);
        if (queue_is_in_use(queue) != request_number(request, OPTION_DRAINED, 0)) {
            if (page_is_full(page, request))
                return close_page(session, true);
            page_add(page, describe_queue(engine, queue));
        }
        text_put(position->name, name->text);
        position->size = name->text.size;
        engine->steps_left -= STEPS_PER_QUEUE;
    } while (engine->steps_left > 0);
    return page_again(session);
}
