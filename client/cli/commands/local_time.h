#pragma once

#include "client/cli/context/invocation.h"
#include "protocol/reply.h"

enum { WHEN_TEXT_MAX = 128 };

/* Check a time, and make it ready for the server. A local one that names no zone is put in this
 * machine's, unless `has_zone` says that the server will get a tz=. */
bool local_time_translate(struct text typed, int64_t now_us, bool has_zone,
                          char when[WHEN_TEXT_MAX], struct error *err);

/* Take a time, of one word or several, off the front of `words`, and translate it. False after a
 * complaint. */
bool local_time_take(const struct invocation *invocation, char ***words, char when[WHEN_TEXT_MAX]);

/* Translate each option that is a time, such as --until, which then points into `times`. False
 * after a complaint. */
bool local_time_translate_options(struct invocation *invocation,
                                  char times[OPTION_COUNT][WHEN_TEXT_MAX]);

/* Scripts put -- before a payload that could be anything. */
static inline bool is_after_dashes(const struct invocation *invocation, char **word)
{
    return (size_t)(word - invocation->words) >= invocation->words_before_dashes;
}
