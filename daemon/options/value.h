#pragma once

/* An option's value, from text to its field. No message quotes a value: it could be a secret. */

#include "daemon/options/spelling.h"

enum { OPTION_ITEMS_MAX = 256 }; /* of one repeatable option */

/* Set the row's field in `record`, or add to it if the row is repeatable. A flag's empty value
 * leaves an optional string or a list empty. */
bool option_store(const struct option_row *row, void *record, struct text value,
                  enum spelling spelling, struct error *err);

bool option_is_same(const struct option_row *row, const void *record, const void *other_record);

/* Free what the rows have stored in `record`. */
void option_release_all(const struct option_row *rows, void *record);

struct option_limits {
    char string[128];
};

/* What the row accepts, such as "a size from 1B to 4MiB"; empty for any text. */
struct option_limits option_limits_of(const struct option_row *row);

/* Without the spaces and tabs at its ends. */
struct text text_trim(struct text text);
