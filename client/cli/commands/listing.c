#include "client/cli/commands/commands.h"
#include "client/cli/output/human.h"
#include "client/cli/output/record.h"

struct listing {
    struct table table;
    const char *const *headings;
    void (*add_row)(struct table *table, const json_t *item);
    int64_t count;
};

static void add_job(struct table *table, const json_t *job)
{
    table_add_member(table, job, "id");
    table_add_member(table, job, "state");
    int64_t at_us;
    bool human = table->format == FORMAT_HUMAN;
    if (human && json_instant(job, "due", &at_us))
        table_add_string(table, human_distance(at_us).string);
    else
        table_add_member(table, job, "due");
    table_add_member(table, job, "attempts");
    if (human && json_instant(job, "retry_at", &at_us))
        table_add_string(table, human_distance(at_us).string);
    else
        table_add_member(table, job, "retry_at");
    table_add_member(table, job, "last_error");
}

static void add_queue(struct table *table, const json_t *queue)
{
    static const char *const members[] = {"name", "waiting",     "ready", "leased",
                                          "dead", "subscribers", "paused"};
    for (size_t i = 0; i < sizeof members / sizeof *members; i++)
        table_add_member(table, queue, members[i]);
}

static enum exit_code print_page(void *context, json_t *items)
{
    struct listing *listing = context;
    size_t index;
    json_t *item;
    json_array_foreach (items, index, item) {
        if (listing->count++ == 0)
            table_add_headings(&listing->table, listing->headings);
        if (listing->table.format == FORMAT_JSON)
            print_json(json_incref(item));
        else
            listing->add_row(&listing->table, item);
    }
    table_print(&listing->table);
    return ferror(stdout) ? EXIT_FAILED : EXIT_DONE;
}

/* A program gets all that there is. A person gets a page, and is told of the rest. */
static enum exit_code list(struct invocation *invocation, const char *member,
                           struct listing listing)
{
    bool human = invocation->format == FORMAT_HUMAN;
    listing.table.format = invocation->format;
    struct pager pager = {
        .verb = command_specs[invocation->verb].name.data,
        .queue = invocation->words[0],
        .member = member,
        .prefix = invocation->options[OPTION_PREFIX],
        .state = invocation->options[OPTION_STATE],
        .limit = human && !invocation->flags[FLAG_ALL] ? PAGE_SIZE_DEFAULT : INT64_MAX,
        .take = print_page,
        .context = &listing,
    };
    const char *limit = invocation->options[OPTION_LIMIT];
    if (limit && !read_number("limit", limit, 1, INT32_MAX, &pager.limit))
        return EXIT_USAGE;
    enum exit_code code = page_through(invocation->client, &pager);
    if (code == EXIT_DONE && human && listing.count == 0)
        printf("No %s\n", member);
    else if (code == EXIT_DONE && human && pager.more)
        printf("There are more: --all shows them.\n");
    return code;
}

enum exit_code run_list(struct invocation *invocation)
{
    static const char *const headings[] = {"ID", "STATE", "DUE", "ATTEMPTS", "RETRY", "LAST ERROR"};
    return list(
        invocation, "jobs",
        (struct listing){.table.alignment = "lllrll", .headings = headings, .add_row = add_job});
}

enum exit_code run_queues(struct invocation *invocation)
{
    static const char *const headings[] = {"QUEUE", "WAITING",     "READY", "LEASED",
                                           "DEAD",  "SUBSCRIBERS", "PAUSED"};
    return list(
        invocation, "queues",
        (struct listing){.table.alignment = "lrrrrrl", .headings = headings, .add_row = add_queue});
}
