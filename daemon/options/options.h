#pragma once

#include "daemon/log/log.h"
#include "daemon/net/tls.h"
#include "daemon/webhook/settings.h"

enum cluster_role { CLUSTER_ROLE_FULL, CLUSTER_ROLE_ROUTER };

struct options {
    char *config;
    struct string_list listen, http;
    struct string_list http_hosts;
    char *token_file;
    const char *token; /* points into the environment; never show it */
    struct tls_files tls;
    char *data;
    int64_t max_payload;
    int64_t max_connections;
    int64_t max_memory, max_disk; /* 0 when not given */
    int64_t history_us, history_size;
    int64_t stop_grace_us;
    enum log_level log_level;
    enum log_format log_format;
    struct webhook_settings webhooks;
    char *postgres; /* may hold a password: never show it */
    int64_t shards;
    char *cluster_listen, *cluster_advertise;
    int64_t cluster_lease_us;
    enum cluster_role cluster_role;

    /* What to do in place of serving; at most one is set. They point into argv. */
    const char *make_token; /* its rights and prefix */
    const char *backup, *salvage;
    bool check_data;

    bool test_clock; /* the caller then puts a temporary folder in `data` */
    bool listen_is_default;
    char **argv, **environment; /* borrowed, for a reload */
};

enum options_result {
    OPTIONS_RUN,
    OPTIONS_OFFLINE, /* --backup, --check-data or --salvage */
    OPTIONS_HEALTH_CHECK,
    OPTIONS_DONE,    /* --help, --version, --check-config or --make-token has been answered */
    OPTIONS_INVALID, /* the cause has been printed */
};

/* A flag beats a DELAYQD_* variable, which beats the config file. Whatever the result, release
 * `options` with options_deinit. */
enum options_result options_load(struct options *options, char **argv, char **environment);
void options_deinit(struct options *options);

/* From the same flags and variables, and the file as it is now. Deinit `options` either way. */
bool options_load_again(struct options *options, const struct options *before, struct error *err);

/* List the options that differ, and that only a restart can change. */
void options_name_fixed_changes(struct buffer *names, const struct options *before,
                                const struct options *after);
