#include "daemon/io/descriptors.h"

#include "daemon/io/connections.h"
#include "daemon/machine/machine.h"
#include "daemon/webhook/budget.h"

#include <glib.h>

enum {
    /* Standard streams, the loop's own, the data folder, and the files that a reload reads. */
    PROCESS_DESCRIPTORS = 32,
    JOURNAL_FILES_MIN = 16,
};

struct descriptor_budget descriptors_divide(const struct options *options,
                                            const struct ports *ports, bool has_tls)
{
    size_t limit = machine_raise_file_limit();
    size_t fixed = PROCESS_DESCRIPTORS + ports->count +
                   (ports->count_of_kind[PORT_HTTP] ? HTTP_CONNECTIONS_RESERVED : 0) +
                   (has_tls ? HANDSHAKES_MAX : 0);
    size_t journal_files = MAX(limit / 16, JOURNAL_FILES_MIN);
    size_t left = limit - MIN(fixed + journal_files, limit - limit / 4);

    /* Where they cannot both have all that they want, webhooks get a third. */
    size_t clients_wanted = (size_t)options->max_connections;
    size_t webhooks = MIN(webhook_descriptors_wanted(&options->webhooks),
                          left - MIN(clients_wanted, left - left / 3));
    size_t clients = MIN(clients_wanted, left - webhooks);
    if (clients < clients_wanted)
        log_write(LOG_LEVEL_INFO, "the limit of %zu open files leaves room for %zu connections",
                  limit, clients);
    return (struct descriptor_budget){.clients = clients,
                                      .journal_files = journal_files + left - webhooks - clients,
                                      .webhooks = webhooks};
}
