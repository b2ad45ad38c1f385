#pragma once

/* Checks that a body is JSON (RFC 8259) while it comes in, so that a large one holds up nobody and
 * a bad one is refused early. Why no library does this: see "HTTP" in docs/architecture.md. */

#include "protocol/json_scan.h"
#include "protocol/reply.h"

enum { JSON_DEPTH_MAX = 128, JSON_NUMBER_BYTES_MAX = 1024, BATCH_ITEMS_MAX = 10000 };

/* Zero it to start. */
struct json_check {
    size_t item_count; /* if the whole is an array */

    /* The rest is private. */
    size_t at, depth;
    enum json_expected {
        EXPECT_VALUE,
        EXPECT_FIRST_ITEM,
        EXPECT_NAME,
        EXPECT_FIRST_NAME,
        EXPECT_COLON,
        EXPECT_SEPARATOR,
    } expected;
    bool is_in_string;
    char closers[JSON_DEPTH_MAX];
};

/* `body` is all that has come so far; only what is new is looked at. It may start with a byte order
 * mark. A whole body that is only white space passes. */
bool json_check_more(struct json_check *check, struct text body, bool is_whole, struct error *err);

#define BYTE_ORDER_MARK TEXT("\xef\xbb\xbf")
