#pragma once

#include "client/cli/usage/subcommands.h"

/* The overview, if `subcommand` is NULL. */
void help_add(struct buffer *out, const struct subcommand *subcommand);
