#include "tests/client/impostor.h"

#include "tests/support/deadline.h"
#include "tests/support/require.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <unistd.h>

struct impostor impostor_open(void)
{
    struct impostor impostor = {socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), -1, ""};
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    require(bind(impostor.listener, (struct sockaddr *)&address, size) == 0 &&
                listen(impostor.listener, 8) == 0 &&
                getsockname(impostor.listener, (struct sockaddr *)&address, &size) == 0,
            "cannot listen");
    snprintf(impostor.address, sizeof impostor.address, "127.0.0.1:%u", ntohs(address.sin_port));
    return impostor;
}

void impostor_hang_up(struct impostor *impostor)
{
    if (impostor->connection >= 0)
        close(impostor->connection);
    impostor->connection = -1;
}

void impostor_close(struct impostor *impostor)
{
    impostor_hang_up(impostor);
    close(impostor->listener);
}

static bool is_readable(int fd, int64_t within_us)
{
    return poll_until(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, steady_now_us() + within_us);
}

bool impostor_is_called(const struct impostor *impostor)
{
    return poll(&(struct pollfd){.fd = impostor->listener, .events = POLLIN}, 1, 0) > 0;
}

void impostor_expect(struct impostor *impostor, const char *bytes)
{
    if (impostor->connection < 0) {
        require(is_readable(impostor->listener, PATIENCE_US), "nobody connects");
        impostor->connection = accept4(impostor->listener, NULL, NULL, SOCK_CLOEXEC);
        setsockopt(impostor->connection, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    }
    size_t size = strlen(bytes);
    char came[256] = "";
    require(size < sizeof came, "expect less at a time");
    for (size_t held = 0; held < size;) {
        require(is_readable(impostor->connection, PATIENCE_US), "only \"%s\" came", came);
        ssize_t more = read(impostor->connection, came + held, size - held);
        require(more > 0, "the client hung up after \"%s\"", came);
        held += (size_t)more;
    }
    ck_assert_str_eq(came, bytes);
}

void impostor_say(struct impostor *impostor, struct text bytes)
{
    require(send(impostor->connection, bytes.data, bytes.size, MSG_NOSIGNAL) == (ssize_t)bytes.size,
            "the client does not listen");
}
