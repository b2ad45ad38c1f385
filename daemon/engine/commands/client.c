#include "daemon/engine/commands/client.h"

#include "daemon/engine/state/sources.h"
#include "daemon/engine/state/sweep.h"

#include <stdlib.h>

void *begin_progress(struct client *client, size_t size, void (*deinit)(void *progress))
{
    assert(!client->progress);
    client->deinit_progress = deinit;
    return client->progress = memory_zeroed(&client->state->store.memory, size);
}

void end_progress(struct client *client)
{
    if (client->progress && client->deinit_progress)
        client->deinit_progress(client->progress);
    free(client->progress);
    client->progress = NULL;
    client->has_taken_effect = false;
}

enum step answer(struct client *client, struct result result)
{
    assert(result.status != STATUS_ERROR || !client->has_taken_effect);
    if (client->serial && result.status != STATUS_ERROR) {
        if (client->serial->gap)
            result = result_of_error(client->serial->gap);
        else
            source_advance(client->state, client->command->request.queue, &client->serial->serial);
    }
    result.verb = client->verb;
    client->consumer.calls->complete(client->consumer.session, &result);
    if (client->progress)
        end_progress(client);
    return STEP_DONE;
}

enum step answer_ok(struct client *client)
{
    return answer(client, (struct result){0});
}

enum step answer_not_found(struct client *client)
{
    return answer(client, (struct result){.status = STATUS_NOT_FOUND});
}

enum step answer_error(struct client *client, const struct error *err)
{
    return answer(client, result_of_error(err));
}

enum step answer_buffer(struct client *client, struct result result, struct buffer *data)
{
    struct buffer taken = *data;
    *data = (struct buffer){0};
    result.data = buffer_text(&taken);
    result.source = &taken;
    answer(client, result);
    buffer_deinit(&taken);
    return STEP_DONE;
}

enum step wait_on_disk(struct client *client)
{
    wait_for_disk(client->state, &client->state->on_disk.commands, &client->in_waiting);
    return STEP_WAIT;
}

enum step wait_on_sweep(struct client *client, struct queue *queue)
{
    enum step step = STEP_WAIT;
    if (!sweep_is_out_of_space(queue))
        list_append(&queue->waiting_commands, &client->in_waiting);
    else
        has_room(client, JOURNAL_NO, &step);
    return step;
}

enum step wait_on_read(struct client *client, enum retrieval read, const struct error *err)
{
    return read == RETRIEVAL_PENDING ? wait_on_disk(client) : answer_error(client, err);
}

bool has_room(struct client *client, enum journal_answer room, enum step *step)
{
    if (room == JOURNAL_LATER) {
        *step = wait_on_disk(client);
    } else if (room == JOURNAL_NO && client->has_taken_effect) {
        client->consumer.calls->abort(client->consumer.session);
        *step = STEP_WAIT;
    } else if (room == JOURNAL_NO) {
        struct error err;
        journal_refuse_full(client->state->journal, &err);
        *step = answer_error(client, &err);
    }
    return room == JOURNAL_YES;
}

bool find_room(struct client *client, size_t size, enum journal_use use, enum step *step)
{
    if (client->serial && client->serial->gap) {
        *step = answer_error(client, client->serial->gap);
        return false;
    }
    size += client->serial ? client->serial->bytes : 0;
    return has_room(client, journal_reserve(client->state->journal, size, use), step);
}
