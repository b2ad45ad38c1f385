#pragma once

#include "client/cli/output/output.h"
#include "client/connection/connection.h"
#include "client/delayq.h"
#include "protocol/commands.h"

/* The command's own options. Those of the protocol are in its table. */
enum flag {
    FLAG_SERVER,
    FLAG_TOKEN_FILE,
    FLAG_CA_FILE,
    FLAG_TIMEOUT,
    FLAG_JSON,
    FLAG_HELP,
    FLAG_VERSION,
    FLAG_FILE,
    FLAG_PAYLOAD,
    FLAG_ALL,
    FLAG_FOLLOW,
    FLAG_YES,
    FLAG_PEEK,
    FLAG_TIMES,
    FLAG_PARALLEL,
    FLAG_SNOOZE,
    FLAG_JOB_TIMEOUT,
    FLAG_GIVE_UP_STATUS,
    FLAG_OUTPUT,
    FLAG_DRY_RUN,
    FLAG_INTERVAL,
    FLAG_JOBS,
    FLAG_SIZE,
    FLAG_COUNT
};

/* What the user asked for, and the client that will ask the server. */
struct invocation {
    enum verb verb; /* the subcommand's; VERB_COUNT if it has none */
    char **words;   /* those after the subcommand that are not options, then NULL */
    size_t word_count;
    size_t words_before_dashes;        /* SIZE_MAX if there is no "--" */
    const char *flags[FLAG_COUNT];     /* NULL if not given; "" if it takes no value */
    int64_t numbers[FLAG_COUNT];       /* of those that take one, or their defaults; times in us */
    const char *options[OPTION_COUNT]; /* NULL if not given */
    const char *headers[HEADERS_MAX + 1]; /* each --header, then NULL */
    enum format format;
    const char *server;
    struct delayq_options connection;
    struct delayq *client;
};

/* Whether an option that takes yes or no was given as yes. */
static inline bool is_switched_on(const struct invocation *invocation, enum option_name option)
{
    return invocation->options[option] &&
           text_equal_nocase(text_of(invocation->options[option]), TEXT("yes"));
}

/* Whether an ERR is about what was asked, and not about the server's state or the user's rights. */
bool is_users_mistake(const struct delayq_reply *err);

/* Say what went wrong, if anything, and return the exit code for it. */
enum exit_code report(const struct delayq_reply *reply);

/* The same for a command that the library would not queue. */
enum exit_code report_unsent(const struct invocation *invocation, enum delayq_status status);

/* The subcommand's verb, on the queue and id of `command`, with the options that were given.
 * Any reply but OK and EXISTS is reported. */
enum exit_code call_verb(struct invocation *invocation, struct delayq_command command,
                         struct delayq_reply *reply);

/* The same, where the words are the queue and the id, if there are any. */
enum exit_code call_on_words(struct invocation *invocation, struct delayq_reply *reply);
json_t *call_for_json(struct invocation *invocation, enum exit_code *code);

/* The reply's JSON object. Otherwise NULL, having reported why and set `code`. */
json_t *reply_json(const struct delayq_reply *reply, enum exit_code *code);

enum { PAGE_ITEMS = 1000 };

/* One page of LIST, HISTORY or QUEUES after another: `take` gets the array that is named `member`.
 * It stops after `limit` items, or a failure. */
struct pager {
    const char *verb, *queue, *member;
    const char *const *options; /* one entry, perhaps NULL, for each of the protocol */
    int64_t limit;
    int64_t first_page_items; /* if not PAGE_ITEMS */
    enum exit_code (*take)(void *context, json_t *items);
    void *context;
    bool more; /* set if the limit left some out */
};
enum exit_code page_through(struct delayq *client, struct pager *pager);

/* A whole number within bounds, or else a complaint that names the option. */
bool read_number(const char *name, const char *text, int64_t min, int64_t max, int64_t *number);
bool read_duration(const char *name, const char *text, int64_t min, int64_t max, int64_t *us);

static inline struct connection_flags connection_flags_of(const char *const flags[FLAG_COUNT])
{
    return (struct connection_flags){flags[FLAG_SERVER], flags[FLAG_TOKEN_FILE],
                                     flags[FLAG_CA_FILE]};
}
