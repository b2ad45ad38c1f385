#pragma once

/* Gathers what the two plots show, and writes them as SVG. Names are copied. */

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum cost_kind { COST_PUT_US, COST_RAM_BYTES, COST_RESTART_MS, COST_COUNT };

struct plots *plots_create(void);
void plots_destroy(struct plots *plots);

/* Where to add each job's lateness under this name, as an int64_t of microseconds. */
GArray *plots_lateness(struct plots *plots, const char *name);

/* Add a name's points in rising order of jobs. */
void plots_cost(struct plots *plots, enum cost_kind cost, const char *name, uint64_t jobs,
                double value);

/* Make the folder, and write lateness.svg and cost.svg, each only if it has something to show. */
bool plots_write(const struct plots *plots, const char *folder, GError **error);
