#pragma once

#include "protocol/reply.h"

/* For a file of secrets: no user but its owner and its group may read or change it. */
bool file_is_private(const char *path, struct error *err);

/* The same, as a line in the log. */
void file_warn_unless_private(const char *path);
