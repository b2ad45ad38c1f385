#include "client/cli/usage/arguments.h"

#include "client/connection/connection.h"
#include "protocol/names.h"

#include <getopt.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

/* What getopt_long returns. */
enum { GOT_WORD = 1, GOT_FLAG = 256, GOT_OPTION = GOT_FLAG + FLAG_COUNT };

struct getopt_tables {
    struct option names[FLAG_COUNT + OPTION_COUNT + 1];
    char letters[2 * FLAG_COUNT + 3];
};

/* `subcommand` is NULL until it has been read. */
static void fill_tables(struct getopt_tables *tables, const struct subcommand *subcommand)
{
    *tables = (struct getopt_tables){.letters = "-:"};
    char *letter = tables->letters + strlen(tables->letters);
    struct option *name = tables->names;
    for (int i = 0; i < FLAG_COUNT; i++) {
        const struct flag_spec *flag = &flag_specs[i];
        if (subcommand_hides_flag(subcommand, (enum flag)i))
            continue;
        *name++ = (struct option){flag->name, flag->placeholder != NULL, NULL, GOT_FLAG + i};
        if (flag->letter)
            *letter++ = flag->letter;
        if (flag->letter && flag->placeholder)
            *letter++ = ':';
    }
    for (int i = 0; i < OPTION_COUNT; i++)
        *name++ = (struct option){option_specs[i].name.data,
                                  option_is_switch((enum option_name)i) ? optional_argument
                                                                        : required_argument,
                                  NULL, GOT_OPTION + i};
}

static bool complain_of_option(const struct subcommand *subcommand, const char *dashes,
                               const char *typed)
{
    struct nearest nearest = {.typed = {typed, strcspn(typed, "=")}};
    uint32_t flags = COMMON_FLAGS | (subcommand ? subcommand->flags : 0);
    for (int i = 0; i < FLAG_COUNT; i++)
        if (flags & FLAG_BIT(i))
            nearest_offer(&nearest, flag_specs[i].name);
    for (int i = 0; subcommand && i < OPTION_COUNT; i++)
        if (subcommand_options(subcommand) & OPTION_BIT(i))
            nearest_offer(&nearest, option_specs[i].name.data);

    const char *name = subcommand ? subcommand->name : "delayq";
    if (nearest.word && nearest.typed.size > 1)
        complain(EXIT_USAGE, "%s has no option %s%s. Did you mean --%s?", name, dashes, typed,
                 nearest.word);
    else
        complain(EXIT_USAGE,
                 "%s has no option %s%s. --help lists them; an argument that starts with - goes "
                 "after --",
                 name, dashes, typed);
    return false;
}

void complain_of_subcommand(const char *name)
{
    struct nearest nearest = {.typed = text_of(name)};
    for (const struct subcommand *subcommand = subcommands; subcommand->name; subcommand++)
        nearest_offer(&nearest, subcommand->name);
    enum verb verb = verb_find(nearest.typed);
    if (verb == VERB_DUMP || verb == VERB_RESTORE)
        nearest.word = verb == VERB_DUMP ? "export" : "import";
    if (verb >= VERB_UNSUB && verb <= VERB_RELEASE)
        complain(EXIT_USAGE, "there is no command '%s': sub and work take jobs and answer them",
                 name);
    else if (verb == VERB_AUTH)
        complain(EXIT_USAGE, "give a token with DELAYQ_TOKEN or --token-file");
    else if (nearest.word)
        complain(EXIT_USAGE, "there is no command '%s'. Did you mean %s?", name, nearest.word);
    else
        complain(EXIT_USAGE, "there is no command '%s'. `delayq help` lists them", name);
}

static bool set_option(struct invocation *invocation, enum option_name option, const char *value)
{
    invocation->options[option] = value;
    if (option != OPTION_HEADER)
        return true;
    for (size_t i = 0; i < HEADERS_MAX; i++) {
        if (!invocation->headers[i]) {
            invocation->headers[i] = value;
            return true;
        }
    }
    complain(EXIT_USAGE, "a job has at most %d headers", HEADERS_MAX);
    return false;
}

/* "attempts=5" is taken for --attempts 5 in the places where the protocol has its options. */
static enum option_name option_in(const struct invocation *invocation,
                                  const struct subcommand *subcommand, const char *word)
{
    size_t place = subcommand->words_max == 0 ? 0 : strstr(subcommand->arguments, " ID") ? 2 : 1;
    struct text name = {word, strcspn(word, "=")};
    return invocation->word_count == place && word[name.size] &&
                   invocation->words_before_dashes == SIZE_MAX
               ? option_named(name, subcommand_options(subcommand))
               : OPTION_COUNT;
}

static bool take_word(struct invocation *invocation, const struct subcommand **subcommand,
                      char *word)
{
    if (!*subcommand) {
        *subcommand = subcommand_find(word);
        if (!*subcommand)
            complain_of_subcommand(word);
        return *subcommand != NULL;
    }
    enum option_name option = option_in(invocation, *subcommand, word);
    if (option != OPTION_COUNT)
        return set_option(invocation, option, strchr(word, '=') + 1);
    invocation->words[invocation->word_count++] = word;
    return true;
}

static bool take_option(struct invocation *invocation, int got)
{
    for (int i = 0; i < FLAG_COUNT; i++)
        if (got == GOT_FLAG + i || got == flag_specs[i].letter)
            invocation->flags[i] = flag_specs[i].placeholder ? optarg : "";
    return got < GOT_OPTION ||
           set_option(invocation, (enum option_name)(got - GOT_OPTION), optarg ? optarg : "yes");
}

static bool take_all(int count, char **arguments, struct invocation *invocation,
                     const struct subcommand **subcommand)
{
    struct getopt_tables tables;
    optind = 0;
    for (;;) {
        fill_tables(&tables, *subcommand);
        const char *typed = arguments[optind ? optind : 1];
        int got = getopt_long(count, arguments, tables.letters, tables.names, NULL);
        if (got == -1) {
            invocation->words_before_dashes = typed ? invocation->word_count : SIZE_MAX;
            break;
        }
        if (strncmp(typed, "--token", strlen("--token")) == 0 && typed[strlen("--token")] != '-') {
            complain(EXIT_USAGE, "other users can read a command line, so give a token with "
                                 "DELAYQ_TOKEN or --token-file");
            return false;
        }
        if (got == '?')
            return complain_of_option(*subcommand, typed[1] == '-' ? "--" : "-",
                                      typed + 1 + (typed[1] == '-'));
        if (got == ':') {
            complain(EXIT_USAGE, "%s needs a value", typed);
            return false;
        }
        if (got == GOT_WORD ? !take_word(invocation, subcommand, optarg)
                            : !take_option(invocation, got))
            return false;
    }
    while (optind < count)
        if (!take_word(invocation, subcommand, arguments[optind++]))
            return false;
    return true;
}

static bool check_flag(struct invocation *invocation, const struct subcommand *subcommand,
                       enum flag flag)
{
    const struct flag_spec *spec = &flag_specs[flag];
    const char *given = invocation->flags[flag];
    int64_t *number = &invocation->numbers[flag];
    *number = spec->fallback;
    if (!given)
        return true;
    if (subcommand_hides_flag(subcommand, flag)) {
        complain(EXIT_USAGE, "put --%s after the word %s", spec->name, subcommand->name);
        return false;
    }
    if (!((COMMON_FLAGS | subcommand->flags) & FLAG_BIT(flag)))
        return complain_of_option(subcommand, "--", spec->name);
    if (spec->kind == FLAG_IS_DURATION)
        return read_duration(spec->name, given, spec->min, spec->max, number);
    return spec->kind == FLAG_IS_TEXT ||
           read_number(spec->name, given, spec->min, spec->max, number);
}

static bool check_against(struct invocation *invocation, const struct subcommand *subcommand)
{
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++)
        if (!check_flag(invocation, subcommand, flag))
            return false;
    for (int i = 0; i < OPTION_COUNT; i++)
        if (invocation->options[i] && !(subcommand_options(subcommand) & OPTION_BIT(i)))
            return complain_of_option(subcommand, "--", option_specs[i].name.data);

    if (invocation->word_count < subcommand->words_min)
        complain(EXIT_USAGE, "an argument is missing. Usage: delayq %s %s", subcommand->name,
                 subcommand->arguments);
    else if (invocation->word_count > subcommand->words_max)
        complain(EXIT_USAGE, "'%s' is one argument too many. Usage: delayq %s [OPTIONS] %s",
                 invocation->words[subcommand->words_max], subcommand->name, subcommand->arguments);
    else
        return true;
    return false;
}

bool arguments_read(int count, char **arguments, struct invocation *invocation,
                    const struct subcommand **subcommand)
{
    *invocation = (struct invocation){.words = allocate(((size_t)count + 1) * sizeof(char *)),
                                      .words_before_dashes = SIZE_MAX};
    *subcommand = NULL;
    if (!take_all(count, arguments, invocation, subcommand))
        return false;
    if (!*subcommand || invocation->flags[FLAG_HELP] || invocation->flags[FLAG_VERSION])
        return true;
    invocation->verb = (*subcommand)->verb;
    invocation->server = chosen_server(invocation->flags[FLAG_SERVER]);
    invocation->format = invocation->flags[FLAG_JSON] ? FORMAT_JSON
                         : isatty(STDOUT_FILENO)      ? FORMAT_HUMAN
                                                      : FORMAT_PLAIN;
    return check_against(invocation, *subcommand);
}
