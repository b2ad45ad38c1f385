#include "daemon/journal/soundness.h"

#include "protocol/commands.h"
#include "protocol/headers.h"
#include "protocol/names.h"
#include "protocol/serial.h"

#include <sys/param.h>

/* Far beyond any real time, and small enough that no sum of a few overflows. */
#define TIME_US_MAX (INT64_C(1) << 59)

static bool is_time(int64_t us)
{
    return us >= -TIME_US_MAX && us <= TIME_US_MAX;
}

static bool is_status(const struct job_status *status)
{
    return is_time(status->time.us) && is_time(status->progress.due) &&
           is_time(status->progress.since);
}

static bool is_keyword(const struct option_spec *spec, int64_t number)
{
    int64_t count = 0;
    while (spec->keywords[count])
        count++;
    return number >= 0 && number < count;
}

static bool are_headers(struct text headers)
{
    struct error err;
    struct text rest = headers;
    for (struct header header; header_take(&rest, &header);) {
        size_t size = (size_t)(header.value.data - header.name.data) + header.value.size;
        if (!header_check((struct text){header.name.data, size}, &err))
            return false;
    }
    return !headers.size || headers_check(headers, &err);
}

static bool is_field(const struct field *field, const void *value)
{
    const struct option_spec *spec =
        field->option == OPTION_NONE ? NULL : &option_specs[field->option];
    const int64_t *number = value;
    const struct rate *rate = value;
    const struct instant *instant = value;
    const struct text *text = value;
    switch (field->type) {
    case FIELD_NUMBER:
        if (spec && spec->kind == KIND_KEYWORD)
            return is_keyword(spec, *number);
        return spec ? !*number || (*number >= MIN(spec->min, 0) && *number <= spec->max)
                    : is_time(*number);
    case FIELD_RATE:
        return rate->count >= 0 && rate->count <= RATE_COUNT_MAX && rate->per_us >= 0 &&
               rate->per_us <= DURATION_US_MAX;
    case FIELD_INSTANT:
        return is_time(instant->us) && (uint32_t)instant->clock <= WALL_CLOCK;
    case FIELD_TEXT:
        if (spec && spec->kind == KIND_DURATIONS)
            return !text->size ||
                   option_parse(field->option, *text, &(union value){0}, &(struct error){0});
        return !spec || !spec->max || text->size <= (size_t)spec->max;
    default:
        return true;
    }
}

static bool are_fields(const struct field *field, const void *values, struct route route)
{
    for (; field->tag; field++)
        if (!is_field(field, field_in(field, values)))
            return false;
    return !route.url.size || route.destination.size;
}

static bool are_options(const struct job_options *options)
{
    return are_fields(job_fields, options, ROUTE_OF(options)) && text_is_printable(options->type) &&
           options->group.size <= JOB_ID_BYTES_MAX && are_headers(options->headers);
}

static bool are_times(const int64_t us[CLOCK_COUNT])
{
    return is_time(us[STEADY_CLOCK]) && is_time(us[WALL_CLOCK]);
}

static bool is_plan(const struct sweep_plan *plan)
{
    return (plan->kind == SWEEP_PURGE || plan->kind == SWEEP_REVIVE) && are_times(plan->at) &&
           plan->group.size <= JOB_ID_BYTES_MAX;
}

static bool is_checkpoint(const struct checkpoint *checkpoint)
{
    return is_time(checkpoint->bias) && is_time(checkpoint->offset) &&
           are_times(checkpoint->reached) && checkpoint->sequence <= SEQUENCE_MASK;
}

bool record_is_sound(const struct record *record)
{
    struct error err;
    switch (record->type) {
    case RECORD_JOB:
        return is_status(&record->status) && queue_name_check(record->queue, &err) &&
               job_id_check(record->job.id, &err) &&
               (!record->job.options || are_options(record->job.options));
    case RECORD_STATUS:
        return is_status(&record->status) && record->last_error.change <= LAST_ERROR_CLEAR;
    case RECORD_QUEUE:
        return queue_name_check(record->queue, &err) &&
               are_fields(setting_fields, record->of_queue.settings,
                          ROUTE_OF(record->of_queue.settings)) &&
               (!record->of_queue.sweep || is_plan(record->of_queue.sweep));
    case RECORD_NOTICE:
        return !record->queue.size || queue_name_check(record->queue, &err);
    case RECORD_SOURCE:
        return queue_name_check(record->queue, &err) &&
               record->source.name.size <= SOURCE_BYTES_MAX && is_time(record->source.at);
    case RECORD_CHECKPOINT:
        return is_checkpoint(record->checkpoint);
    case RECORD_LEASE:
        return is_time(record->lease->left_us) && is_time(record->lease->lease_us) &&
               is_time(record->lease->backoff_us) && record->lease->on_lapse <= LAPSE_COUNTS;
    default:
        return true;
    }
}
