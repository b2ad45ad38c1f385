#pragma once

#include "protocol/text.h"

/* The API's description in OpenAPI 3.1, as JSON. It is made at the first call, and kept. */
struct text openapi_description(void);
