#include "daemon/io/reload.h"

#include "daemon/io/manager.h"
#include "daemon/webhook/target.h"

#include <event2/event_struct.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* The new settings. Only the reload's thread touches them while it runs. */
struct pending_settings {
    struct options options;
    struct credentials credentials;
    struct targets *targets; /* NULL if anything was refused */
    struct error err;
};

struct reload {
    struct reload_setup setup;
    struct options in_force; /* empty until the first reload */
    GThread *thread;         /* NULL between reloads */
    struct pending_settings pending;
    int done_fd;
    struct event done;
    bool is_wanted_again;
};

static void *prepare(void *context)
{
    struct reload *reload = context;
    struct pending_settings *pending = &reload->pending;
    const struct options *started_with = reload->setup.started_with;
    if (options_load_again(&pending->options, started_with, &pending->err) &&
        credentials_init(&pending->credentials, &pending->options, &pending->err))
        pending->targets =
            targets_create(&pending->options.webhooks, started_with->data,
                           webhook_pool_targets(reload->setup.webhooks), &pending->err);
    eventfd_write(reload->done_fd, 1);
    return NULL;
}

static void drop_pending(struct reload *reload)
{
    struct pending_settings *pending = &reload->pending;
    targets_destroy(pending->targets);
    credentials_deinit(&pending->credentials);
    options_deinit(&pending->options);
    *pending = (struct pending_settings){0};
}

static void warn_of_unused_changes(const struct reload *reload)
{
    struct buffer names = {0};
    options_name_fixed_changes(&names, reload->setup.started_with, &reload->in_force);
    if (buffer_size(&names))
        log_write(LOG_LEVEL_WARNING, "these options have changed, but need a restart: %.*s",
                  TEXT_ARGS(buffer_text(&names)));
    buffer_deinit(&names);
}

/* Nothing here can fail. `pending` is left with what has been replaced. */
static void apply(struct reload *reload)
{
    struct reload_setup *setup = &reload->setup;
    struct pending_settings replaced = {.options = reload->in_force,
                                        .credentials = *setup->credentials};
    reload->in_force = reload->pending.options;
    *setup->credentials = reload->pending.credentials;
    webhook_pool_reload(setup->webhooks, reload->pending.targets,
                        (size_t)reload->in_force.webhooks.threads);
    reload->pending = replaced;

    log_set_level(reload->in_force.log_level);
    setup->reloaded(setup->context, &reload->in_force);
    warn_of_unused_changes(reload);
    log_write(LOG_LEVEL_INFO, "reloaded the settings");
}

static void on_done(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct reload *reload = context;
    struct pending_settings *pending = &reload->pending;
    eventfd_read(fd, &(eventfd_t){0});
    g_thread_join(reload->thread);
    reload->thread = NULL;
    if (pending->targets &&
        ports_check(reload->setup.ports, &pending->credentials, &pending->err)) {
        apply(reload);
        manager_reloaded(NULL);
    } else {
        log_write(LOG_LEVEL_ERROR, "cannot reload, so the old settings stay: %s",
                  pending->err.message);
        manager_reloaded(pending->err.message);
    }
    drop_pending(reload);
    if (reload->is_wanted_again)
        reload_start(reload);
}

struct reload *reload_create(const struct reload_setup *setup)
{
    int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (fd < 0)
        return NULL;
    struct reload *reload = g_new(struct reload, 1);
    *reload = (struct reload){.setup = *setup, .done_fd = fd};
    event_assign(&reload->done, setup->base, fd, EV_READ | EV_PERSIST, on_done, reload);
    event_add(&reload->done, NULL);
    return reload;
}

void reload_destroy(struct reload *reload)
{
    if (!reload)
        return;
    reload_cancel(reload);
    if (reload->thread)
        g_thread_join(reload->thread);
    drop_pending(reload);
    options_deinit(&reload->in_force);
    close(reload->done_fd);
    g_free(reload);
}

void reload_start(struct reload *reload)
{
    reload->is_wanted_again = reload->thread != NULL;
    if (reload->thread)
        return;
    manager_reloading();
    reload->thread = g_thread_try_new("reload", prepare, reload, NULL);
    if (!reload->thread) {
        log_write(LOG_LEVEL_ERROR, "cannot reload, so the old settings stay: no thread can start");
        manager_reloaded("no thread can start");
    }
}

void reload_cancel(struct reload *reload)
{
    event_del(&reload->done);
}
