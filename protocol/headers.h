#pragma once

/* A job's headers are one text: a line "Name: value" for each, with LF between them. */

#include "protocol/reply.h"

struct header {
    struct text name, value; /* the value has no blanks around it */
};

/* Off the front of `headers`; false when there is none. */
bool header_take(struct text *headers, struct header *header);

/* The first with this name, whatever the letter case. False if there is none. */
bool header_find(struct text headers, struct text name, struct header *header);

/* Whether a job or an endpoint may have a header of this name. */
bool header_name_check(struct text name, struct error *err);
/* Of one, for a job or for an endpoint. An error shows no value, which may be a secret. */
bool header_check(struct text line, struct error *err);
/* Of all of a job's, each of which has been checked. */
bool headers_check(struct text headers, struct error *err);
/* Whether it is traceparent or tracestate, which may go anywhere; and whether they all are. */
bool header_is_trace(struct text name);
bool headers_only_trace(struct text headers);
