#pragma once

#include <stdbool.h>
#include <stdint.h>

/* One life of a data folder. It returns only if the daemon has kept its promises. */
void simulation_run(uint64_t seed, bool is_traced);
