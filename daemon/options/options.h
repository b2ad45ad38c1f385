#pragma once

#include "daemon/log/log.h"
#include "daemon/webhook/settings.h"

struct options {
    char *config;
    char *listen;
    char *data;
    int64_t max_payload;
    int64_t max_connections;
    int64_t max_memory, max_disk; /* 0 when not given */
    int64_t stop_grace_us;
    enum log_level log_level;
    struct webhook_settings webhooks;
};

enum options_result {
    OPTIONS_RUN,
    OPTIONS_DONE,    /* --help, --version or --check-config has been answered */
    OPTIONS_INVALID, /* the cause has been printed */
};

/* A flag beats a DELAYQD_* variable, which beats the config file. Whatever the result, release
 * `options` with options_deinit. */
enum options_result options_load(struct options *options, int argc, char **argv,
                                 char **environment);
void options_deinit(struct options *options);
