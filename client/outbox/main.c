/* delayq-outbox: see docs/outbox.md. */

#include "client/connection/connection.h"
#include "client/outbox/relay.h"
#include "client/outbox/tables.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

enum { EXIT_USAGE = 2 };

enum flag { POSTGRES, INSTALL, PRINT_SCHEMA, SERVER, TOKEN_FILE, CA_FILE, HELP, VERSION, FLAGS };

static const struct {
    const char *name, *value, *help;
} flag_specs[FLAGS] = {
    [POSTGRES] = {"postgres", "CONNINFO",
                  "The application's database. Or $DELAYQ_OUTBOX_POSTGRES."},
    [INSTALL] = {"install", NULL, "Make the schema delayq, unless it is there, and exit."},
    [PRINT_SCHEMA] = {"print-schema", NULL, "Print its SQL, for a migration tool, and exit."},
    [SERVER] = {"server", "ADDRESS",
                "As for delayq. Or $DELAYQ_SERVER; else " DELAYQ_DEFAULT_SERVER "."},
    [TOKEN_FILE] = {"token-file", "FILE", "Or $DELAYQ_TOKEN_FILE, or the token in $DELAYQ_TOKEN."},
    [CA_FILE] = {"ca-file", "FILE", "The certificates that tls:// trusts. Or $DELAYQ_CA_FILE."},
    [HELP] = {"help", NULL, "Show this."},
    [VERSION] = {"version", NULL, "Show the version."},
};

static volatile sig_atomic_t stops;

static void on_signal(int signal_number)
{
    stops = signal_number;
}

static void print_help(void)
{
    puts("Usage: delayq-outbox --postgres CONNINFO [OPTIONS]\n\n"
         "Relays to delayqd what committed transactions gave to delayq.put, delayq.cancel\n"
         "and delayq.move.\n\nOptions:");
    for (enum flag flag = 0; flag < FLAGS; flag++) {
        int width = printf("  --%s %s", flag_specs[flag].name, flag_specs[flag].value ?: "");
        printf("%*s%s\n", (int)sizeof "  --postgres CONNINFO " - width, "", flag_specs[flag].help);
    }
}

/* No error quotes a value, which may be a part of a connection string. */
static bool read_flags(int count, char **arguments, const char *flags[FLAGS], struct error *err)
{
    struct option options[FLAGS + 1] = {0};
    for (int flag = 0; flag < FLAGS; flag++)
        options[flag] =
            (struct option){flag_specs[flag].name, flag_specs[flag].value != NULL, NULL, flag};
    opterr = 0;
    for (int flag; (flag = getopt_long(count, arguments, "+h", options, NULL)) != -1;) {
        const char *word = arguments[optind - 1];
        if (flag == '?')
            return error_set(err, ERROR_SYNTAX,
                             "%.*s is no option, or its value is missing or not wanted; see --help",
                             *word == '-' ? (int)strcspn(word, "=") : 1, *word == '-' ? word : "-");
        flags[flag == 'h' ? HELP : flag] = optarg ?: "";
    }
    return optind == count ||
           error_set(err, ERROR_SYNTAX, "it takes only options; put a connection string in quotes");
}

static int fail(int status, const char *message)
{
    fprintf(stderr, "delayq-outbox: %s\n", message);
    return status;
}

static int install(const char *conninfo)
{
    struct error err;
    bool was_there = false;
    g_autoptr(PGconn) database = tables_connect(conninfo, &err);
    if (!database || !tables_install(database, &was_there, &err))
        return fail(EXIT_FAILURE, err.message);
    puts(was_there ? "The outbox is installed already." : "Installed the outbox in schema delayq.");
    return EXIT_SUCCESS;
}

static int relay(const char *conninfo, struct connection_flags flags)
{
    struct error err;
    struct delayq_options options = {0};
    struct delayq_reply why;
    struct buffer token = {0};
    bool has_options = connection_options(flags, &options, &token, &err);
    struct delayq *daemon = has_options ? delayq_create(&options, &why) : NULL;
    buffer_deinit(&token);
    if (!daemon)
        return fail(EXIT_USAGE, has_options ? why.message : err.message);
    /* A second signal ends it at once, which is as safe. */
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = (int)SA_RESETHAND};
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGINT, &action, NULL);
    bool has_run = relay_run(conninfo, daemon, &stops, &err);
    delayq_destroy(daemon);
    return has_run ? EXIT_SUCCESS : fail(EXIT_FAILURE, err.message);
}

int main(int count, char **arguments)
{
    struct error err;
    const char *flags[FLAGS] = {0};
    if (!read_flags(count, arguments, flags, &err))
        return fail(EXIT_USAGE, err.message);
    if (flags[HELP] || flags[VERSION] || flags[PRINT_SCHEMA]) {
        if (flags[HELP])
            print_help();
        else
            fputs(flags[VERSION] ? "delayq-outbox " DELAYQ_VERSION "\n" : tables_schema, stdout);
        return fflush(stdout) || ferror(stdout) ? fail(EXIT_FAILURE, "cannot write") : EXIT_SUCCESS;
    }
    const char *conninfo = flags[POSTGRES] ?: getenv("DELAYQ_OUTBOX_POSTGRES");
    if (!conninfo || !*conninfo)
        return fail(EXIT_USAGE, "name the database with --postgres; see --help");
    if (!conninfo_check(conninfo, &err))
        return fail(EXIT_USAGE, err.message);
    setenv("PGAPPNAME", "delayq-outbox", false);
    if (flags[INSTALL])
        return install(conninfo);
    return relay(conninfo,
                 (struct connection_flags){flags[SERVER], flags[TOKEN_FILE], flags[CA_FILE]});
}
