#include "tests/chaos/relay.h"

#include "tests/support/wire.h"

#include <sys/socket.h>

enum { PIECE_BYTES = 64 * 1024, LOOK_AGAIN_US = 20 * 1000, CALLER = 0, TARGET = 1 };

static bool holds(const struct relay *relay, int side)
{
    enum relay_state state = relay->state;
    return state == RELAY_HOLDS_ALL || (state == RELAY_HOLDS_ANSWERS && side == TARGET);
}

static bool pass_piece(int from, int to)
{
    char piece[PIECE_BYTES];
    ssize_t size = recv(from, piece, sizeof piece, 0);
    return size > 0 && send(to, piece, (size_t)size, MSG_NOSIGNAL) == size;
}

static void pass_all(void *context, int caller)
{
    const struct relay *relay = context;
    struct wire *target = relay->state == RELAY_HANGS_UP ? NULL : wire_try_open(relay->target_port);
    if (!target)
        return;
    const int sockets[] = {[CALLER] = caller, [TARGET] = target->socket};
    for (bool is_open = true; is_open && relay->state != RELAY_HANGS_UP;) {
        struct pollfd sides[2];
        for (int side = 0; side < 2; side++)
            sides[side] = (struct pollfd){holds(relay, side) ? -1 : sockets[side], POLLIN, 0};
        bool flows = sides[TARGET].fd >= 0;
        poll_until(sides, 2, steady_now_us() + (flows ? PATIENCE_US : LOOK_AGAIN_US));
        for (int side = 0; is_open && side < 2; side++)
            if (sides[side].revents && !holds(relay, side))
                is_open = pass_piece(sockets[side], sockets[!side]);
    }
    wire_close(target);
}

int relay_start(struct relay *relay, int target_port)
{
    relay->target_port = target_port;
    relay->state = RELAY_FLOWS;
    acceptor_start(&relay->acceptor, pass_all, relay);
    return relay->acceptor.port;
}
