/* serial=, around the handler of any command that takes it. */

#include "daemon/engine/commands/handlers.h"
#include "daemon/engine/state/limits.h"
#include "daemon/engine/state/sources.h"

#include <inttypes.h>

enum step run_with_serial(struct client *client, const struct request *request,
                          command_handler *run)
{
    struct state *state = client->state;
    struct pending_serial pending;
    struct serial *serial = &pending.serial;
    struct error err;
    if (!serial_parse(request_text(request, OPTION_SERIAL), serial, &err))
        return answer_error(client, &err);
    int64_t last = source_last_number(state, request->queue, serial->source);
    if (serial->number <= last) {
        error_set(&err, ERROR_REPEAT, "this queue has had that source's changes up to %" PRId64,
                  last);
        return answer_error(client, &err);
    }
    /* A handler that changes nothing reserves nothing, and yet the number is stored. */
    pending.bytes = source_bytes_max(request->queue, serial);
    enum step step = STEP_DONE;
    if (!last && !limits_allow_source(state, &err))
        return answer_error(client, &err);
    if (!find_room(client, pending.bytes, last ? USE_STATUS : USE_GROWTH, &step))
        return step;
    /* After a gap the handler still checks the command, so that one pass over a pipeline shows its
     * sender all that will never be taken. */
    pending.gap = serial->previous > last ? &err : NULL;
    if (pending.gap)
        error_set(&err, ERROR_GAP, "that source's change %" PRId64 " must come first",
                  serial->previous);
    client->serial = &pending;
    step = run(client, request);
    client->serial = NULL;
    return step;
}
