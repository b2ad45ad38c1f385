#include "bench/harness/server.h"

#include "protocol/limits.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/statvfs.h>

enum { WAIT_S_MAX = 600, RETRY_US = 1000, REST_US_MAX = 50000, LOG_QUOTE_BYTES_MAX = 300 };

enum { SPARE_DISK_BYTES = 1000000000 };

atomic_bool bench_interrupted;

struct server *server_create(const struct contender *contender, const struct bench_options *options)
{
    struct server *server = g_new(struct server, 1);
    *server = (struct server){
        .contender = contender,
        .options = options,
        .target = {.host = "127.0.0.1",
                   .port = server->port,
                   .dialect = contender->dialect,
                   .interrupted = &bench_interrupted},
    };
    return server;
}

void server_destroy(struct server *server)
{
    server_kill(server);
    if (server->folder)
        remove_folder(server->folder);
    g_free(server->folder);
    g_free(server->log_path);
    g_free(server->target.state);
    g_free(server);
}

void server_kill(struct server *server)
{
    process_kill(server->pid);
    server->pid = 0;
}

bool server_rest(struct server *server, int64_t duration_us)
{
    int64_t end_us = load_steady_us() + duration_us;
    for (; duration_us > 0 && !bench_interrupted; duration_us = end_us - load_steady_us())
        g_usleep((gulong)MIN(duration_us, REST_US_MAX));
    return !bench_interrupted || load_fail(&server->target, "interrupted");
}

static bool make_folder(struct server *server)
{
    g_autofree char *path = g_build_filename(server->contender->scratch ?: server->options->scratch,
                                             "scratch-XXXXXX", NULL);
    if (!g_mkdtemp(path))
        return load_fail(&server->target, "cannot make %s: %s", path, g_strerror(errno));
    server->log_path = g_build_filename(path, "output", NULL);
    server->folder = g_steal_pointer(&path);
    return true;
}

static GPid launch(struct server *server, const char *const *arguments, const char *log_path)
{
    g_autoptr(GError) error = NULL;
    GPid pid = process_start(arguments, log_path, &error);
    if (error)
        load_fail(&server->target, "%s", error->message);
    return pid;
}

static bool fail_with_log(struct server *server, const char *program, const char *log_path)
{
    g_autofree char *log = NULL;
    size_t size = 0;
    g_file_get_contents(log_path, &log, &size, NULL);
    server->target.error[0] = '\0';
    return load_fail(&server->target, "%s failed, and its output ends: %s", program,
                     log ? log + size - MIN(size, LOG_QUOTE_BYTES_MAX) : "");
}

static bool count_is_right(struct server *server, uint64_t jobs)
{
    return jobs == server->jobs ||
           load_fail(&server->target, "it holds %" PRIu64 " jobs, but should hold %" PRIu64, jobs,
                     server->jobs);
}

static bool answers(struct server *server, uint64_t *jobs)
{
    const struct contender *contender = server->contender;
    g_autoptr(talk_t) talk = talk_open(&server->target);
    return talk && (!contender->count || contender->count(talk, jobs)) &&
           (!contender->prepare || contender->prepare(server, talk));
}

bool server_start(struct server *server)
{
    if (!server->folder && !make_folder(server))
        return false;
    if (!server->contender->command)
        return true;
    g_snprintf(server->port, sizeof server->port, "%d", free_port());
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    server->contender->command(server, words);
    if (server->contender->settings)
        g_strv_builder_addv(words, (const char **)server->contender->settings);
    g_auto(GStrv) arguments = g_strv_builder_end(words);

    int64_t began_us = load_steady_us();
    server->pid = launch(server, (const char *const *)arguments, server->log_path);
    if (!server->pid)
        return false;
    uint64_t jobs = server->jobs;
    while (!answers(server, &jobs)) {
        if (process_ended(server->pid, NULL))
            return fail_with_log(server, arguments[0], server->log_path);
        /* A server that is up and still loading is asked less often, so as not to slow it. */
        int64_t waited_us = load_steady_us() - began_us;
        if (waited_us > WAIT_S_MAX * US_PER_S ||
            !server_rest(server, MAX(RETRY_US, waited_us / 200)))
            return false;
    }
    server->start_took_us = load_steady_us() - began_us;
    return count_is_right(server, jobs);
}

bool server_has_room(struct server *server, uint64_t bytes)
{
    struct statvfs disk = {0};
    statvfs(server->folder, &disk);
    double free_bytes = (double)disk.f_bavail * (double)disk.f_frsize;
    double needed_bytes = (double)(bytes + SPARE_DISK_BYTES);
    return free_bytes >= needed_bytes ||
           load_fail(
               &server->target,
               "it needs %.1f GB of disk, and %s has %.1f GB free; change --scratch, or the size",
               needed_bytes / 1e9, server->options->scratch, free_bytes / 1e9);
}

bool server_restart(struct server *server, double *took_ms)
{
    server_kill(server);
    bool started = server_start(server);
    *took_ms = (double)server->start_took_us / US_PER_MS;
    return started;
}

bool server_check_count(struct server *server)
{
    if (!server->contender->count)
        return true;
    uint64_t jobs;
    g_autoptr(talk_t) talk = talk_open(&server->target);
    return talk && server->contender->count(talk, &jobs) && count_is_right(server, jobs);
}

char *server_run_beside(struct server *server, const char *const *arguments)
{
    g_autofree char *log_path = g_strconcat(server->log_path, "-beside", NULL);
    unlink(log_path);
    GPid pid = launch(server, arguments, log_path);
    if (!pid)
        return NULL;
    bool succeeded = false;
    int64_t deadline_us = load_steady_us() + WAIT_S_MAX * US_PER_S;
    while (!process_ended(pid, &succeeded) && load_steady_us() < deadline_us)
        if (!server_rest(server, REST_US_MAX))
            break;
    process_kill(pid);
    char *output = NULL;
    if (!succeeded || !g_file_get_contents(log_path, &output, NULL, NULL))
        fail_with_log(server, arguments[0], log_path);
    return output;
}

bool server_find_figure(struct server *server, const char *output, const char *label,
                        double *figure)
{
    const char *found = strstr(output, label);
    *figure = found ? g_ascii_strtod(found + strlen(label), NULL) : 0;
    return found || load_fail(&server->target, "there is no \"%s\" in: %s", label, output);
}

void server_make_certificate(struct server *server)
{
    g_autofree char *cert = g_build_filename(server->folder, CERTIFICATE_NAME, NULL);
    g_autofree char *key = g_build_filename(server->folder, KEY_NAME, NULL);
    g_autofree char *name = g_strconcat("subjectAltName=IP:", server->target.host, NULL);
    g_free(server_run_beside(server, LIST("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes",
                                          "-subj", "/CN=bench", "-addext", name, "-keyout", key,
                                          "-out", cert)));
}

void words_printf(GStrvBuilder *words, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *word = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_strv_builder_add(words, word);
}
