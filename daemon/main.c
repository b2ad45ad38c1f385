#include "daemon/io/server.h"
#include "daemon/offline/offline.h"

#include <signal.h>
#include <sodium.h>
#include <stdlib.h>
#include <unistd.h>

enum { EXIT_USAGE = 2 };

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
        status = server_run(&options) ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    if (result == OPTIONS_OFFLINE)
        status = offline_run(&options);
    options_deinit(&options);
    return status;
}
