#pragma once

/* The files of daemon/dashboard/page, which mk/http.mk builds into the daemon. */

#include "protocol/text.h"

struct dashboard_file {
    const char *path, *type;
    struct text contents;
};

/* By the path of a URL. NULL if there is none. */
const struct dashboard_file *dashboard_find(const char *path);
