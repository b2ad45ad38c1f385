#pragma once

#include <check.h>

/* Each test program defines this, and adds its tests to the one case that it is given. */
void add_tests(TCase *tests);
