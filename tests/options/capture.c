#include "tests/options/capture.h"

#include "tests/support/require.h"
#include "tests/support/scratch.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static const char *path;
static int saved[STDERR_FILENO + 1];

void capture_start(void)
{
    path = scratch_file("output", TEXT(""));
    int file = open(path, O_WRONLY | O_APPEND);
    require(file >= 0, "cannot open %s", path);
    fflush(NULL);
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        saved[fd] = dup(fd);
        dup2(file, fd);
    }
    close(file);
}

const char *capture_finish(void)
{
    static char *written;
    fflush(NULL);
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        dup2(saved[fd], fd);
        close(saved[fd]);
    }
    g_free(written);
    written = file_contents(path, NULL);
    return written;
}
