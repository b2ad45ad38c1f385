#include "daemon/engine/repeat.h"

struct repeat {
    enum { REPEAT_BROKEN, REPEAT_EVERY, REPEAT_CRON } kind;
    union {
        struct {
            int64_t every_us;
            struct instant anchor;
        };
        struct {
            struct cron cron;
            const struct zone *zone;
        };
    };
};

struct repeat *repeat_create(struct engine *engine, const struct job_options *options)
{
    if (!options->every_us && !options->cron.size)
        return NULL;
    struct repeat *repeat = memory_zeroed(&engine->store.memory, sizeof *repeat);
    struct refusal refusal;
    if (options->every_us)
        *repeat = (struct repeat){
            .kind = REPEAT_EVERY, .every_us = options->every_us, .anchor = options->anchor};
    else if (cron_parse(options->cron, &repeat->cron, &refusal) &&
             (!options->zone.size ||
              zones_find(engine->zones, options->zone, &repeat->zone, &refusal)))
        repeat->kind = REPEAT_CRON;
    else
        engine->setup.log(LOG_LEVEL_ERROR, "a stored series cannot go on: %s", refusal.message);
    return repeat;
}

struct instant repeat_next(const struct engine *engine, const struct repeat *repeat,
                           struct instant due)
{
    if (repeat->kind == REPEAT_BROKEN)
        return (struct instant){NEVER, WALL_CLOCK};
    enum clock_kind clock = repeat->kind == REPEAT_CRON ? WALL_CLOCK : repeat->anchor.clock;
    /* The wall clock may have gone back since the firing was due. */
    int64_t after = due.clock == clock ? later(due.us, engine->now[clock]) : engine->now[clock];
    if (repeat->kind == REPEAT_CRON)
        return (struct instant){cron_next(&repeat->cron, repeat->zone, after), clock};
    if (after < repeat->anchor.us)
        return repeat->anchor;
    return (struct instant){
        after + repeat->every_us - (after - repeat->anchor.us) % repeat->every_us, clock};
}
