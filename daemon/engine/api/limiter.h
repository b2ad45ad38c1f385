#pragma once

/* Admission control for webhook calls: a call needs a permit, and permits are granted in fair turns
 * within the limits on calls and memory. All engines of a process share one limiter, on one thread.
 */

#include "daemon/core/list.h"
#include "protocol/text.h"

#include <stdatomic.h>
#include <stdint.h>

/* The most memory that a call takes apart from its payload: that of its connection, and of an idle
 * one that it may leave behind. With TLS and HTTP/2, each has over 100 KB. */
enum { CALL_BYTES = 256 * 1024 };

/* Calls may reach twice `calls_max`, so that hung endpoints leave room for the others. */
struct limiter_setup {
    uint32_t calls_max;
    uint64_t bytes_per_call; /* at least CALL_BYTES; a call that takes more counts for more */
    uint64_t seed;
};

struct limiter;

struct permit_request {
    struct text endpoint, queue;
    uint32_t concurrency; /* of the endpoint */
    /* Called when the permit is granted, perhaps at once. It must not call the limiter. */
    void (*wake)(void *owner);
    void *owner;
};

struct permit {
    void *owner;
    atomic_bool is_cancelled; /* for the call that uses it */

    /* The limiter's own. */
    struct list in_list;
    struct limiter *limiter;
    struct endpoint_load *endpoint;
    struct queue_load *queue;
    void (*wake)(void *owner);
    uint32_t concurrency;
    enum health { UNPROVEN, HEALTHY, HEALTH_COUNT } health;
    uint64_t load; /* 0 until it is granted */
};

/* NULL when memory has run out. */
struct limiter *limiter_create(const struct limiter_setup *setup);
/* Frees the permits of calls that never ended. Takes NULL. */
void limiter_destroy(struct limiter *limiter);

struct permit *limiter_request(struct limiter *limiter, const struct permit_request *request);

/* Whether the call may start now. If not, the owner is woken when it may. */
bool permit_confirm(struct permit *permit);
/* The call has started. */
void permit_use(struct permit *permit, size_t payload_size);
/* Record whether the call's endpoint was working. */
void permit_report(struct permit *permit, bool is_healthy);
/* Free it, whether it was waiting, granted or used. Takes NULL. */
void permit_release(struct permit *permit);
