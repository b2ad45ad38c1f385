#pragma once

#include "daemon/journal/record.h"

/* Whether a record's values are ones that the engine can work with. A checksum shows only that they
 * are the ones that were written. Texts that are escaped where they are shown are not looked at. */
bool record_is_sound(const struct record *record);
