/* serial=. The workload has one source. */

#include "protocol/serial.h"
#include "tests/sim/model/model.h"

bool model_serial(const struct request *request, const struct outcome *outcome)
{
    struct serial serial;
    if (!request_has(request, OPTION_SERIAL) ||
        !serial_parse(request_text(request, OPTION_SERIAL), &serial, &(struct error){0}))
        return true;
    struct model_queue *queue = model_queue(request->queue);
    const char *reply = outcome->reply;
    bool is_repeat = serial.number <= queue->settings.last_serial;
    bool has_gap = serial.previous > queue->settings.last_serial;
    insist(!outcome->was_stored || outcome->serial_batch == model.batch,
           "a change and its serial number are not in one batch");
    insist(!outcome->serial_batch || !(is_repeat || has_gap), "%s is taken",
           is_repeat ? "a repeat" : "a change after a gap");
    if (outcome->serial_batch) {
        /* Unlike a setting, it holds up no delivery. */
        uint64_t batch = queue->settings.batch;
        model_touch_settings(queue);
        queue->settings.batch = batch;
        queue->settings.last_serial = serial.number;
    }
    if (!reply)
        return true;
    bool says_gap = g_str_has_prefix(reply, "ERR gap");
    insist(g_str_has_prefix(reply, "ERR repeat") == is_repeat && (has_gap || !says_gap) &&
               g_str_has_prefix(reply, "ERR ") == !outcome->serial_batch,
           "\"%s\", where the last serial number is %lld", reply,
           (long long)queue->settings.last_serial);
    return !is_repeat && !says_gap;
}
