#pragma once

#include "tests/chaos/history.h"

/* The broken promises in a history that ended with the cluster empty, each with the traces that
 * show it; "" if there are none. Release it with g_free. */
char *checker_judge(const struct history *history);
