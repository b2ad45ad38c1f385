#include "daemon/engine/commands/handlers.h"
#include "daemon/engine/state/trending.h"

enum step run_trends(struct client *client, const struct request *request)
{
    struct state *state = client->state;
    struct queue *queue = store_find_queue(&state->store, request->queue);
    if (queue)
        trending_watch(state, queue);
    struct trend *trend = !request->queue.size ? state->store.tally.trend
                          : queue              ? queue->tally.trend
                                               : NULL;
    struct trends trends;
    trend_read(trend, trend_now(state), request_number(request, OPTION_SPAN, SPAN_US_DEFAULT),
               &trends);
    /* The wall clock may have been set since the start. */
    int64_t ahead_ms = (state->checkpoint.offset - state->trending.offset) / US_PER_MS;
    trends.from_ms += ahead_ms;
    trends.to_ms += ahead_ms;
    trends.since_ms += ahead_ms;
    state->budget.steps = 0;
    return answer(client, (struct result){.data = BYTES_OF(trends)});
}
