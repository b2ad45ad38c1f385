#include "protocol/names.h"

#include <sys/param.h>

enum {
    WORD_BYTES_MAX = 48,
    SHORT_WORD_BYTES = 4, /* up to here, two edits make a different word */
    STEM_BYTES_MIN = 3,
    STEM_DISTANCE = 3, /* a shared start counts for less than any near spelling */
};

/* Insertions, deletions, changes and swaps of neighbours. */
static size_t edit_distance(struct text a, struct text b)
{
    size_t cost[WORD_BYTES_MAX + 1][WORD_BYTES_MAX + 1] = {{0}};
    for (size_t i = 0; i <= WORD_BYTES_MAX; i++)
        cost[i][0] = cost[0][i] = i;
    for (size_t i = 1; i <= a.size; i++) {
        for (size_t j = 1; j <= b.size; j++) {
            char from = ascii_lower(a.data[i - 1]), to = ascii_lower(b.data[j - 1]);
            size_t best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = MIN(best, cost[i - 1][j - 1] + (from != to));
            if (i > 1 && j > 1 && from == ascii_lower(b.data[j - 2]) &&
                to == ascii_lower(a.data[i - 2]))
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a.size][b.size];
}

static bool one_starts_the_other(struct text a, struct text b)
{
    a.size = b.size = MIN(a.size, b.size);
    return a.size >= STEM_BYTES_MIN && text_equal_nocase(a, b);
}

void nearest_offer(struct nearest *nearest, const char *candidate)
{
    struct text typed = nearest->typed, word = text_of(candidate);
    if (typed.size < 2 || typed.size > WORD_BYTES_MAX || word.size > WORD_BYTES_MAX)
        return;
    size_t distance = edit_distance(typed, word);
    if (distance > (typed.size <= SHORT_WORD_BYTES ? 1U : 2U)) {
        if (!one_starts_the_other(typed, word))
            return;
        distance = STEM_DISTANCE;
    }
    if (!nearest->word || distance < nearest->distance) {
        nearest->word = candidate;
        nearest->distance = distance;
    }
}

const char *nearest_word(struct text typed, const char *const *candidates)
{
    struct nearest nearest = {.typed = typed};
    for (; *candidates; candidates++)
        nearest_offer(&nearest, *candidates);
    return nearest.word;
}
