#include "daemon/io/health_check.h"
#include "daemon/io/server.h"
#include "daemon/offline/offline.h"

#include <ftw.h>
#include <glib.h>
#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { EXIT_USAGE = 2 };

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

static bool run_in_temporary_folder(struct options *options)
{
    g_autoptr(GError) error = NULL;
    g_free(options->data);
    options->data = g_dir_make_tmp("delayqd-test-XXXXXX", &error);
    if (!options->data) {
        log_write(LOG_LEVEL_ERROR, "%s", error->message);
        return false;
    }
    log_write(LOG_LEVEL_WARNING, "the clock moves only by ADVANCE, and no job outlasts this run");
    bool stopped_cleanly = server_run(options);
    nftw(options->data, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
    return stopped_cleanly;
}

int main(int argc, char **argv)
{
    (void)argc;
    /* A closed socket and a limit on file size come back as errors instead. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    if (sodium_init() < 0)
        return EXIT_FAILURE;

    struct options options;
    enum options_result result = options_load(&options, argv, environ);
    int status = result == OPTIONS_INVALID ? EXIT_USAGE : EXIT_SUCCESS;
    if (result == OPTIONS_RUN) {
        log_set_level(options.log_level);
        bool is_clean =
            options.test_clock ? run_in_temporary_folder(&options) : server_run(&options);
        status = is_clean ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    if (result == OPTIONS_HEALTH_CHECK)
        status = health_check_run(&options) ? EXIT_SUCCESS : EXIT_FAILURE;
    if (result == OPTIONS_OFFLINE)
        status = offline_run(&options);
    options_deinit(&options);
    return status;
}
