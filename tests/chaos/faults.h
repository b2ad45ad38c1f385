#pragma once

#include "tests/chaos/testbed.h"

/* A fault, which ends with its cause removed. The cluster is left to recover by itself. */
struct fault {
    const char *name;
    void (*inject)(struct testbed *testbed);
};

/* The first ones are the basic kinds; the rest combine or vary them. */
enum { BASIC_FAULTS = 6 };

extern const struct fault faults[];
extern const int fault_kind_count;
