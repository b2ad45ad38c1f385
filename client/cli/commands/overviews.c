#include "client/cli/commands/commands.h"
#include "client/cli/output/human.h"
#include "client/cli/output/record.h"

#include <ctype.h>
#include <time.h>

enum { BAR_WIDTH = 40 };

static struct phrase bucket_start(enum format format, int64_t unix_ms)
{
    struct phrase phrase = exact_instant(unix_ms * US_PER_MS);
    struct tm local;
    if (format == FORMAT_HUMAN && localtime_r(&(time_t){unix_ms / 1000}, &local))
        strftime(phrase.string, sizeof phrase.string, "%a %F %T", &local);
    return phrase;
}

static void print_timeline(enum format format, json_t *timeline)
{
    json_t *counts = json_object_get(timeline, "counts"), *count;
    size_t index;
    int64_t most = 1;
    json_array_foreach (counts, index, count)
        most = json_integer_value(count) > most ? json_integer_value(count) : most;

    char bar[BAR_WIDTH];
    memset(bar, '#', sizeof bar);
    struct table table = {.format = format, .alignment = format == FORMAT_HUMAN ? "lrl" : "lr"};
    table_add_headings(&table, (const char *[]){"FROM", "JOBS", ""});
    json_array_foreach (counts, index, count) {
        int64_t jobs = json_integer_value(count);
        int64_t from_ms =
            json_member(timeline, "from_ms") + (int64_t)index * json_member(timeline, "bucket_ms");
        table_add_string(&table, bucket_start(format, from_ms).string);
        table_add_count(&table, STYLE_NONE, jobs);
        if (format == FORMAT_HUMAN)
            table_add(&table, STYLE_GOOD,
                      (struct text){bar, (size_t)((jobs * BAR_WIDTH + most - 1) / most)});
    }
    table_print(&table);
}

/* An array of objects, with a column for each member of the first. */
static void print_objects(enum format format, json_t *objects)
{
    char alignment[TABLE_COLUMNS_MAX + 1] = "";
    const char *names[TABLE_COLUMNS_MAX], *headings[TABLE_COLUMNS_MAX], *name;
    struct phrase capitals[TABLE_COLUMNS_MAX] = {0};
    size_t columns = 0, index;
    json_t *value;
    json_object_foreach (json_array_get(objects, 0), name, value) {
        if (columns == TABLE_COLUMNS_MAX)
            break;
        for (size_t i = 0; name[i] && i < sizeof capitals->string - 1; i++)
            capitals[columns].string[i] = (char)toupper((unsigned char)name[i]);
        headings[columns] = capitals[columns].string;
        names[columns] = name;
        alignment[columns++] = json_is_integer(value) ? 'r' : 'l';
    }
    struct table table = {.format = format, .alignment = alignment};
    table_add_headings(&table, headings);
    json_array_foreach (objects, index, value)
        for (size_t i = 0; i < columns; i++)
            table_add_member(&table, value, names[i]);
    table_print(&table);
}

static void print_cluster(enum format format, json_t *cluster)
{
    json_t *nodes = json_object_get(cluster, "nodes");
    if (json_array_size(nodes)) {
        print_objects(format, nodes);
        putchar('\n');
        print_objects(format, json_object_get(cluster, "shards"));
        putchar('\n');
        print_record(format, json_pack("{sO?}", "database", json_object_get(cluster, "database")));
    } else if (format == FORMAT_HUMAN) {
        puts("This daemon runs alone");
    }
}

static enum exit_code show(struct invocation *invocation, void (*print)(enum format, json_t *))
{
    enum exit_code code;
    json_t *answer = call_for_json(invocation, &code);
    if (answer && invocation->format == FORMAT_JSON)
        print_json(json_incref(answer));
    else if (answer)
        print(invocation->format, answer);
    json_decref(answer);
    return code;
}

enum exit_code run_timeline(struct invocation *invocation)
{
    /* A queue that is named like an option is taken for one, unless that option follows. */
    if (!invocation->options[OPTION_SPAN])
        invocation->options[OPTION_SPAN] = "1h";
    if (!invocation->options[OPTION_BUCKETS])
        invocation->options[OPTION_BUCKETS] = "60";
    return show(invocation, print_timeline);
}

enum exit_code run_cluster(struct invocation *invocation)
{
    return show(invocation, print_cluster);
}
