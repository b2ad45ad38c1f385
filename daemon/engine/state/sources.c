#include "daemon/engine/state/sources.h"

#include <stdlib.h>

#define SOURCE_KEPT_US (US_PER_S * 86400 * 90)

enum { KEY_BYTES_MAX = QUEUE_NAME_BYTES_MAX + 1 + SOURCE_BYTES_MAX };

struct source {
    struct name name; /* the queue's, a space, and its own */
    int64_t number;
    record_ref ref;
};

static struct text key_for(char room[KEY_BYTES_MAX], struct text queue, struct text source)
{
    char *end = text_put(text_put(text_put(room, queue), TEXT(" ")), source);
    return (struct text){room, (size_t)(end - room)};
}

static struct source *find_source(const struct state *state, struct text queue, struct text source)
{
    char room[KEY_BYTES_MAX];
    struct name *name = names_find(&state->sources, key_for(room, queue, source));
    return name ? OWNER(name, struct source, name) : NULL;
}

static void set_ref(struct state *state, struct source *source, record_ref ref)
{
    journal_release(state->journal, (struct live_records){.first = source->ref});
    source->ref = ref;
    journal_hold(state->journal, (struct live_records){.first = ref});
}

static void remove_source(struct state *state, struct source *source)
{
    names_remove(&state->sources, &source->name);
    free(source);
}

int64_t source_last_number(const struct state *state, struct text queue, struct text source)
{
    const struct source *found = find_source(state, queue, source);
    return found ? found->number : 0;
}

void source_advance(struct state *state, struct text queue, const struct serial *serial)
{
    struct record record = {.type = RECORD_SOURCE,
                            .queue = queue,
                            .source = {serial->source, serial->number, steady_now(state)}};
    apply_source(state, &record, state_append(state, &record));
}

void apply_source(struct state *state, const struct record *record, record_ref ref)
{
    struct source *source = find_source(state, record->queue, record->source.name);
    if (!source) {
        char room[KEY_BYTES_MAX];
        source = memory_zeroed(&state->store.memory, sizeof *source);
        names_add(&state->sources, &state->store.memory, &source->name,
                  key_for(room, record->queue, record->source.name));
    }
    source->number = record->source.number;
    set_ref(state, source, ref);
}

bool copy_source_if_live(struct state *state, const struct record *record, record_ref ref)
{
    struct source *source = find_source(state, record->queue, record->source.name);
    if (!source || source->ref != ref)
        return true;
    if (steady_now(state) - record->source.at > SOURCE_KEPT_US) {
        set_ref(state, source, 0);
        remove_source(state, source);
        return true;
    }
    if (journal_reserve(state->journal, journal_record_size(ref), USE_COMPACTION) != JOURNAL_YES)
        return false;
    set_ref(state, source, state_append(state, record));
    return true;
}

void sources_discard(struct state *state)
{
    for (struct name *name; (name = names_any(&state->sources));)
        remove_source(state, OWNER(name, struct source, name));
    names_deinit(&state->sources);
}
