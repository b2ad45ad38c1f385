#include "client/cli/usage/complete.h"

#include "client/cli/usage/subcommands.h"
#include "client/connection/connection.h"
#include "protocol/names.h"

enum { OFFERED, WANTS_FILE, WANTS_COMMAND };
enum { LOOKUP_TIMEOUT_MS = 500 };

/* What the words before the cursor say. */
struct line {
    const struct subcommand *subcommand;
    const char *flags[FLAG_COUNT], *queue;
    size_t word_count;
    enum flag open_flag; /* the one whose value comes next, or the count */
    enum option_name open_option;
    bool after_dashes;
};

static void offer(const char *typed, const char *dashes, const char *candidate)
{
    char word[JOB_ID_BYTES_MAX + 1];
    snprintf(word, sizeof word, "%s%s", dashes, candidate);
    if (text_starts_with(text_of(word), text_of(typed)) && text_is_printable(text_of(word)))
        puts(word);
}

static void read_option(struct line *line, const char *word)
{
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++) {
        const struct flag_spec *spec = &flag_specs[flag];
        if (spec->placeholder && (word[1] == '-' ? strcmp(word + 2, spec->name) == 0
                                                 : word[1] == spec->letter && !word[2]))
            line->open_flag = flag;
    }
    enum option_name option =
        word[1] == '-' && line->subcommand
            ? option_named(text_of(word + 2), subcommand_options(line->subcommand))
            : OPTION_COUNT;
    if (option != OPTION_COUNT && !option_is_switch(option))
        line->open_option = option;
    if (text_starts_with(text_of(word), TEXT("--server=")))
        line->flags[FLAG_SERVER] = word + strlen("--server=");
    line->after_dashes = strcmp(word, "--") == 0;
}

static void read_word(struct line *line, const char *word)
{
    if (line->open_flag != FLAG_COUNT || line->open_option != OPTION_COUNT) {
        if (line->open_flag != FLAG_COUNT)
            line->flags[line->open_flag] = word;
        line->open_flag = FLAG_COUNT;
        line->open_option = OPTION_COUNT;
    } else if (!line->after_dashes && word[0] == '-' && word[1]) {
        read_option(line, word);
    } else if (!line->subcommand) {
        line->subcommand = subcommand_find(word);
    } else if (line->word_count++ == 0) {
        line->queue = word;
    }
}

/* The names of queues or, given a queue, the ids of its jobs. A failure offers nothing. */
static void offer_from_server(const struct line *line, const char *queue, const char *typed)
{
    struct delayq_options options = {.timeout_ms = LOOKUP_TIMEOUT_MS};
    struct buffer token = {0};
    struct delayq *client =
        connection_options(connection_flags_of(line->flags), &options, &token, &(struct error){0})
            ? delayq_create(&options, NULL)
            : NULL;
    buffer_deinit(&token);
    char prefix[sizeof "prefix=" + JOB_ID_BYTES_MAX];
    snprintf(prefix, sizeof prefix, "prefix=%s", typed);
    const char *filters[] = {"limit=1000", *typed ? prefix : NULL, NULL};
    struct delayq_command command = {
        .verb = queue ? "LIST" : "QUEUES", .queue = queue, .options = filters};
    struct delayq_reply reply;
    if (client && delayq_call(client, &command, &reply) == DELAYQ_OK && reply.json) {
        json_t *page = json_loads(reply.json, JSON_ALLOW_NUL, NULL), *item;
        size_t index;
        json_array_foreach (json_object_get(page, queue ? "jobs" : "queues"), index, item)
            offer(typed, "", json_text(json_object_get(item, queue ? "id" : "name")).data);
        json_decref(page);
    }
    delayq_destroy(client);
}

static void offer_options(const struct subcommand *subcommand, const char *typed)
{
    for (int i = 0; subcommand && i < OPTION_COUNT; i++)
        if (subcommand_options(subcommand) & OPTION_BIT(i))
            offer(typed, "--", option_specs[i].name.data);
    for (int i = 0; i < FLAG_COUNT; i++)
        if ((COMMON_FLAGS | (subcommand ? subcommand->flags : 0)) & FLAG_BIT(i))
            offer(typed, "--", flag_specs[i].name);
}

/* The usage line says what belongs in each place. */
static int offer_argument(const struct line *line, const char *typed)
{
    const char *place = line->subcommand ? line->subcommand->arguments : "[COMMAND]";
    for (size_t i = 0; i < line->word_count && !text_starts_with(text_of(place), TEXT("[QUEUE..."));
         i++) {
        place += strcspn(place, " ");
        place += *place == ' ';
    }
    struct text kind = text_of(place + (*place == '['));
    if (text_starts_with(kind, TEXT("QUEUE")) || text_starts_with(kind, TEXT("PREFIX")))
        offer_from_server(line, NULL, typed);
    else if (text_starts_with(kind, TEXT("ID")))
        offer_from_server(line, line->queue, typed);
    else if (text_starts_with(kind, TEXT("FILE")))
        return WANTS_FILE;
    else if (line->after_dashes &&
             strstr(line->subcommand ? line->subcommand->arguments : "", "--"))
        return line->word_count == 1 ? WANTS_COMMAND : WANTS_FILE;
    else if (text_starts_with(kind, TEXT("--")))
        offer(typed, "", "--");
    else if (text_starts_with(kind, TEXT("COMMAND]")))
        for (const struct subcommand *each = subcommands; each->name; each++)
            offer(typed, "", each->name);
    return OFFERED;
}

int complete(int count, char **words)
{
    struct line line = {.open_flag = FLAG_COUNT, .open_option = OPTION_COUNT};
    for (int i = 0; i < count - 1; i++)
        read_word(&line, words[i]);
    const char *typed = count ? words[count - 1] : "";

    if (line.open_flag != FLAG_COUNT)
        return strstr("FILE PATH", flag_specs[line.open_flag].placeholder) ? WANTS_FILE : OFFERED;
    if (line.open_option != OPTION_COUNT) {
        const char *const *keywords = option_specs[line.open_option].keywords;
        for (; keywords && *keywords; keywords++)
            offer(typed, "", *keywords);
        return OFFERED;
    }
    if (typed[0] != '-' || line.after_dashes)
        return offer_argument(&line, typed);
    offer_options(line.subcommand, typed);
    return OFFERED;
}
