#include "daemon/http/exposition.h"

#include "protocol/json.h"

static void add_heading(struct buffer *out, const char *prefix, enum stat_name name)
{
    const struct stat_spec *spec = &stat_specs[name];
    buffer_printf(out, "# HELP %s%s %s\n# TYPE %s%s %s\n", prefix, spec->metric, spec->help, prefix,
                  spec->metric, stat_is_counter(name) ? "counter" : "gauge");
}

static void add_labels(struct buffer *out, struct text queue, const char *label)
{
    if (!queue.size && !label)
        return;
    buffer_add(out, TEXT("{"));
    if (queue.size) {
        /* A name has no control characters, so JSON's escapes are this format's too. */
        buffer_add(out, TEXT("queue=\""));
        json_add_piece(out, queue);
        buffer_add(out, label ? TEXT("\",") : TEXT("\""));
    }
    buffer_add(out, text_of(label ? label : ""));
    buffer_add(out, TEXT("}"));
}

void exposition_add(struct exposition *exposition, const struct stats *stats, struct text queue)
{
    const char *prefix = queue.size ? "delayq_queue_" : "delayq_";
    enum stat_name first = 0;
    for (enum stat_name name = 0; name < STAT_COUNT; name++) {
        const struct stat_spec *spec = &stat_specs[name];
        first = spec->help ? name : first;
        if (!stats_have(stats, name) || stats->values[name] == STAT_NULL)
            continue;
        struct buffer *out = &exposition->families[first];
        if (!buffer_size(out))
            add_heading(out, prefix, first);
        buffer_add(out, text_of(prefix));
        buffer_add(out, text_of(spec->metric));
        add_labels(out, queue, spec->label);
        buffer_add(out, TEXT(" "));
        if (spec->divisor > 1)
            buffer_printf(out, "%.15g", (double)stats->values[name] / spec->divisor);
        else
            buffer_add_number(out, stats->values[name]);
        buffer_add(out, TEXT("\n"));
    }
}

void exposition_write(struct exposition *exposition, struct buffer *out)
{
    for (enum stat_name name = 0; name < STAT_COUNT; name++)
        buffer_move(out, &exposition->families[name]);
}

void exposition_deinit(struct exposition *exposition)
{
    for (enum stat_name name = 0; name < STAT_COUNT; name++)
        buffer_deinit(&exposition->families[name]);
}
