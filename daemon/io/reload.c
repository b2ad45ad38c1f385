#include "daemon/io/reload.h"

#include "daemon/io/manager.h"
#include "daemon/webhook/target.h"

#include <event2/event_struct.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* The new settings. Only the reload's thread touches them while it runs. */
struct draft {
    struct options options;
    struct credentials credentials;
    struct targets *targets; /* NULL if anything was refused */
    struct error err;
};

struct reload {
    struct reload_setup setup;
    struct options in_force; /* empty until the first reload */
    GThread *thread;         /* NULL between reloads */
    struct draft draft;
    int done_fd;
    struct event done;
    bool is_wanted_again;
};

static void *prepare(void *context)
{
    struct reload *reload = context;
    struct draft *draft = &reload->draft;
    const struct options *started_with = reload->setup.started_with;
    if (options_load_again(&draft->options, started_with, &draft->err) &&
        credentials_init(&draft->credentials, &draft->options, &draft->err))
        draft->targets = targets_create(&draft->options.webhooks, started_with->data,
                                        webhook_pool_targets(reload->setup.webhooks), &draft->err);
    eventfd_write(reload->done_fd, 1);
    return NULL;
}

static void drop_draft(struct reload *reload)
{
    struct draft *draft = &reload->draft;
    targets_destroy(draft->targets);
    credentials_deinit(&draft->credentials);
    options_deinit(&draft->options);
    *draft = (struct draft){0};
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

/* Nothing here can fail. The draft is left with what has been replaced. */
static void apply(struct reload *reload)
{
    struct reload_setup *setup = &reload->setup;
    struct draft replaced = {.options = reload->in_force, .credentials = *setup->credentials};
    reload->in_force = reload->draft.options;
    *setup->credentials = reload->draft.credentials;
    webhook_pool_reload(setup->webhooks, reload->draft.targets,
                        (size_t)reload->in_force.webhooks.threads);
    reload->draft = replaced;

    log_set_level(reload->in_force.log_level);
    setup->reloaded(setup->context, &reload->in_force);
    warn_of_unused_changes(reload);
    log_write(LOG_LEVEL_INFO, "reloaded the settings");
}

static void on_done(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct reload *reload = context;
    struct draft *draft = &reload->draft;
    eventfd_read(fd, &(eventfd_t){0});
    g_thread_join(reload->thread);
    reload->thread = NULL;
    if (draft->targets && ports_check(reload->setup.ports, &draft->credentials, &draft->err)) {
        apply(reload);
        manager_reloaded(NULL);
    } else {
        log_write(LOG_LEVEL_ERROR, "cannot reload, so the old settings stay: %s",
                  draft->err.message);
        manager_reloaded(draft->err.message);
    }
    drop_draft(reload);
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
    drop_draft(reload);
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
