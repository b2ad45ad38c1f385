#pragma once

#include "daemon/folder/reader.h"

/* Each prints its report on stdout, and only reads `source`. A refusal's code is ERROR_IO when,
 * and only when, that folder is damaged. */

bool check_folder(struct folder *source, struct refusal *refusal);
bool back_up_folder(struct folder *source, const char *path, struct refusal *refusal);
bool salvage_folder(struct folder *source, const char *path, size_t *loss_count,
                    struct refusal *refusal);
