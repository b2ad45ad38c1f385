#include "bench/groups/groups.h"
#include "bench/servers/servers.h"

#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <sys/vfs.h>

enum { EXIT_USAGE = 2, EXIT_INTERRUPTED = 130 };

#define GROUP_ENTRY(name, summary) {#name, summary, group_##name},
static const struct group {
    const char *name, *summary;
    void (*run)(struct bench *bench);
} groups[] = {EACH_GROUP(GROUP_ENTRY) EACH_GROUP_ON_REQUEST(GROUP_ENTRY)};

#define GROUP_NAME(name, summary) #name,
static const char *const usual_groups[] = {EACH_GROUP(GROUP_NAME) NULL};

static const struct contender *const peers[] = {EVERY_PEER,     &floor_server, &wrk_client,
                                                &bullmq_worker, &bare_inserts, &graphile_worker};

static char *list_choices(void)
{
    GString *text = g_string_new("Groups:\n");
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++)
        g_string_append_printf(text, "  %-10s %s\n", groups[i].name, groups[i].summary);
    g_string_append(text, "\nPeers (a name without its ending stands for both modes):\n ");
    for (size_t i = 0; i < G_N_ELEMENTS(peers); i++)
        g_string_append_printf(text, " %s", peers[i]->name);
    return g_string_free(g_string_append(text, " none\n"), false);
}

static bool is_group(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++)
        if (g_str_equal(groups[i].name, name))
            return true;
    return false;
}

static bool is_peer(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(peers); i++)
        if (contender_answers_to(peers[i], name))
            return true;
    return g_str_equal(name, "none");
}

static bool all_known(char **names, bool (*is_known)(const char *name), const char *choices)
{
    for (; names && *names; names++) {
        if (!is_known(*names)) {
            g_printerr("bench: \"%s\" is not one of the choices.\n\n%s", *names, choices);
            return false;
        }
    }
    return true;
}

static void interrupt(G_GNUC_UNUSED int signal_number)
{
    bench_interrupted = true;
}

static void prepare_process(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        signal(signals[i], interrupt);

    /* A thousand subscribers need more files than the usual soft limit allows. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});

    /* The report says what the daemon's settings are, so none may come in unseen. */
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (g_str_has_prefix(*name, "DELAYQD_"))
            g_unsetenv(*name);
    /* Debian keeps nginx where an ordinary user's PATH does not look. */
    g_autofree char *path = g_strconcat(g_getenv("PATH") ?: "/usr/bin", ":/usr/sbin", NULL);
    g_setenv("PATH", path, true);
}

static void describe_run(struct bench *bench)
{
    const struct bench_options *options = &bench->options;
    struct utsname system;
    uname(&system);
    g_autofree char *processor =
        process_first_line(LIST("sed", "-n", "s/^model name.*: //p", "/proc/cpuinfo"));
    report_note(bench->report, "Machine: %u cores, %s %s, shared by the load and the server; %s %s",
                g_get_num_processors(), processor, system.machine, system.sysname, system.release);
    report_note(bench->report,
                "Work: `--runs %d --seconds %g --jobs %" G_GINT64_FORMAT
                " --large %" G_GINT64_FORMAT " --payload %d --id-bytes %d --poll-us %d`",
                options->runs, options->seconds, options->jobs, options->large,
                options->payload_bytes, options->id_bytes, options->poll_us);
    struct statfs disk;
    if (statfs(options->scratch, &disk) == 0 && disk.f_type == TMPFS_MAGIC)
        report_note(bench->report, "**The scratch folder is in RAM, so syncs cost nothing.**");
}

/* Its figures go to stderr at once, so that a run that is cut short is not wasted. */
static void run_group(struct bench *bench, const struct group *group)
{
    size_t first_row = report_row_count(bench->report);
    int64_t began_us = load_steady_us();
    group->run(bench);
    g_autofree char *tables = report_tables(bench->report, first_row);
    if (*tables)
        g_printerr("\n%sThe group %s took %.1f s.\n\n", tables, group->name,
                   (double)(load_steady_us() - began_us) / US_PER_S);
}

static bool draw(const struct bench *bench)
{
    g_autoptr(GError) error = NULL;
    if (!bench->options.plots || plots_write(bench->plots, bench->options.plots, &error))
        return true;
    g_printerr("bench: --plots: %s\n", error->message);
    return false;
}

static int run(struct bench *bench)
{
    const char *const *only = (const char *const *)bench->options.only ?: usual_groups;
    /* Better to learn now than at the end that the folder cannot be made. */
    if (!draw(bench))
        return EXIT_USAGE;
    prepare_process();
    describe_run(bench);
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++)
        if (g_strv_contains(only, groups[i].name))
            run_group(bench, &groups[i]);
    bool drawn = draw(bench);
    if (bench_interrupted)
        return EXIT_INTERRUPTED;
    if (!report_row_count(bench->report)) {
        g_printerr("bench: --only and --rows leave no row to run\n");
        return EXIT_USAGE;
    }
    g_autofree char *markdown = report_markdown(bench->report);
    bool written = fputs(markdown, stdout) >= 0 && fflush(stdout) == 0;
    return drawn && written && !report_has_failures(bench->report) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(G_GNUC_UNUSED int count, char **arguments)
{
    g_autofree char *choices = list_choices();
    struct bench bench = {
        .report = report_create(), .plots = plots_create(), .stock = stock_create()};
    int status = EXIT_USAGE;
    if (bench_options_parse(&bench.options, arguments, choices) &&
        all_known(bench.options.only, is_group, choices) &&
        all_known(bench.options.peers, is_peer, choices))
        status = run(&bench);
    g_hash_table_unref(bench.stock);
    plots_destroy(bench.plots);
    report_destroy(bench.report);
    bench_options_deinit(&bench.options);
    return status;
}
