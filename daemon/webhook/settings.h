#pragma once

#include <stddef.h>
#include <stdint.h>

struct string_list {
    char **items;
    size_t count;
};

/* One [endpoint NAME] section of the config file. NULL and 0 mean "as for the daemon". */
struct endpoint_settings {
    char *name;
    char *url;
    struct string_list headers;         /* each "Name: value" */
    struct string_list allowed_headers; /* names of those that a job may add */
    struct string_list secrets;         /* each "whsec_..." */
    struct string_list queues;
    char *secret_file;
    char *ca_file;
    int64_t timeout_us;
    int64_t concurrency;
};

enum { WEBHOOK_THREADS_MAX = 64 };

struct webhook_settings {
    int64_t threads;
    int64_t concurrency;   /* transfers at once to one endpoint */
    int64_t transfers_max; /* and to all of them together */
    int64_t timeout_us;
    struct string_list allow; /* each a CIDR range or one address */
    char *secret_file;        /* NULL: one in the data folder, made at the first start */
    char *ca_file;            /* NULL: the system's */
    struct endpoint_settings *endpoints;
    size_t endpoint_count;
};
