#include "daemon/cluster/database/wait.h"

#include "daemon/log/log.h"

enum { RETRY_US = 250 * 1000 };

bool database_wait(struct database_wait *wait, const struct database_target *target,
                   struct error *err)
{
    if (err->code != ERROR_UNAVAILABLE || conninfo_is_rejected(target->conninfo, err))
        return false;
    if (!g_str_equal(wait->logged, err->message))
        log_write(LOG_LEVEL_WARNING, "waiting for the database: %s", err->message);
    g_strlcpy(wait->logged, err->message, sizeof wait->logged);
    event_base_loopexit(wait->base, &(struct timeval){.tv_usec = RETRY_US});
    return event_base_dispatch(wait->base) == 0 && !event_base_got_break(wait->base);
}
