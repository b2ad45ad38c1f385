#include "daemon/offline/offline.h"

#include "daemon/machine/machine.h"
#include "daemon/offline/tools.h"
#include "protocol/names.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>

/* 2 is bad usage. */
enum { EXIT_WHOLE = 0, EXIT_DAMAGED = 1, EXIT_NOT_DONE = 3 };

static bool open_source(struct folder *folder, const struct options *options, struct error *err)
{
    if (options->postgres)
        return error_set(
            err, ERROR_UNAVAILABLE,
            "with postgres set, the jobs are in that database; use PostgreSQL's tools");
    folder->fd = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->fd < 0)
        return error_set(err, ERROR_DENIED, "%s", strerror(errno));
    struct segment_range range;
    return folder_find_range(folder, &range, err) &&
           (range.first || error_set(err, ERROR_UNAVAILABLE,
                                     "it holds no journal; name the data folder with --data"));
}

/* A folder with no lock file has never had a daemon. */
static bool keep_daemon_out(struct folder *folder, struct error *err)
{
    folder->lock_fd = openat(folder->fd, "lock", O_RDONLY | O_CLOEXEC);
    if (folder->lock_fd < 0 ? errno == ENOENT : flock(folder->lock_fd, LOCK_SH | LOCK_NB) == 0)
        return true;
    return error_set(err, ERROR_UNAVAILABLE, "%s",
                     errno == EWOULDBLOCK
                         ? "a delayqd runs on it; stop that one, or take a --backup, "
                           "which checks all that it copies"
                         : strerror(errno));
}

static bool perform(struct folder *source, const struct options *options, size_t *loss_count,
                    struct error *err)
{
    if (!open_source(source, options, err))
        return false;
    if (options->backup)
        return back_up_folder(source, options->backup, err);
    return keep_daemon_out(source, err) &&
           (options->salvage ? salvage_folder(source, options->salvage, loss_count, err)
                             : check_folder(source, err));
}

static void complain(const struct options *options, const struct error *err)
{
    const char *verb = options->backup    ? "cannot back up "
                       : options->salvage ? "cannot salvage "
                                          : "";
    g_autofree char *message = g_strdup_printf("%s%s: %s", verb, options->data, err->message);
    struct buffer line = {0};
    buffer_add_printable(&line, text_of(message));
    fflush(stdout);
    fprintf(stderr, "delayqd: %.*s\n", TEXT_ARGS(buffer_text(&line)));
    buffer_deinit(&line);
}

int offline_run(const struct options *options)
{
    machine_raise_file_limit();
    struct folder source = {
        .path = options->data, .fd = -1, .lock_fd = -1, .segment_bytes = SEGMENT_BYTES_MAX};
    struct error err;
    size_t loss_count = 0;
    bool is_done = perform(&source, options, &loss_count, &err);
    folder_close(&source);
    if (is_done)
        return loss_count ? EXIT_DAMAGED : EXIT_WHOLE;
    complain(options, &err);
    return err.code == ERROR_IO && !options->salvage ? EXIT_DAMAGED : EXIT_NOT_DONE;
}
