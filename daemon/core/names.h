#pragma once

#include "daemon/core/memory.h"

#include <stdint.h>

/* Embedded in whatever has the name. */
struct name {
    struct text text;
    uint64_t hash;
    struct name *same_bucket;
    struct name *children[2];
};

/* Things by name, found in O(1) and walked in byte order. Zeroed, it is empty. */
struct names {
    struct name **buckets;
    size_t count, bucket_count;
    struct name *root;
    uint64_t seed; /* set before the first add, so that nobody can choose colliding names */
};

void names_deinit(struct names *names);

/* NULL when there is none. */
struct name *names_find(const struct names *names, struct text text);

/* Keeps its own copy of `text`, which must be new, until the name is removed. */
void names_add(struct names *names, struct memory *memory, struct name *name, struct text text);
void names_remove(struct names *names, struct name *name);

/* The first name that starts with `prefix` and sorts after `after`, or NULL. */
struct name *names_next(const struct names *names, struct text prefix, struct text after);

/* The same for up to `most` names in a row. Returns how many there are. */
size_t names_after(const struct names *names, struct text prefix, struct text after,
                   struct name **out, size_t most);

/* For emptying it; NULL once it is. */
struct name *names_any(const struct names *names);

enum { NAMES_GUESSED_MAX = 32 };

/* Look for several at once, by their hashes alone, so that the waits for memory overlap. Returns
 * how many it has put in `guesses`. */
size_t names_guess(const struct names *names, const struct text *texts, size_t count,
                   const struct name **guesses);
