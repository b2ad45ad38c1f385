#pragma once

#include "client/load/dialect.h"

/* Sends a plan's commands over its connections, each kept as full as the plan allows. */
struct load_sender {
    const struct load_plan *plan;
    enum load_action action;
    struct load_probe *probe; /* if set, paces the commands and takes their due times */
    struct load_maker maker;
    struct load_pipe *pipes;
    uint64_t *numbers; /* of the commands in flight: a ring for each pipe */
    uint64_t count;    /* to send; lowered when time is up */
    uint64_t sent, answered;
    int64_t began_us;
};

/* Set plan, action and probe first. Call load_sender_deinit, after the driver's, in any case. */
bool load_sender_start(struct load_sender *sender, struct load_driver *driver);
void load_sender_deinit(struct load_sender *sender);
