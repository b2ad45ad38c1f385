#pragma once

/* The operations of the JSON API: a method and a path for each command. A command that has no row
 * of its own gets its name as the end of a path, by GET if it only shows something, else by POST.
 */

#include "protocol/commands.h"

#define API_PREFIX "/v1/"

/* What a path names, before its last word. */
enum resource { RESOURCE_DAEMON, RESOURCE_QUEUE, RESOURCE_JOB };

/* The members that are not just an option of the protocol. */
enum member {
    MEMBER_WHEN,
    MEMBER_DELAY_MS,
    MEMBER_DUE_MS,
    MEMBER_PAYLOAD,
    MEMBER_PAYLOAD_BASE64,
    MEMBER_HEADERS,
    MEMBER_RECEIPTS,
    MEMBER_ALL,
    MEMBER_TOPIC,
    MEMBER_COUNT
};
extern const struct text member_names[MEMBER_COUNT];

#define MEMBER_BIT(member) (1U << MEMBER_##member)
#define TIME_MEMBERS (MEMBER_BIT(WHEN) | MEMBER_BIT(DELAY_MS) | MEMBER_BIT(DUE_MS))
#define PAYLOAD_MEMBERS (MEMBER_BIT(PAYLOAD) | MEMBER_BIT(PAYLOAD_BASE64))

enum { OPERATION_WORD_BYTES_MAX = 16, OPERATION_NAME_BYTES_MAX = 32 };

struct operation {
    enum verb verb;
    enum method method;
    enum resource resource;
    char word[OPERATION_WORD_BYTES_MAX]; /* ends the path; may be empty */
    char name[OPERATION_NAME_BYTES_MAX]; /* for generated clients */
    const char *schema;                  /* of a result that is a document */
    const char *summary;                 /* in place of the command's */
    uint32_t members;                    /* a bit for each; the command's row adds to them */

    /* These follow from the command's row. */
    uint64_t options;
    bool needs_time, takes_batch;
};

/* All of them, up to the first with no name. */
const struct operation *operations(void);

/* Otherwise its members are the query's parameters. */
static inline bool operation_has_body(const struct operation *operation)
{
    return operation->method != METHOD_GET && operation->method != METHOD_DELETE;
}

/* As in /v1/queues/{queue}/jobs. */
void operation_add_path(struct buffer *out, const struct operation *operation);

static inline const char *method_name(enum method method)
{
    return option_specs[OPTION_METHOD].keywords[method];
}

/* Whether its values are "no" and "yes", which JSON calls false and true. */
bool option_is_flag(enum option_name option);
