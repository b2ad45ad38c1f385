#pragma once

/* An option's name as each source writes it. */

#include "daemon/options/table.h"

enum spelling { AS_KEY, AS_FLAG, AS_VARIABLE };

struct spelt {
    char string[sizeof VARIABLE_PREFIX + ROW_NAME_BYTES_MAX];
};

/* max-payload, --max-payload or DELAYQD_MAX_PAYLOAD. */
struct spelt option_spell(const char *name, enum spelling spelling);

/* `name` has no prefix. Letter case is ignored, and _ stands for -. NULL if there is none. */
const struct option_row *option_find(const struct option_row *rows, struct text name);

/* The name that an unknown one was probably meant to be, or NULL. */
const char *option_meant(const struct option_row *rows, struct text name);

/* Say that `name` is unknown, with `meant` if there is one. Always false. The name is quoted only
 * if it cannot be a stray piece of a secret. */
bool option_refuse_unknown(struct text name, const char *meant, enum spelling spelling,
                           struct error *err);
