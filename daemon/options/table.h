#pragma once

/* Every option is declared once, as a row. Its flag, variable, config key, line of --help and
 * entries in the reference and the sample file all come from that row. */

#include "daemon/options/options.h"
#include "protocol/reply.h"

/* With the type of the field that it fills. */
enum value_kind {
    VALUE_STRING,   /* char * */
    VALUE_NUMBER,   /* int64_t */
    VALUE_SIZE,     /* int64_t, bytes */
    VALUE_DURATION, /* int64_t, microseconds */
    VALUE_CHOICE,   /* an enum, numbered as `choices` */
    VALUE_LIST,     /* struct string_list: repeatable, and split at commas */
    VALUE_LINES,    /* struct string_list: repeatable, and free text */
};

struct option_row {
    const char *name;
    const char *placeholder;
    enum value_kind kind;
    size_t offset;        /* of its field, in struct options or struct endpoint_settings */
    const char *standard; /* the default, as a user would write it; NULL for none */
    const char *example;  /* for a row with no default */
    int64_t min, max;
    const char *const *choices;          /* ends with NULL */
    bool (*has_form)(struct text value); /* for a string that its placeholder describes */
    const char *other_forms;
    bool reloads; /* SIGHUP makes a new value count */
    bool required;
    bool not_in_file;
    const char *help;
};

enum { OPTION_ROWS_MAX = 64, ROW_NAME_BYTES_MAX = 40 };

/* What a flag can ask for in place of serving. */
enum action {
    ACTION_CHECK,
    ACTION_HEALTH_CHECK,
    ACTION_MAKE_TOKEN,
    ACTION_BACKUP,
    ACTION_CHECK_DATA,
    ACTION_SALVAGE,
    ACTION_TEST_CLOCK, /* this one does serve */
    ACTION_HELP,
    ACTION_VERSION,
    ACTION_RUN,
};

/* Each ends with a row that has no name. An action's row has no field, and has a placeholder if it
 * takes a value. */
extern const struct option_row daemon_rows[], endpoint_rows[], action_rows[];

#define VARIABLE_PREFIX "DELAYQD_"
/* Not a row: as a flag, anyone could read it with ps. */
#define TOKEN_VARIABLE VARIABLE_PREFIX "TOKEN"

static inline bool option_is_repeatable(const struct option_row *row)
{
    return row->kind == VALUE_LIST || row->kind == VALUE_LINES;
}
