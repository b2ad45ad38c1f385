#pragma once

/* What the clients in other languages take from the tables in protocol/. Each printer writes one
 * source file to stdout. */

#include "protocol/commands.h"
#include "protocol/stats.h"

#include <stdio.h>

#define GENERATED_NOTICE "Code generated from protocol/ by `make docs`. DO NOT EDIT."

/* An option's value, as a program gives it. */
enum value_type {
    TYPE_NUMBER,
    TYPE_DURATION,
    TYPE_DURATIONS,
    TYPE_TIME,
    TYPE_FLAG,
    TYPE_KEYWORD,
    TYPE_HEADERS,
    TYPE_TEXT,
    TYPE_COUNT
};

enum letter_case { SNAKE_CASE, CAMEL_CASE, PASCAL_CASE };

enum value_type type_of(enum option_name option);

/* The options that a program gives to a command. A client sets the rest by itself. */
uint64_t options_of(enum verb verb);
uint64_t options_of_all(void);

#define EACH_OPTION(option, bits)                                                                  \
    for (enum option_name option = 0; (option) < OPTION_COUNT; (option)++)                         \
        if (OPTION_BIT(option) & (bits))

/* The option's name, in the plural where one value holds several. */
const char *name_of(enum option_name option);

void print_name(const char *name, enum letter_case letter_case);
void print_keywords(enum option_name option, const char *between);
/* The verbs that change nothing, one a line, each by this format. */
void print_reading_verbs(const char *before, const char *after);
/* The option's help, in lines that start with `margin`. */
void print_help(enum option_name option, const char *margin, bool is_html);

void print_python(void);
void print_typescript(void);
void print_go(void);
void print_java(void);
