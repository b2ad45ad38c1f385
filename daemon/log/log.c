#include "daemon/log/log.h"

#include "protocol/json.h"
#include "protocol/names.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

const char *const log_level_names[] = {"error", "warning", "info", "debug", NULL};
static const int syslog_priorities[] = {3, 4, 6, 7};

/* Each level has its own, so that a flood of warnings cannot hide an error. */
struct allowance {
    time_t second;
    int used;
    int64_t dropped;
};

static _Atomic enum log_level threshold = LOG_LEVEL_INFO;
static enum log_format line_format;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct allowance allowances[LOG_LEVEL_DEBUG + 1];

void log_set_format(enum log_format format)
{
    line_format = format;
}

void log_set_level(enum log_level level)
{
    threshold = level;
}

bool log_is_on(enum log_level level)
{
    return level <= threshold;
}

/* The variable alone is not enough: a child with another stderr inherits it. */
static bool stderr_is_journal(void)
{
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;
    if (!stream || fstat(STDERR_FILENO, &status) != 0)
        return false;
    char identity[48];
    snprintf(identity, sizeof identity, "%ju:%ju", (uintmax_t)status.st_dev,
             (uintmax_t)status.st_ino);
    return strcmp(stream, identity) == 0;
}

static void add_entry(struct buffer *line, enum log_level level, const char *message, bool is_dated)
{
    struct timespec now;
    struct tm date;
    char stamp[48];
    clock_gettime(CLOCK_REALTIME, &now);
    size_t size = strftime(stamp, sizeof stamp, "%FT%T", gmtime_r(&now.tv_sec, &date));
    snprintf(stamp + size, sizeof stamp - size, ".%06ldZ", now.tv_nsec / 1000);
    if (line_format == LOG_FORMAT_JSON) {
        buffer_printf(line, "{\"time\":\"%s\",\"level\":\"%s\"", stamp, log_level_names[level]);
        json_add_text(line, "message", text_of(message));
        buffer_add(line, TEXT("}"));
        return;
    }
    if (is_dated)
        buffer_printf(line, "%s %s: ", stamp, log_level_names[level]);
    buffer_add_printable(line, text_of(message));
}

static void write_line(enum log_level level, const char *message)
{
    struct buffer line = {0};
    bool is_journal = stderr_is_journal();
    if (is_journal)
        buffer_printf(&line, "<%d>", syslog_priorities[level]);
    add_entry(&line, level, message, !is_journal);
    buffer_add(&line, TEXT("\n"));
    if (!line.failed) {
        struct text text = buffer_text(&line);
        while (write(STDERR_FILENO, text.data, text.size) < 0 && errno == EINTR)
            continue;
    }
    buffer_deinit(&line);
}

static void report_dropped(enum log_level level)
{
    if (allowances[level].dropped == 0)
        return;
    char message[128];
    snprintf(message, sizeof message, "dropped %jd %s lines, over the limit of %d a second",
             (intmax_t)allowances[level].dropped, log_level_names[level], LOG_LINES_PER_S_MAX);
    write_line(level, message);
    allowances[level].dropped = 0;
}

static bool admit(enum log_level level)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    for (enum log_level each = 0; each <= LOG_LEVEL_DEBUG; each++) {
        if (allowances[each].second != now.tv_sec) {
            report_dropped(each);
            allowances[each] = (struct allowance){.second = now.tv_sec};
        }
    }
    if (allowances[level].used == LOG_LINES_PER_S_MAX) {
        allowances[level].dropped++;
        return false;
    }
    allowances[level].used++;
    return true;
}

/* So that the count is not lost when nothing is logged between a flood and the exit. */
__attribute__((destructor)) static void report_all_dropped(void)
{
    pthread_mutex_lock(&lock);
    for (enum log_level level = 0; level <= LOG_LEVEL_DEBUG; level++)
        report_dropped(level);
    pthread_mutex_unlock(&lock);
}

void log_write(enum log_level level, const char *format, ...)
{
    if (level > threshold)
        return;
    int caller_errno = errno;
    char message[LOG_MESSAGE_BYTES_MAX + 1];
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (size > LOG_MESSAGE_BYTES_MAX)
        memcpy(message + sizeof message - sizeof "...", "...", sizeof "...");

    pthread_mutex_lock(&lock);
    if (size >= 0 && (threshold == LOG_LEVEL_DEBUG || admit(level)))
        write_line(level, message);
    pthread_mutex_unlock(&lock);
    errno = caller_errno;
}
