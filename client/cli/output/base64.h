#pragma once

#include "protocol/buffer.h"

/* RFC 4648, with padding. The libraries that have it would double the command's start-up time. */
void base64_encode(struct buffer *out, struct text bytes);

/* False if the text is not base64. */
bool base64_decode(struct buffer *out, struct text text);
