#pragma once

/* Clocks that a test can move, for the programs that it starts with `variables`. A daemon sees a
 * move when it next wakes, as for a PING. With FAKE_ALL_CLOCKS, libfaketime also shifts the timers
 * that are set after a move, so a test that then waits for a job must keep waking the daemon. */
struct fake_clock {
    const char *path;
    long offset_s;
    const char *variables[6];
};

enum faked { FAKE_WALL_CLOCK, FAKE_ALL_CLOCKS };

struct fake_clock fake_clock_create(enum faked faked);
void fake_clock_step(struct fake_clock *clock, long seconds);
