#pragma once

#include "protocol/buffer.h"

/* What terminals, telnet and editors put among the commands. */

enum noise {
    NOISE_NONE,
    NOISE_INCOMPLETE, /* more bytes will tell */
    NOISE_TAKEN,      /* it is off the input; any answer is in `replies` */
    NOISE_CLOSE,
    NOISE_UTF16,
};

/* Look at the first bytes of a connection for an encoding that is not ours. Takes nothing. */
enum noise noise_check_encoding(struct text input);

/* Take a byte order mark, a Ctrl-D or a telnet command off the start of a line. */
enum noise noise_take(struct buffer *input, struct buffer *replies);

/* No noise starts with a byte for which this is false. */
static inline bool noise_may_start(char first)
{
    return first < ' ' || first > '~';
}

enum { INTERRUPT_BYTES = 5 };

/* Whether text ends with what telnet sends for Ctrl-C or Ctrl-Z. */
bool text_ends_in_interrupt(struct text text);
