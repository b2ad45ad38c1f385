#pragma once

/* The table that a subcommand makes of pages of JSON objects. */

#include "client/cli/context/invocation.h"
#include "client/cli/output/table.h"

struct column {
    const char *heading, *member;
    char alignment;
    bool is_hidden;
    bool is_only_if_used; /* people get it if the first page has a value for it */
};

struct listing {
    struct table table;
    struct column *columns; /* up to the first with no heading */
    char alignment[TABLE_COLUMNS_MAX + 1];
    int64_t count;
};

void listing_init(struct listing *listing, enum format format, struct column *columns);
/* As a pager's `take`, with a listing for its context. */
enum exit_code listing_print(void *context, json_t *items);

/* Page through the subcommand's verb. A program gets all that there is. A person gets a page, and
 * is told of the rest. */
enum exit_code list_pages(struct invocation *invocation, const char *member,
                          struct column *columns);
