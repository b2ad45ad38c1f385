#pragma once

/* History's part in a backup and a check. Damage to it fails neither. */

#include "daemon/offline/copy.h"

/* Copy the events up to the journal's last batch that was read. Call it after that: history then
 * has all that left the journal meanwhile. */
bool back_up_history(const struct folder_reader *reader, struct copy *copy, struct error *err);

/* Read all of it, and print what there is. */
void check_history(const struct folder *folder);
