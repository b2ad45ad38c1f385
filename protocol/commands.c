#include "protocol/commands.h"

#include "protocol/names.h"

/* What other systems call our commands. */
static const struct {
    const char *word;
    enum verb verb;
} synonyms[] = {
    {"add", VERB_PUT},       {"push", VERB_PUT},    {"publish", VERB_PUT}, {"set", VERB_PUT},
    {"schedule", VERB_PUT},  {"enqueue", VERB_PUT}, {"del", VERB_CANCEL},  {"delete", VERB_CANCEL},
    {"remove", VERB_CANCEL}, {"peek", VERB_GET},    {"ls", VERB_LIST},     {"info", VERB_STATS},
    {"reserve", VERB_SUB},   {"watch", VERB_SUB},   {"pop", VERB_SUB},     {"kick", VERB_REVIVE},
    {"exit", VERB_QUIT},     {"?", VERB_HELP},
};

enum verb verb_find(struct text word)
{
    enum verb verb = 0;
    while (verb < VERB_COUNT && !text_equal_nocase(word, command_specs[verb].name))
        verb++;
    return verb;
}

enum option_name option_named(struct text name, uint64_t among)
{
    for (; among; among &= among - 1) {
        enum option_name option = (enum option_name)__builtin_ctzll(among);
        if (text_equal_nocase(name, option_specs[option].name))
            return option;
    }
    return OPTION_COUNT;
}

static const char *verb_meant(struct text word)
{
    for (size_t i = 0; i < sizeof synonyms / sizeof *synonyms; i++)
        if (text_equal_nocase(word, text_of(synonyms[i].word)))
            return command_specs[synonyms[i].verb].name.data;
    struct nearest nearest = {.typed = word};
    for (enum verb verb = 0; verb < VERB_COUNT; verb++)
        nearest_offer(&nearest, command_specs[verb].name.data);
    return nearest.word;
}

bool refuse_verb(struct error *err, struct text word)
{
    error_set(err, ERROR_UNKNOWN, "'%s' is not a command; ", EXCERPT(word));
    const char *meant = verb_meant(word);
    if (meant)
        error_add(err, "did you mean %s? ", meant);
    else if (word.size > 1 && (!word.data[0] || !word.data[1]))
        error_add(err, "if this is UTF-16, send UTF-8 instead. ");
    return error_add(err, "HELP lists the commands");
}
