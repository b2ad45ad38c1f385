#include "client/cli/commands/commands.h"
#include "client/cli/commands/listing.h"
#include "client/cli/output/human.h"
#include "client/cli/output/record.h"

#include <sys/param.h>

enum { FOLLOW_PAUSE_MS = 200, FOLLOW_FIRST_EVENTS = 10, FOLLOW_PAGE_EVENTS = 100 };

/* Events come newest first, so the new ones end where the last printed one's time comes again.
 * Times are not compared by size, as the wall clock may step back. */
struct follower {
    json_t *events;    /* of this round, newest first */
    json_t *last_at;   /* NULL until one is printed */
    size_t last_count; /* printed with that time */
    size_t met_count;  /* of this round's, with that time */
};

static bool has_time(const json_t *event, const json_t *at)
{
    return json_equal(json_object_get(event, "at"), at);
}

static enum exit_code take_new(void *context, json_t *events)
{
    struct follower *follower = context;
    size_t index;
    json_t *event;
    json_array_foreach (events, index, event) {
        bool is_met = has_time(event, follower->last_at);
        if (follower->met_count && !is_met)
            return EXIT_MISSED;
        follower->met_count += is_met;
        json_array_append(follower->events, event);
    }
    return EXIT_DONE;
}

/* The first `printed_max` of the round's events, from the oldest on. */
static enum exit_code print_new(struct follower *follower, struct listing *listing,
                                size_t printed_max)
{
    size_t size = json_array_size(follower->events);
    size_t count = MIN(size - MIN(follower->met_count, follower->last_count), printed_max);
    json_t *oldest_first = json_array();
    while (count)
        json_array_append(oldest_first, json_array_get(follower->events, --count));
    enum exit_code code = listing_print(listing, oldest_first);
    json_decref(oldest_first);
    if (size) {
        json_decref(follower->last_at);
        follower->last_at = json_incref(json_object_get(json_array_get(follower->events, 0), "at"));
        for (follower->last_count = 0;
             has_time(json_array_get(follower->events, follower->last_count), follower->last_at);)
            follower->last_count++;
    }
    json_array_clear(follower->events);
    follower->met_count = 0;
    return fflush(stdout) == 0 ? code : EXIT_FAILED;
}

static enum exit_code follow(struct invocation *invocation, struct column *columns)
{
    const char *limit = invocation->options[OPTION_LIMIT];
    int64_t first_count = invocation->options[OPTION_FROM] ? INT32_MAX : FOLLOW_FIRST_EVENTS;
    if (limit && !read_number("limit", limit, 0, INT32_MAX, &first_count))
        return EXIT_USAGE;
    struct listing listing;
    listing_init(&listing, invocation->format, columns);
    struct follower follower = {.events = json_array()};
    struct pager pager = {.verb = "HISTORY",
                          .queue = invocation->words[0],
                          .member = "events",
                          .options = invocation->options,
                          /* A page more, to count those that share the newest one's time. */
                          .limit = first_count + PAGE_ITEMS,
                          .take = take_new,
                          .context = &follower};
    enum exit_code code = EXIT_DONE;
    for (size_t printed_max = (size_t)first_count; code == EXIT_DONE; printed_max = SIZE_MAX) {
        code = page_through(invocation->client, &pager);
        if (code == EXIT_DONE || code == EXIT_MISSED)
            code = print_new(&follower, &listing, printed_max);
        pager.limit = INT64_MAX;
        pager.first_page_items = FOLLOW_PAGE_EVENTS;
        if (code == EXIT_DONE)
            delayq_poll(invocation->client, FOLLOW_PAUSE_MS);
    }
    json_decref(follower.events);
    json_decref(follower.last_at);
    return code;
}

enum exit_code run_history(struct invocation *invocation)
{
    const char **id = &invocation->options[OPTION_ID];
    if (*id && invocation->words[1])
        return complain(EXIT_USAGE, "the id is given twice; give it once");
    *id = *id ? *id : invocation->words[1];
    struct column columns[] = {
        {"AT", "at", .alignment = 'l'},
        {"QUEUE", "queue", 'l', .is_hidden = !strchr(invocation->words[0], '*')},
        {"ID", "id", .alignment = 'l'},
        {"GROUP", "group", 'l', invocation->options[OPTION_GROUP], .is_only_if_used = true},
        {"EVENT", "event", .alignment = 'l'},
        {"DUE", "due", .alignment = 'l'},
        {"ATTEMPT", "attempt", .alignment = 'r'},
        {"COUNT", "count", 'r', .is_only_if_used = true},
        {"STATUS", "status", 'r', .is_only_if_used = true},
        {"TOOK", "took_us", 'r', .is_only_if_used = true},
        {"ERROR", "error", .alignment = 'l'},
        {0},
    };
    return invocation->flags[FLAG_FOLLOW] ? follow(invocation, columns)
                                          : list_pages(invocation, "events", columns);
}

enum exit_code report_ended_job(struct invocation *invocation)
{
    const char *queue = invocation->words[0], *id = invocation->words[1];
    struct delayq_reply reply;
    const char *options[] = {"limit=1", NULL};
    json_t *page = delayq_history(invocation->client, queue, id, options, &reply) == DELAYQ_OK
                       ? json_loadb(reply.json, reply.json_size, JSON_ALLOW_NUL, NULL)
                       : NULL;
    const json_t *event = json_array_get(json_object_get(page, "events"), 0);
    struct text kind = json_text(json_object_get(event, "event"));
    int64_t at_us;
    if (json_instant(event, "at", &at_us))
        complain(
            EXIT_MISSED, "there is no job %s in %s any more: %.*s at %s", id, queue,
            TEXT_ARGS(kind),
            (invocation->format == FORMAT_HUMAN ? human_instant : exact_instant)(at_us).string);
    else
        complain(EXIT_MISSED, "there is no job %s in %s", id, queue);
    json_decref(page);
    return EXIT_MISSED;
}
