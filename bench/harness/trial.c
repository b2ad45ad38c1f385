#include "bench/harness/trial.h"

#include <signal.h>

static void destroy_server(void *server)
{
    server_destroy(server);
}

GHashTable *stock_create(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, destroy_server);
}

bool contender_answers_to(const struct contender *contender, const char *name)
{
    size_t size = strlen(name);
    return g_ascii_strncasecmp(contender->name, name, size) == 0 &&
           (!contender->name[size] || contender->name[size] == '-');
}

void contender_describe(struct bench *bench, const struct contender *contender)
{
    g_autofree char *version = contender->version
                                   ? contender->version(&bench->options)
                                   : process_first_line(LIST(contender->program, "-v"));
    g_autofree char *settings =
        contender->settings ? g_strjoinv(" ", (char **)contender->settings) : NULL;
    if (settings)
        report_note(bench->report, "%s: %s; `%s`", contender->name, version, settings);
    else
        report_note(bench->report, "%s: %s", contender->subject ? "delayqd" : contender->name,
                    version);
}

static bool takes_part(struct bench *bench, const struct contender *contender)
{
    bool chosen = contender->subject || !bench->options.peers;
    for (char **name = bench->options.peers; name && *name; name++)
        chosen |= contender_answers_to(contender, *name);
    g_autofree char *path = contender->optional ? g_find_program_in_path(contender->program) : NULL;
    if (!chosen || !contender->optional || path)
        return chosen;
    report_note(bench->report, "%s is not on PATH, and was left out", contender->program);
    return false;
}

static bool is_wanted(const struct bench *bench, const struct trial *trial)
{
    for (const struct row *row = trial->rows; row->name; row++)
        if (!bench->options.rows || strstr(row->name, bench->options.rows))
            return true;
    return false;
}

static bool measure(const struct trial *trial, struct server *server, double *figures)
{
    sync_folder(server->folder);
    if (server->contender->subject && server->options->wait_s > 0) {
        g_printerr("delayqd has pid %d\n", server->pid);
        if (!server_rest(server, (int64_t)(server->options->wait_s * US_PER_S)))
            return false;
    }
    return trial->measure(server, trial->detail, figures) && server_check_count(server);
}

static void record(struct bench *bench, const struct trial *trial, const struct server *server,
                   const double *figures)
{
    const char *column = server->contender->name;
    g_autofree char *cause = g_strdup_printf("%s: %s", trial->rows->name, server->target.error);
    if (figures)
        g_printerr("%s: %s: %.0f %s\n", column, trial->rows->name, *figures, trial->rows->unit);
    else
        g_printerr("%s: %s\n", column, cause);
    for (const struct row *row = trial->rows; row->name; row++) {
        if (figures)
            report_figure(bench->report, trial->table, row, column, *figures++);
        else
            report_failure(bench->report, trial->table, row, column, cause);
    }
}

static struct server *enlist(struct bench *bench, const struct trial *trial,
                             const struct contender *contender, GHashTable *stock)
{
    struct server *server = server_create(contender, &bench->options);
    server->arguments = trial->arguments;
    server->will_restart = trial->start == START_TO_RESTART;
    g_hash_table_insert(stock, (void *)contender, server);
    return server;
}

/* No other server's run should pay for this one's background work or unwritten pages. */
static void freeze(const struct server *server)
{
    if (server->pid) {
        kill(-server->pid, SIGSTOP);
        sync_folder(server->folder);
    }
}

static void stock_up(struct bench *bench, const struct trial *trial, const GPtrArray *field,
                     GHashTable *stock)
{
    g_autoptr(GPtrArray) servers = g_ptr_array_new();
    for (guint i = 0; i < field->len; i++)
        if (!g_hash_table_contains(stock, field->pdata[i]))
            g_ptr_array_add(servers, enlist(bench, trial, field->pdata[i], stock));
    work_stock(servers);
    for (guint i = 0; i < servers->len; i++)
        freeze(servers->pdata[i]);
}

static bool run_once(struct bench *bench, const struct trial *trial,
                     const struct contender *contender, GHashTable *stock)
{
    size_t row_count = 0;
    while (trial->rows[row_count].name)
        row_count++;
    double *figures = g_new0(double, row_count);

    struct server *server = g_hash_table_lookup(stock, contender);
    bool good;
    if (server) {
        good = !server->target.error[0] && kill(-server->pid, SIGCONT) == 0;
    } else {
        server = enlist(bench, trial, contender, stock);
        good = server_start(server);
    }
    good = good && measure(trial, server, figures);
    if (!bench_interrupted)
        record(bench, trial, server, good ? figures : NULL);
    g_free(figures);

    if (good && trial->start != START_EMPTY)
        freeze(server);
    else
        g_hash_table_remove(stock, contender);
    return good;
}

/* A peer that no goal names is there for context, and one run gives that. */
static bool is_worth_repeating(const struct trial *trial, const struct contender *contender)
{
    for (const struct row *row = trial->rows; row->name; row++)
        for (const struct goal *goal = row->goals; goal < row->goals + GOALS_MAX; goal++)
            if (goal->versus && g_pattern_match_simple(goal->versus, contender->name))
                return true;
    return contender->subject || contender->is_floor;
}

void trial_run(struct bench *bench, const struct trial *trial)
{
    if (bench_interrupted || !is_wanted(bench, trial))
        return;
    g_autoptr(GPtrArray) field = g_ptr_array_new();
    for (const struct contender *const *each = trial->contenders; *each; each++) {
        if (takes_part(bench, *each)) {
            g_ptr_array_add(field, (void *)*each);
            contender_describe(bench, *each);
        }
    }
    g_autoptr(GHashTable) stock =
        trial->start == START_STOCKED ? g_hash_table_ref(bench->stock) : stock_create();
    if (trial->start != START_EMPTY)
        stock_up(bench, trial, field, stock);
    for (int run = 0; run < (trial->once ? 1 : bench->options.runs); run++)
        for (guint i = 0; i < field->len && !bench_interrupted; i++)
            if (field->pdata[i] && (!run_once(bench, trial, field->pdata[i], stock) ||
                                    !is_worth_repeating(trial, field->pdata[i])))
                field->pdata[i] = NULL;
}
