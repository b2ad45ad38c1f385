#pragma once

#include "protocol/commands.h"
#include "protocol/words.h"

/* Whether a term reads as one of these options or as a delay with units, and so was hardly meant
 * as the start of a payload. */
bool term_is_slip(const struct term *term, uint32_t options);

/* The same for the first word of a payload. */
bool payload_is_slip(struct text payload, uint32_t options);

/* Refuse a line whose payload is a slip, with the corrected line. `when` points into `line`. */
bool refuse_slip(struct refusal *refusal, struct text line, struct text when, uint32_t options);
