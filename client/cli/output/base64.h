#pragma once

#include "protocol/buffer.h"

/* RFC 4648, with padding, added to a buffer. */
void base64_encode(struct buffer *out, struct text bytes);

/* False if the text is not base64. Spaces and line ends in it are passed over. */
bool base64_decode(struct buffer *out, const char *text);
