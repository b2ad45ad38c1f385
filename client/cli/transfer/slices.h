#pragma once

#include "protocol/text.h"

/* Finds where the values in a JSON text start and end, without judging or decoding them. Export
 * and import pass millions of jobs through, and building each as a tree would be most of the work.
 *
 * Each call takes something off the front of `rest`, after any white space, or returns false. */

bool slice_mark(struct text *rest, char mark);

/* A string with its quotes, an object or array with all that it holds, or a bare word. */
bool slice_value(struct text *rest, struct text *value);

/* `"name":value`. The name comes without its quotes. */
bool slice_member(struct text *rest, struct text *name, struct text *value);
