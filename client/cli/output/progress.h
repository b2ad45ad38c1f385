#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A line on stderr that is drawn over and over, if that is a terminal. */
struct progress {
    bool enabled, drawn;
    int64_t total; /* of whatever `done` counts; 0 if it is not known */
    int64_t started_us, drawn_us;
};

struct progress progress_start(int64_t total);
void progress_show(struct progress *progress, int64_t done, int64_t jobs);

/* Call this before anything else is printed. */
void progress_hide(struct progress *progress);
