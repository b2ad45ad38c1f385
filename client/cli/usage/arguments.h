#pragma once

#include "client/cli/usage/subcommands.h"

/* Fill in all of an invocation but its client, or complain. `subcommand` is NULL if none was
 * named. Free the invocation's `words` either way. */
bool arguments_read(int count, char **arguments, struct invocation *invocation,
                    const struct subcommand **subcommand);

void complain_of_subcommand(const char *name);
