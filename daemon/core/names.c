#include "daemon/core/names.h"

#include <assert.h>
#include <stdlib.h>
#include <xxhash.h>

/* Two structures over the same nodes: linear hashing, which grows one bucket at a time, and a
 * treap whose priorities are the hashes. */

void names_deinit(struct names *names)
{
    free(names->buckets);
}

static size_t power_of_two_above(size_t number)
{
    return (size_t)2 << (63 - __builtin_clzll(number));
}

static uint64_t hash_of(const struct names *names, struct text text)
{
    return XXH3_64bits_withSeed(text.data, text.size, names->seed);
}

static struct name **bucket_of(const struct names *names, uint64_t hash)
{
    size_t span = power_of_two_above(names->bucket_count);
    size_t bucket = hash & (span - 1);
    return &names->buckets[bucket < names->bucket_count ? bucket : bucket - span / 2];
}

static void chain(struct names *names, struct name *name)
{
    struct name **bucket = bucket_of(names, name->hash);
    name->same_bucket = *bucket;
    *bucket = name;
}

static void add_bucket(struct names *names, struct memory *memory)
{
    size_t added = names->bucket_count++;
    if ((added & (added - 1)) == 0)
        names->buckets = memory_resize(memory, names->buckets, (added * 2 + 1) * sizeof(void *));
    names->buckets[added] = NULL;
    if (!added)
        return;
    struct name **split = &names->buckets[added - power_of_two_above(added) / 2];
    struct name *name = *split;
    *split = NULL;
    while (name) {
        struct name *next = name->same_bucket;
        chain(names, name);
        name = next;
    }
}

struct name *names_find(const struct names *names, struct text text)
{
    if (!names->count)
        return NULL;
    uint64_t hash = hash_of(names, text);
    struct name *name = *bucket_of(names, hash);
    while (name && (name->hash != hash || !text_equal(name->text, text)))
        name = name->same_bucket;
    return name;
}

size_t names_guess(const struct names *names, const struct text *texts, size_t count,
                   const struct name **guesses)
{
    assert(count <= NAMES_GUESSED_MAX);
    uint64_t hashes[NAMES_GUESSED_MAX];
    if (!names->count)
        return 0;
    for (size_t at = 0; at < count; at++) {
        hashes[at] = hash_of(names, texts[at]);
        memory_prefetch(bucket_of(names, hashes[at]));
    }
    for (size_t at = 0; at < count; at++)
        guesses[at] = *bucket_of(names, hashes[at]);
    for (bool is_searching = true; is_searching;) {
        is_searching = false;
        for (size_t at = 0; at < count; at++)
            if (guesses[at])
                memory_prefetch(&guesses[at]->hash);
        for (size_t at = 0; at < count; at++) {
            if (guesses[at] && guesses[at]->hash != hashes[at]) {
                guesses[at] = guesses[at]->same_bucket;
                is_searching = true;
            }
        }
    }
    size_t found = 0;
    for (size_t at = 0; at < count; at++)
        if (guesses[at])
            guesses[found++] = guesses[at];
    return found;
}

void names_add(struct names *names, struct memory *memory, struct name *name, struct text text)
{
    *name = (struct name){
        .text = {memory_string(memory, text), text.size},
        .hash = hash_of(names, text),
    };
    if (++names->count > names->bucket_count)
        add_bucket(names, memory);
    chain(names, name);

    struct name **place = &names->root;
    while (*place && (*place)->hash > name->hash)
        place = &(*place)->children[(text_compare(text, (*place)->text) > 0)];
    struct name *rest = *place;
    *place = name;
    struct name **ends[2] = {&name->children[0], &name->children[1]};
    while (rest) {
        bool side = (text_compare(rest->text, text) > 0);
        *ends[side] = rest;
        ends[side] = &rest->children[!side];
        rest = rest->children[!side];
    }
    *ends[0] = *ends[1] = NULL;
}

void names_remove(struct names *names, struct name *name)
{
    struct name **place = bucket_of(names, name->hash);
    while (*place != name)
        place = &(*place)->same_bucket;
    *place = name->same_bucket;

    place = &names->root;
    while (*place != name)
        place = &(*place)->children[(text_compare(name->text, (*place)->text) > 0)];
    struct name **sides = name->children;
    while (sides[0] && sides[1]) {
        bool side = sides[1]->hash > sides[0]->hash;
        *place = sides[side];
        place = &sides[side]->children[!side];
        sides[side] = *place;
    }
    *place = sides[0] ? sides[0] : sides[1];

    names->count--;
    free((char *)name->text.data);
}

struct name *names_next(const struct names *names, struct text prefix, struct text after)
{
    struct name *best = NULL;
    for (struct name *name = names->root; name;) {
        bool far_enough =
            (text_compare(name->text, after) > 0) && !(text_compare(prefix, name->text) > 0);
        if (far_enough)
            best = name;
        name = name->children[!far_enough];
    }
    return best && text_starts_with(best->text, prefix) ? best : NULL;
}

struct name_range {
    struct text prefix, after;
    struct name **out;
    size_t count, most;
};

/* Returns false once a name is past the prefix. A treap's depth is logarithmic. */
// NOLINTNEXTLINE(misc-no-recursion)
static bool gather(struct name_range *range, struct name *name)
{
    for (; name && range->count < range->most; name = name->children[1]) {
        memory_prefetch(name->children[0]);
        memory_prefetch(name->children[1]);
        memory_prefetch(name->text.data);
        if (!range->count && (text_compare(name->text, range->after) <= 0 ||
                              text_compare(range->prefix, name->text) > 0))
            continue;
        if (!gather(range, name->children[0]) || !text_starts_with(name->text, range->prefix))
            return false;
        if (range->count < range->most)
            range->out[range->count++] = name;
    }
    return true;
}

size_t names_after(const struct names *names, struct text prefix, struct text after,
                   struct name **out, size_t most)
{
    struct name_range range = {prefix, after, out, .most = most};
    gather(&range, names->root);
    return range.count;
}

struct name *names_any(const struct names *names)
{
    return names->root;
}
