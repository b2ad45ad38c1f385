#pragma once

#include <check.h>
#include <glib.h>

/* As ck_assert_msg, which writes to a file each time that it passes: too slow for a busy loop. */
#define require(condition, ...) ((condition) ? (void)0 : (void)ck_abort_msg(__VA_ARGS__))

/* In a pattern, `*` stands for any text and `?` for any one character. */
#define require_match(string, pattern)                                                             \
    require(g_pattern_match_simple(pattern, string), "expected \"%.500s\", got \"%.2000s\"",       \
            pattern, string)

/* A list of strings that ends with NULL, for arguments and for variables. */
#define STRINGS(...) ((const char *const[]){__VA_ARGS__, NULL})
