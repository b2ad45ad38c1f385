#pragma once

/* Observes the engine, and tells the model the moment at which each thing is decided. */

#include "daemon/session/instance.h"
#include "tests/sim/model/model.h"

extern const struct observer tap_observer;
extern const struct session_observer tap_session_observer;
extern const struct codec tap_codec; /* the text protocol */

void tap_begin(void);
void tap_end(void);

/* Just before the wall clock steps. */
void tap_wall_steps(void);
