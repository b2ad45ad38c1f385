#pragma once

#include "client/cli/output/table.h"

/* A JSON object of the server's, with a row for each member. It takes the object over. */
void print_record(enum format format, json_t *record);

/* A cell for the member with this name, whose ending gives its unit. */
void table_add_member(struct table *table, const json_t *object, const char *name);

/* A member that is an RFC 3339 time. False if there is none. */
bool json_instant(const json_t *object, const char *name, int64_t *unix_us);

/* The bytes of a job's payload, from either of its two members. */
void add_payload_of(struct buffer *out, const json_t *job);
