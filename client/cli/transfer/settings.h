#pragma once

#include "client/cli/context/invocation.h"

enum settings_outcome {
    SETTINGS_APPLIED,
    SETTINGS_SAME, /* there was nothing to change */
    SETTINGS_KEPT, /* the queue has others of its own */
    SETTINGS_FAILED,
};

/* Give a queue the settings of an export, unless it has its own. `reply` says why that failed. */
enum settings_outcome settings_import(struct delayq *client, const char *queue, json_t *settings,
                                      bool dry_run, struct delayq_reply *reply);
