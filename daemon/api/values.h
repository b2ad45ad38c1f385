#pragma once

/* Reads the value of one member. An error need not name the member: its caller does. */

#include "daemon/api/json_reader.h"
#include "protocol/commands.h"

struct api_value {
    enum value_type {
        VALUE_STRING,
        VALUE_NUMBER,
        VALUE_BOOLEAN,
        VALUE_NULL,
        VALUE_OBJECT,
        VALUE_ARRAY,
        VALUE_PARAMETER, /* of a query, where all types look alike */
    } type;
    struct text text; /* writable; as it was sent, until it is decoded */
    bool had_plus;    /* which a query has for a space */
};

struct api_value value_of_json(struct json_span span);

/* Once, before any of the calls below: a string loses its quotes, and it or a parameter its
 * escapes. */
bool value_decode(struct api_value *value, struct error *err);

bool value_read_option(enum option_name option, struct api_value value, union value *result,
                       struct error *err);
bool value_read_flag(struct api_value value, bool *flag, struct error *err);
bool value_read_when(struct api_value value, struct when *when, struct error *err);
bool value_read_milliseconds(struct api_value value, bool is_unix_time, struct when *when,
                             struct error *err);
bool value_read_base64(struct api_value value, struct text *bytes, struct error *err);
/* From an object, into the form of protocol/headers.h. */
bool value_read_headers(struct api_value value, struct text *headers, struct error *err);
/* From an array, into words with a space between them. */
bool value_read_receipts(struct api_value value, struct text *words, struct error *err);
