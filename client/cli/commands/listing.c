#include "client/cli/commands/listing.h"

#include "client/cli/commands/commands.h"
#include "client/cli/output/human.h"
#include "client/cli/output/record.h"

static void add_cell(struct table *table, const json_t *item, const char *member)
{
    int64_t at_us;
    bool is_time = strcmp(member, "due") == 0 || strcmp(member, "retry_at") == 0;
    if (is_time && table->format == FORMAT_HUMAN && json_instant(item, member, &at_us)) {
        table_add_string(table, human_distance(at_us).string);
    } else if (strcmp(member, "payload") == 0) {
        struct buffer payload = {0};
        add_payload_of(&payload, item);
        table_add(table, STYLE_NONE, contents_of(&payload));
        buffer_deinit(&payload);
    } else {
        table_add_member(table, item, member);
    }
}

static bool any_has(const json_t *items, const char *member)
{
    for (size_t i = 0; i < json_array_size(items); i++)
        if (json_object_get(json_array_get(items, i), member))
            return true;
    return false;
}

static void start_table(struct listing *listing, const json_t *items)
{
    const char *headings[TABLE_COLUMNS_MAX] = {0};
    size_t count = 0;
    for (struct column *column = listing->columns; column->heading; column++) {
        column->is_hidden |= column->is_only_if_used && (listing->table.format != FORMAT_HUMAN ||
                                                         !any_has(items, column->member));
        if (!column->is_hidden) {
            listing->alignment[count] = column->alignment;
            headings[count++] = column->heading;
        }
    }
    table_add_headings(&listing->table, headings);
}

enum exit_code listing_print(void *context, json_t *items)
{
    struct listing *listing = context;
    size_t index;
    json_t *item;
    json_array_foreach (items, index, item) {
        if (listing->count++ == 0)
            start_table(listing, items);
        if (listing->table.format == FORMAT_JSON) {
            print_json(json_incref(item));
            continue;
        }
        for (const struct column *column = listing->columns; column->heading; column++)
            if (!column->is_hidden)
                add_cell(&listing->table, item, column->member);
    }
    table_print(&listing->table);
    return ferror(stdout) ? EXIT_FAILED : EXIT_DONE;
}

void listing_init(struct listing *listing, enum format format, struct column *columns)
{
    *listing = (struct listing){.columns = columns, .alignment = "l"};
    listing->table = (struct table){.format = format, .alignment = listing->alignment};
}

enum exit_code list_pages(struct invocation *invocation, const char *member, struct column *columns)
{
    bool human = invocation->format == FORMAT_HUMAN;
    struct listing listing;
    listing_init(&listing, invocation->format, columns);
    struct pager pager = {
        .verb = command_specs[invocation->verb].name.data,
        .queue = invocation->words[0],
        .member = member,
        .options = invocation->options,
        .limit = human && !invocation->flags[FLAG_ALL] ? PAGE_SIZE_DEFAULT : INT64_MAX,
        .take = listing_print,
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
    struct column columns[] = {
        {"QUEUE", "queue", 'l', .is_hidden = !strchr(invocation->words[0], '*')},
        {"ID", "id", .alignment = 'l'},
        {"GROUP", "group", 'l', invocation->options[OPTION_GROUP], .is_only_if_used = true},
        {"STATE", "state", .alignment = 'l'},
        {"DUE", "due", .alignment = 'l'},
        {"ATTEMPTS", "attempts", .alignment = 'r'},
        {"RETRY", "retry_at", .alignment = 'l'},
        {"LAST ERROR", "last_error", .alignment = 'l'},
        {"PAYLOAD", "payload", 'l', .is_hidden = !is_switched_on(invocation, OPTION_PAYLOADS)},
        {0},
    };
    return list_pages(invocation, "jobs", columns);
}

enum exit_code run_queues(struct invocation *invocation)
{
    struct column columns[] = {
        {"QUEUE", "name", .alignment = 'l'},    {"WAITING", "waiting", .alignment = 'r'},
        {"READY", "ready", .alignment = 'r'},   {"LEASED", "leased", .alignment = 'r'},
        {"DEAD", "dead", .alignment = 'r'},     {"SUBSCRIBERS", "subscribers", .alignment = 'r'},
        {"PAUSED", "paused", .alignment = 'l'}, {0},
    };
    return list_pages(invocation, "queues", columns);
}
