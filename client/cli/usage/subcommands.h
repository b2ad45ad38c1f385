#pragma once

#include "client/cli/context/invocation.h"

#define FLAG_BIT(flag) (UINT32_C(1) << (flag))
#define COMMON_FLAGS                                                                               \
    (FLAG_BIT(FLAG_SERVER) | FLAG_BIT(FLAG_TIMEOUT) | FLAG_BIT(FLAG_JSON) | FLAG_BIT(FLAG_HELP) |  \
     FLAG_BIT(FLAG_VERSION) | FLAG_BIT(FLAG_TOKEN_FILE) | FLAG_BIT(FLAG_CA_FILE))

struct flag_spec {
    const char *name;
    char letter;             /* or 0 */
    const char *placeholder; /* NULL if it takes no value */
    const char *help;
    enum { FLAG_IS_TEXT, FLAG_IS_NUMBER, FLAG_IS_DURATION } kind;
    int64_t min, max, fallback;
};

extern const struct flag_spec flag_specs[FLAG_COUNT];

enum { OWN_EXAMPLES_MAX = 4 };

/* Where it has a verb, its summary, options and first examples come from the protocol's table. */
struct subcommand {
    const char *name;
    enum verb verb; /* VERB_COUNT for none */
    const char *arguments;
    size_t words_min, words_max;
    uint32_t flags;                             /* besides the common ones */
    const char *summary;                        /* in place of the verb's, and of its examples */
    const char *details;                        /* may be NULL */
    const char *examples[OWN_EXAMPLES_MAX + 1]; /* up to the first NULL */
    bool takes_long;                            /* its one reply may take minutes */
    enum exit_code (*run)(struct invocation *invocation); /* NULL for help */
};

/* Up to the first without a name. */
extern const struct subcommand subcommands[];

/* Whatever the letter case. NULL if there is none. */
const struct subcommand *subcommand_find(const char *name);

/* An OPTION_BIT for each option of the protocol that it takes. */
uint64_t subcommand_options(const struct subcommand *subcommand);

/* Whether the name of this flag stands for an option of the protocol there, as --count does for
 * put. `subcommand` may be NULL. */
bool subcommand_hides_flag(const struct subcommand *subcommand, enum flag flag);

/* An option that takes yes or no needs no value here: --dry-run is --dry-run=yes. */
static inline bool option_is_switch(enum option_name option)
{
    return option_specs[option].keywords && strcmp(option_specs[option].keywords[0], "no") == 0;
}
