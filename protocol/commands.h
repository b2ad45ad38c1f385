#pragma once

#include "protocol/reply.h"

/* The tables of commands and options. They drive the parser, HELP and the reference pages. */

enum { OPTION_NAME_BYTES_MAX = 17 };

enum option_kind {
    KIND_NUMBER,    /* from min to max */
    KIND_DURATION,  /* from min to max microseconds */
    KIND_DURATIONS, /* one or more such, with commas between; kept as text */
    KIND_INSTANT,
    KIND_WHEN, /* any form of <when> */
    KIND_RATE,
    KIND_KEYWORD, /* one of `keywords`, stored as its index */
    KIND_TEXT,    /* from min to max bytes */
};

struct option_spec {
    struct text name; /* also a C string */
    enum option_kind kind;
    int64_t min, max;
    const char *const *keywords;                /* ends with NULL */
    bool (*check)(struct text, struct error *); /* for text, in place of min and max */
    int64_t fallback;                           /* the default of a number or duration, if not 0 */
    const char *fallback_is;                    /* any other default, in words */
    const char *placeholder; /* stands for the value in help; keywords need none */
    const char *example;     /* a value that is right */
    const char *help;
};

/* What follows the verb. Options come last, but for SHAPE_JOB. */
enum command_shape {
    SHAPE_NOTHING,
    SHAPE_TOPIC,          /* [command] */
    SHAPE_TOKEN,          /* <token> */
    SHAPE_WHEN,           /* <when> */
    SHAPE_QUEUE,          /* <queue> */
    SHAPE_MAYBE_QUEUE,    /* [queue] */
    SHAPE_PATTERN,        /* <queue> or <prefix>* */
    SHAPE_QUEUE_ID,       /* <queue> <id> */
    SHAPE_QUEUE_MAYBE_ID, /* <queue> [id] */
    SHAPE_QUEUE_ID_WHEN,  /* <queue> <id> <when> */
    SHAPE_JOB,            /* <queue> [options] <when> [payload] */
    SHAPE_TAGS,           /* <tag> ... */
    SHAPE_TAG_WHEN,       /* <tag> [<when> or dead] */
};

enum right {
    RIGHT_PUT = 1,
    RIGHT_CONSUME = 2,
    RIGHT_READ = 4,
    RIGHT_ADMIN = 8,
    RIGHT_WEBHOOK = 16, /* to give a url= */
    RIGHTS_ALL = 31,
};
/* By the number of their bit, then NULL. */
extern const char *const right_names[];

/* What a command reaches, which decides whether a token with a prefix may send it. */
enum command_scope {
    SCOPE_DAEMON,     /* anything; a row that names no scope is closed to such a token */
    SCOPE_QUEUE,      /* only the queues that it names; all of them if it names none */
    SCOPE_LISTING,    /* the queues under its prefix= */
    SCOPE_CONNECTION, /* its own connection, the jobs that this holds, and those of its receipts */
};

/* Who runs it. */
enum command_route {
    ROUTE_QUEUE,   /* the engine that has its queue; every engine, if it names none or a prefix */
    ROUTE_TAGS,    /* the engines that gave out its tags or receipts */
    ROUTE_NODE,    /* the node that has the connection */
    ROUTE_SESSION, /* the connection itself */
};

/* What a success holds: see result.h. That also says how the results of several engines merge. */
enum result_kind {
    RESULT_NOTHING,
    RESULT_JOB_TIME,
    RESULT_LATE,
    RESULT_COUNT,
    RESULT_TAGS,
    RESULT_DOCUMENT,
    RESULT_STATS,
    RESULT_QUEUES,
    RESULT_JOBS,
    RESULT_EVENTS,
    RESULT_TIMELINE,
    RESULT_TRENDS,
    RESULT_HELP,
};

enum { COMMAND_REPLIES_MAX = 5, COMMAND_EXAMPLES_MAX = 5 };

struct command_spec {
    struct text name; /* also a C string */
    enum command_shape shape;
    enum command_scope scope;
    uint32_t right; /* that a token needs for it, or 0 */
    /* A row that says nothing is taken to write, so it is never run twice. */
    enum { ACCESS_WRITES, ACCESS_READS, ACCESS_WRITES_WITH_OPTIONS } access;
    enum command_route route;
    enum result_kind result;
    /* With group=, its queue may be a prefix; and this right, if not 0, will do too. */
    bool spans_queues;
    uint32_t right_for_group;
    uint64_t clears; /* the options that an empty value clears */
    /* The next command on its connection ends its wait. It shows only what is durable already. */
    bool is_long_poll;
    bool needs_connection; /* so it has no use over HTTP */
    uint64_t options;      /* an OPTION_BIT for each that it takes */
    const char *usage;
    const char *summary;
    const char *details; /* may be NULL */
    struct command_reply {
        const char *form, *meaning;
    } replies[COMMAND_REPLIES_MAX + 1];             /* up to the first with no form */
    const char *examples[COMMAND_EXAMPLES_MAX + 1]; /* up to the first NULL */
};

extern const struct command_spec command_specs[VERB_COUNT];
extern const struct option_spec option_specs[OPTION_COUNT];

static inline bool option_is_text(enum option_name option)
{
    return option_specs[option].kind == KIND_TEXT || option_specs[option].kind == KIND_DURATIONS;
}

/* Of a KIND_DURATIONS: the one at this place, or else the last. 0 if that is no duration. */
int64_t durations_at(struct text durations, size_t place);
size_t durations_count(struct text durations);
/* What max-backoff is, if it is not set, beside this backoff, which may be empty. */
int64_t default_max_backoff_us(struct text backoff);

/* Whether it may change what is stored. */
static inline bool request_writes(const struct request *request)
{
    return command_specs[request->verb].access == ACCESS_WRITES ||
           (command_specs[request->verb].access == ACCESS_WRITES_WITH_OPTIONS && request->given);
}

/* Whatever the letter case. VERB_COUNT if there is none. */
enum verb verb_find(struct text word);

/* Among the options whose bits are given. OPTION_COUNT if there is none. */
enum option_name option_named(struct text name, uint64_t among);

/* Refuse a word that verb_find does not know, naming the verb that was probably meant. */
bool refuse_verb(struct error *err, struct text word);

/* Check an option's value, already out of its quotes, against its row. Text is not copied. */
bool option_parse(enum option_name option, struct text text, union value *value, struct error *err);

/* For help and reference pages: "attempts=N" or "ack=manual|auto"; and the option's help with its
 * range and default, as sentences. */
void option_add_form(struct buffer *out, enum option_name option);
void option_add_help(struct buffer *out, enum option_name option);

/* The forms of <when>, up to the first with no name. */
extern const struct time_form {
    const char *name, *examples;
} time_forms[];
