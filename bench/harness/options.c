#include "bench/harness/options.h"

#include "client/load/load.h"
#include "protocol/limits.h"

enum { RUNS_MAX = 99, JOBS_MAX = 1000000000, SECONDS_MAX = 600 };

static bool within(const char *flag, double value, double least, double most)
{
    if (value >= least && value <= most)
        return true;
    g_printerr("bench: --%s must be from %.10g to %.10g\n", flag, least, most);
    return false;
}

static bool in_range(const struct bench_options *options)
{
    return within("runs", options->runs, 1, RUNS_MAX) &&
           within("seconds", options->seconds, 0.01, SECONDS_MAX) &&
           within("jobs", (double)options->jobs, 1, JOBS_MAX) &&
           within("large", (double)options->large, 1000, JOBS_MAX) &&
           within("payload", options->payload_bytes, 0, PAYLOAD_BYTES_DEFAULT) &&
           within("id-bytes", options->id_bytes, LOAD_STAMP_BYTES, JOB_ID_BYTES_MAX) &&
           within("poll-us", options->poll_us, 0, US_PER_S) &&
           within("times-ram", options->times_ram, 1, 1e6) &&
           within("wait", options->wait_s, 0, SECONDS_MAX);
}

static void find_paths(struct bench_options *options)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    options->home = g_path_get_dirname(program);
    if (!options->daemon)
        options->daemon = g_canonicalize_filename("../delayqd", options->home);
    g_autofree char *scratch = options->scratch;
    options->scratch = g_canonicalize_filename(scratch ? scratch : options->home, NULL);
}

bool bench_options_parse(struct bench_options *options, char **arguments, const char *epilogue)
{
    *options = (struct bench_options){.runs = 3,
                                      .seconds = 0.5,
                                      .times_ram = 2.5,
                                      .jobs = 1000000,
                                      .large = 10000000,
                                      .payload_bytes = 100,
                                      .id_bytes = 36};
    g_autofree char *only = NULL, *peers = NULL;
    const GOptionEntry entries[] = {
        {"only", 0, 0, G_OPTION_ARG_STRING, &only, "Run these groups (all)", "put,cancel"},
        {"rows", 0, 0, G_OPTION_ARG_STRING, &options->rows,
         "Of them, only the trials with this in a row's name", "TEXT"},
        {"peers", 0, 0, G_OPTION_ARG_STRING, &peers, "Compare with these, or with none (all)",
         "redis-sync,floor"},
        {"runs", 0, 0, G_OPTION_ARG_INT, &options->runs, "Paired runs of each row (3)", "N"},
        {"seconds", 0, 0, G_OPTION_ARG_DOUBLE, &options->seconds,
         "The longest that one rate is timed (0.5)", "S"},
        {"jobs", 0, 0, G_OPTION_ARG_INT64, &options->jobs,
         "Jobs pending, and the most that one run handles (1000000)", "N"},
        {"large", 0, 0, G_OPTION_ARG_INT64, &options->large,
         "Jobs in a large queue; huge has ten times as many (10000000)", "N"},
        {"times-ram", 0, 0, G_OPTION_ARG_DOUBLE, &options->times_ram,
         "The journal of overflow, in times the machine's RAM (2.5)", "N"},
        {"payload", 0, 0, G_OPTION_ARG_INT, &options->payload_bytes, "Bytes in a payload (100)",
         "N"},
        {"id-bytes", 0, 0, G_OPTION_ARG_INT, &options->id_bytes, "Bytes in an id (36)", "N"},
        {"poll-us", 0, 0, G_OPTION_ARG_INT, &options->poll_us,
         "Poll Redis this often, not just when the next job is due", "N"},
        {"daemon", 0, 0, G_OPTION_ARG_FILENAME, &options->daemon, "The delayqd to measure", "PATH"},
        {"daemon-arg", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->daemon_arguments,
         "One more argument for it; may be repeated", "ARG"},
        {"wait", 0, 0, G_OPTION_ARG_DOUBLE, &options->wait_s,
         "Before each run of delayqd, print its pid and wait for a profiler", "S"},
        {"scratch", 0, 0, G_OPTION_ARG_FILENAME, &options->scratch,
         "Keep the servers' data in this folder (this program's)", "DIR"},
        {"plots", 0, 0, G_OPTION_ARG_FILENAME, &options->plots,
         "Draw lateness.svg and cost.svg in this folder", "DIR"},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("- compare delayqd with its peers");
    g_option_context_add_main_entries(context, entries, NULL);
    g_option_context_set_description(context, epilogue);
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) rest = g_strdupv(arguments);
    if (!g_option_context_parse_strv(context, &rest, &error) || rest[1]) {
        g_printerr("bench: %s; see --help\n", error ? error->message : "it takes only options");
        return false;
    }
    options->only = only ? g_strsplit(only, ",", 0) : NULL;
    options->peers = peers ? g_strsplit(peers, ",", 0) : NULL;
    find_paths(options);
    return in_range(options);
}

void bench_options_deinit(struct bench_options *options)
{
    g_strfreev(options->only);
    g_strfreev(options->peers);
    g_strfreev(options->daemon_arguments);
    g_free(options->rows);
    g_free(options->daemon);
    g_free(options->scratch);
    g_free(options->plots);
    g_free(options->home);
}
