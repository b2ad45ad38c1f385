#include "client/cli/commands/local_time.h"
#include "client/cli/usage/arguments.h"
#include "client/cli/usage/complete.h"
#include "client/cli/usage/help.h"
#include "client/cli/worker/worker.h"
#include "client/connection/connection.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { LONG_TIMEOUT_MS = 10 * 60 * 1000 };

static enum exit_code show_help(FILE *stream, const struct subcommand *subcommand)
{
    struct buffer out = {0};
    help_add(&out, subcommand);
    fputs(string_of(&out), stream);
    buffer_deinit(&out);
    return stream == stdout ? EXIT_DONE : EXIT_USAGE;
}

static enum exit_code run_help(const char *topic)
{
    if (!topic || subcommand_find(topic))
        return show_help(stdout, topic ? subcommand_find(topic) : NULL);
    complain_of_subcommand(topic);
    return EXIT_USAGE;
}

static enum exit_code run(struct invocation *invocation, const struct subcommand *subcommand)
{
    if (invocation->flags[FLAG_VERSION]) {
        puts("delayq " DELAYQ_VERSION);
        return EXIT_DONE;
    }
    if (invocation->flags[FLAG_HELP])
        return show_help(stdout, subcommand);
    if (!subcommand)
        return show_help(stderr, NULL);
    if (!subcommand->run)
        return run_help(invocation->words[0]);

    char times[OPTION_COUNT][WHEN_TEXT_MAX];
    if (!local_time_translate_options(invocation, times))
        return EXIT_USAGE;
    struct delayq_options *options = &invocation->connection;
    options->timeout_ms = subcommand->takes_long && !invocation->flags[FLAG_TIMEOUT]
                              ? LONG_TIMEOUT_MS
                              : (int)(invocation->numbers[FLAG_TIMEOUT] / US_PER_MS);
    struct buffer token = {0};
    enum exit_code code = EXIT_USAGE;
    struct error err;
    if (!connection_options(connection_flags_of(invocation->flags), options, &token, &err)) {
        complain(EXIT_USAGE, "%s", err.message);
    } else {
        struct delayq_reply why;
        invocation->client = delayq_create(options, &why);
        code = invocation->client ? subcommand->run(invocation) : report(&why);
        delayq_destroy(invocation->client);
    }
    buffer_deinit(&token);
    return code;
}

/* Otherwise the socket could become stdout, and what is printed would be taken for commands. */
static void fill_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) != fd)
            exit(EXIT_FAILED);
}

int main(int count, char **arguments)
{
    fill_standard_streams();
    json_set_alloc_funcs(allocate, free);
    if (count > 1 && strcmp(arguments[1], "__complete") == 0)
        return complete(count - 2, arguments + 2);

    struct invocation invocation;
    const struct subcommand *subcommand;
    enum exit_code code = arguments_read(count, arguments, &invocation, &subcommand)
                              ? run(&invocation, subcommand)
                              : EXIT_USAGE;
    free(invocation.words);
    if (fflush(stdout) != 0 || ferror(stdout))
        code = complain(EXIT_FAILED, "cannot write the output: %s", strerror(errno));
    return (int)code;
}
