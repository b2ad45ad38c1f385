#pragma once

/* JSON Schemas from the tables of options, fields and figures. Each call returns a new value. */

#include "protocol/commands.h"

#include <jansson.h>

/* With its description and an example. */
json_t *schema_of_option(enum option_name option);

/* Let it be null too. Returns the same schema. */
json_t *schema_allow_null(json_t *schema);

/* Add what the tables give to the properties of Job, Settings and Stats among these schemas. */
void schemas_complete(json_t *schemas);
