#pragma once

#include "tests/chaos/arena.h"

/* A fault, which ends with its cause removed. The cluster is left to recover by itself. */
struct mishap {
    const char *name;
    void (*strike)(struct arena *arena);
};

/* The first ones are the basic kinds; the rest combine or vary them. */
enum { BASIC_MISHAPS = 6 };

extern const struct mishap mishaps[];
extern const int mishap_count;
