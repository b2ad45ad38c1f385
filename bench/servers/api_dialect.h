#pragma once

/* delayqd's JSON API. */

#include "client/load/dialect.h"

/* With a depth of 1, a job is a request. With more, all the jobs in flight are one batch. A
 * consumer takes up to its depth of jobs, and acknowledges them together. */
extern const struct load_dialect api_dialect;
