#pragma once

#include "daemon/core/job.h"
#include "daemon/journal/storage.h"

/* What stands for a job in its records. The names must be within their limits. */
struct digest digest_with_key(const uint8_t key[DIGEST_KEY_BYTES], struct text queue,
                              struct text id);
