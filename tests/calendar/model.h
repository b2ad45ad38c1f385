#pragma once

#include <stdbool.h>
#include <time.h>

/* A slow reading of a well-formed cron expression that shares no code with the daemon's. */
struct model {
    char words[6][200]; /* the second comes first */
    bool seconds[60], minutes[60], hours[24];
    bool follows_clock;
};

struct model model_of(const char *expression);

/* Whether the day, month and weekday fields match. */
bool model_matches_day(const struct model *model, time_t day);
