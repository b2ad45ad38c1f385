#include "daemon/http/dialog.h"

#include <stdlib.h>

static void destroy(struct dialog *dialog)
{
    if (dialog->deinit)
        dialog->deinit(dialog);
    dialog->service->close(dialog->channel);
    buffer_deinit(&dialog->command);
    free(dialog);
}

static void abandon(struct errand *errand)
{
    destroy(OWNER(errand, struct dialog, errand));
}

/* The size of the first whole reply, or 0. HELP's has lines that start with # before its last. */
static size_t reply_size(struct text output)
{
    for (size_t start = 0; start < output.size;) {
        const char *end = memchr(output.data + start, '\n', output.size - start);
        if (!end)
            break;
        bool is_last = output.data[start] != '#';
        start = (size_t)(end - output.data) + 1;
        if (is_last)
            return start;
    }
    return 0;
}

static void attend(struct carrier *carrier)
{
    struct dialog *dialog = OWNER(carrier, struct dialog, carrier);
    struct service *service = dialog->service;
    struct text output = service->output(dialog->channel);
    size_t size = reply_size(output);
    if (size) {
        if (dialog->hear(dialog, (struct text){output.data, size - strlen("\r\n")})) {
            destroy(dialog);
            return;
        }
        service->sent(dialog->channel, size);
    }

    enum session_phase phase = service->phase(dialog->channel);
    if (phase == SESSION_FINISHED || dialog->command.failed) {
        /* The outcome is unknown, and no status says that. */
        peer_hang_up(dialog->peer);
        destroy(dialog);
    } else if (phase == SESSION_READING && buffer_size(&dialog->command)) {
        service->receive(dialog->channel, buffer_text(&dialog->command), false);
        buffer_deinit(&dialog->command);
    }
}

void *dialog_create(const struct visit *visit, size_t size)
{
    struct dialog *dialog = calloc(1, size);
    if (!dialog) {
        peer_hang_up(visit->peer);
        return NULL;
    }
    dialog->peer = visit->peer;
    dialog->service = visit->service;
    dialog->carrier.attend = attend;
    dialog->errand.abandon = abandon;
    dialog->channel = visit->service->open(visit->service, &dialog->carrier, visit->gate);
    peer_set_errand(visit->peer, &dialog->errand);
    return dialog;
}

void dialog_start(struct dialog *dialog)
{
    attend(&dialog->carrier);
}
