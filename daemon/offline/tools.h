#pragma once

#include "daemon/folder/reader.h"

/* Each prints its report on stdout, and only reads `source`. An error's code is ERROR_IO when,
 * and only when, that folder is damaged. */

bool check_folder(struct folder *source, struct error *err);
bool back_up_folder(struct folder *source, const char *path, struct error *err);
bool salvage_folder(struct folder *source, const char *path, size_t *loss_count, struct error *err);
