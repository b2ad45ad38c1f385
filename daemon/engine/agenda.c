#include "daemon/engine/agenda.h"

#include "daemon/engine/changes.h"
#include "daemon/engine/tags.h"

#include <stdlib.h>

void agenda_destroy(struct agenda *agenda)
{
    if (agenda)
        buffer_deinit(&agenda->reply);
    free(agenda);
}

void item_make_id(struct engine *engine, struct item *item)
{
    /* Crockford's base 32 of a sequence number, so ids sort by time. */
    uint64_t number = take_sequence(engine);
    for (int at = MADE_ID_BYTES; at--; number /= 32)
        item->made_id[at] = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"[number % 32];
    item->request.id = (struct text){item->made_id, MADE_ID_BYTES};
    item->digest = digest_of(engine, item->request.queue, item->request.id);
}

static void identify(struct session *session, struct item *item)
{
    struct engine *engine = session->engine;
    const struct request *request = &item->request;
    if (request->id.size)
        item->digest = digest_of(engine, request->queue, request->id);
    else if (request->verb == VERB_PUT || request->verb == VERB_RESTORE)
        item_make_id(engine, item);

    if (request->id.size)
        index_prefetch(&engine->store.index, item->digest);
    else if (request->verb == VERB_ACK)
        tags_prefetch(session, request);
}

static void prefetch_new_place(struct session *session, const struct request *request)
{
    struct queue *queue = request->when.us && request->when.kind <= WHEN_INSTANT
                              ? store_find_queue(&session->engine->store, request->queue)
                              : NULL;
    if (!queue)
        return;
    bool is_delay = request->when.kind == WHEN_DELAY;
    order_prefetch_add(&queue->jobs[STATE_WAITING][is_delay ? STEADY_CLOCK : WALL_CLOCK],
                       request->when.us + (is_delay ? session->read_at : 0));
}

/* One pass for each step of the way from a digest to its job's place in an order. */
static void prefetch(struct session *session, const struct agenda *agenda)
{
    struct store *store = &session->engine->store;
    job_handle jobs[AGENDA_ITEMS_MAX] = {0};
    for (size_t at = 0; at < agenda->count; at++) {
        const struct item *item = &agenda->items[at];
        if (!item->request.id.size)
            continue;
        jobs[at] = index_prefetch_job(&store->index, &store->jobs, item->digest);
        prefetch_new_place(session, &item->request);
    }
    for (size_t at = 0; at < agenda->count; at++)
        if (jobs[at])
            store_prefetch_place(store, jobs[at]);
}

void agenda_fill(struct session *session)
{
    struct engine *engine = session->engine;
    if (!session->agenda) {
        session->agenda = memory_resize(&engine->store.memory, NULL, sizeof *session->agenda);
        session->agenda->reply = (struct buffer){0};
    }
    struct agenda *agenda = session->agenda;
    agenda->count = agenda->next = 0;
    agenda->then = session->input.failed ? READ_CLOSE : READ_REQUEST;
    session->reader.payload_bytes_max =
        gate_payload_bytes_max(&session->gate, engine->setup.payload_bytes_max);

    /* An AUTH changes how much payload the next command may have. */
    size_t count_max = session->gate.is_admitted ? AGENDA_ITEMS_MAX : 1;
    while (agenda->then == READ_REQUEST && agenda->count < count_max) {
        struct item *item = &agenda->items[agenda->count];
        agenda->then = reader_next(&session->reader, &session->input, session->input_ended,
                                   &item->request, &agenda->reply);
        if (agenda->then == READ_REQUEST) {
            identify(session, item);
            agenda->count++;
        }
    }
    if (agenda->count > 1)
        prefetch(session, agenda);
}
