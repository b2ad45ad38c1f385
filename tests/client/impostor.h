#pragma once

#include "protocol/text.h"

/* A loopback listener that the test answers by hand, for what a real daemon would not do on cue. */
struct impostor {
    int listener, connection;
    char address[sizeof "127.0.0.1:65535"];
};

struct impostor impostor_open(void);
void impostor_close(struct impostor *impostor);

/* Whether a client waits to be accepted. */
bool impostor_is_called(const struct impostor *impostor);

/* Accept a client if there is none, and read exactly these bytes from it. */
void impostor_expect(struct impostor *impostor, const char *bytes);
void impostor_say(struct impostor *impostor, struct text bytes);
void impostor_hang_up(struct impostor *impostor);
