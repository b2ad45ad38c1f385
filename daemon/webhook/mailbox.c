#include "daemon/webhook/mailbox.h"

#include <sys/eventfd.h>
#include <unistd.h>

bool mailbox_init(struct mailbox *mailbox)
{
    *mailbox = (struct mailbox){.lock = PTHREAD_MUTEX_INITIALIZER,
                                .fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    return mailbox->fd >= 0;
}

void mailbox_deinit(struct mailbox *mailbox)
{
    transfer_list_deinit(&mailbox->transfers);
    if (mailbox->fd >= 0)
        close(mailbox->fd);
    pthread_mutex_destroy(&mailbox->lock);
}

void mailbox_notify(struct mailbox *mailbox)
{
    eventfd_write(mailbox->fd, 1);
}

void mailbox_post(struct mailbox *mailbox, struct transfer_list *transfers)
{
    if (!transfers->first)
        return;
    pthread_mutex_lock(&mailbox->lock);
    bool was_empty = !mailbox->transfers.first;
    transfer_list_join(&mailbox->transfers, transfers);
    pthread_mutex_unlock(&mailbox->lock);
    if (was_empty)
        mailbox_notify(mailbox);
}

struct transfer_list mailbox_take(struct mailbox *mailbox)
{
    /* Cleared first, so that a post after the take makes it readable again. */
    eventfd_t count = 0;
    eventfd_read(mailbox->fd, &count);

    struct transfer_list taken = {0};
    pthread_mutex_lock(&mailbox->lock);
    transfer_list_join(&taken, &mailbox->transfers);
    pthread_mutex_unlock(&mailbox->lock);
    return taken;
}
