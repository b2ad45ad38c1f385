#pragma once

#include <glib.h>
#include <stdbool.h>

/* A list of strings that ends with NULL. */
#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

struct bench_options {
    char **only, **peers; /* NULL: all */
    char *rows;           /* NULL: all */
    int runs;
    double seconds, times_ram;
    gint64 jobs, large;
    int payload_bytes, id_bytes;
    int poll_us;
    char *daemon;
    char **daemon_arguments;
    double wait_s;
    char *scratch;
    char *plots; /* NULL: none */
    char *home;  /* the folder of this program */
};

/* Prints the cause when it fails. Call bench_options_deinit whatever the outcome. */
bool bench_options_parse(struct bench_options *options, char **arguments, const char *epilogue);
void bench_options_deinit(struct bench_options *options);
