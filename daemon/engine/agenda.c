#include "daemon/engine/agenda.h"

#include "daemon/core/foresight.h"
#include "daemon/engine/changes.h"
#include "daemon/engine/tags.h"

#include <stdlib.h>

/* An item takes over 600 bytes, and every session that waits holds its agenda. */
enum { CROWD_SESSIONS = 1000, CROWDED_ITEMS_MAX = 8 };

static struct agenda *agenda_create(struct engine *engine)
{
    size_t capacity = engine->session_count > CROWD_SESSIONS ? CROWDED_ITEMS_MAX : AGENDA_ITEMS_MAX;
    struct agenda *agenda = memory_resize(&engine->store.memory, NULL,
                                          sizeof *agenda + capacity * sizeof *agenda->items);
    *agenda = (struct agenda){.capacity = capacity};
    return agenda;
}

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

static void identify(struct engine *engine, struct item *item)
{
    const struct request *request = &item->request;
    if (request->id.size)
        item->digest = digest_of(engine, request->queue, request->id);
    else if (request->verb == VERB_PUT || request->verb == VERB_RESTORE)
        item_make_id(engine, item);
}

static void prefetch_queues(const struct store *store, const struct agenda *agenda)
{
    static_assert((int)AGENDA_ITEMS_MAX <= FORESIGHT_LANES_MAX, "they make one group");
    struct text queues[AGENDA_ITEMS_MAX];
    size_t count = 0;
    for (const struct item *item = agenda->items; item < agenda->items + agenda->count; item++)
        if (item->request.id.size && !(count && text_equal(queues[count - 1], item->request.queue)))
            queues[count++] = item->request.queue;
    foresee_queues(store, queues, count);
}

static void prefetch(struct session *session, const struct agenda *agenda)
{
    struct digest digests[AGENDA_ITEMS_MAX];
    size_t count = 0;
    for (const struct item *item = agenda->items; item < agenda->items + agenda->count; item++) {
        if (item->request.id.size)
            digests[count++] = item->digest;
        else if (item->request.verb == VERB_ACK)
            count += tags_first_digest(session, &item->request, &digests[count]);
    }
    const struct store *store = &session->engine->store;
    /* The later steps wait for the first, which one command alone has nothing to overlap with. */
    if (count <= 1) {
        index_prefetch(&store->index, digests, count);
        return;
    }
    prefetch_jobs(session->engine, digests, count);
    if (foresight_pays(store))
        prefetch_queues(store, agenda);
}

void agenda_fill(struct session *session)
{
    struct engine *engine = session->engine;
    if (!session->agenda)
        session->agenda = agenda_create(engine);
    struct agenda *agenda = session->agenda;
    agenda->count = agenda->next = 0;
    agenda->then = session->input.failed ? READ_CLOSE : READ_REQUEST;
    session->reader.payload_bytes_max =
        gate_payload_bytes_max(&session->gate, engine->setup.payload_bytes_max);

    /* An AUTH changes how much payload the next command may have. */
    size_t count_max = session->gate.is_admitted ? agenda->capacity : 1;
    while (agenda->then == READ_REQUEST && agenda->count < count_max) {
        struct item *item = &agenda->items[agenda->count];
        agenda->then = reader_next(&session->reader, &session->input, session->input_ended,
                                   &item->request, &agenda->reply);
        if (agenda->then == READ_REQUEST) {
            identify(engine, item);
            agenda->count++;
        }
    }
    prefetch(session, agenda);
}
