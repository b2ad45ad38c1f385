#pragma once

#include <stdbool.h>

enum log_level { LOG_LEVEL_ERROR, LOG_LEVEL_WARNING, LOG_LEVEL_INFO, LOG_LEVEL_DEBUG };
enum log_format { LOG_FORMAT_TEXT, LOG_FORMAT_JSON };

enum {
    LOG_MESSAGE_BYTES_MAX = 2048, /* a longer message is cut, and ends with "..." */
    LOG_LINES_PER_S_MAX = 100,    /* of each level; there is no limit while debugging */
};

/* By level, and then NULL. */
extern const char *const log_level_names[];

/* Before any other thread logs. */
void log_set_format(enum log_format format);
void log_set_level(enum log_level level);
bool log_is_on(enum log_level level);

/* One line on stderr, from any thread. Control characters in it are escaped. Keeps errno. */
void log_write(enum log_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));
