#pragma once

#include "client/cli/transfer/lines.h"

#include <jansson.h>

/* The records of an import: one a line, or JSON values laid out in any way, as in an array or in
 * the output of jq. The file's start decides. Set `lines.fd` and zero the rest. */
struct records {
    struct lines lines; /* its `number` is the line on which the last record started */
    enum { LAYOUT_UNKNOWN, LAYOUT_LINES, LAYOUT_VALUES } layout;
    uint64_t line_ends; /* passed so far, among values */
    int64_t open_arrays;
};

struct record {
    enum {
        RECORD_LINE,     /* `line`, which lasts until the next lines_fill */
        RECORD_VALUE,    /* `value`, which the caller releases */
        RECORD_TOO_LONG, /* a line that was skipped */
        RECORD_BROKEN,   /* see `error`; where the next value starts cannot be told */
        RECORD_STARVED,  /* call lines_fill */
        RECORD_NO_MORE,
    } kind;
    struct text line;
    json_t *value;
    json_error_t error;
};

enum { RECORD_JSON_FLAGS = JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES };

void records_next(struct records *records, struct record *record);
