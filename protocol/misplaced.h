#pragma once

#include "protocol/commands.h"
#include "protocol/words.h"

/* Whether a term reads as one of these options or as a delay with units, and so was hardly meant
 * as the start of a payload. */
bool term_is_misplaced(const struct term *term, uint64_t options);

/* The same for the first word of a payload. */
bool payload_is_misplaced(struct text payload, uint64_t options);

/* Whether it is exactly one of `words`, which are parted by spaces. */
bool word_is_among(struct text word, struct text words);

/* An offset, "UTC", a common abbreviation such as "CET", or a name such as "Europe/Berlin". */
bool word_is_zone(struct text word);

/* Whether a word after a local time may have been meant as part of it: a zone, a day, or a
 * part of one. */
bool word_goes_on_with(struct when when, struct text word);

/* Refuse a payload whose first word, `next`, goes on with the date before it. */
bool date_end_check(struct text date, struct when when, struct text next, struct error *err);

/* Refuse a line whose payload is misplaced, with the corrected line. `when` points into `line`. */
bool refuse_misplaced(struct error *err, struct text line, struct text when, uint64_t options);
