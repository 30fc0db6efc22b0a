#include "host/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <netdb.h>
#include <sys/socket.h>

gboolean at_host_pair(int ends[2], gboolean blocks) {
    return socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 &&
           g_unix_set_fd_nonblocking(ends[0], !blocks, NULL);
}

gboolean at_host_pipe(int ends[2]) {
    return g_unix_open_pipe(ends, FD_CLOEXEC, NULL) &&
           g_unix_set_fd_nonblocking(ends[0], TRUE, NULL);
}

int at_host_open(const char *path) {
    return open(path, O_RDONLY | O_CLOEXEC);
}

int at_host_copy_of_input(void) {
    return fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
}

void at_host_close(int descriptor) {
    if (descriptor >= 0)
        close(descriptor);
}

gsize at_host_send(int descriptor, const void *bytes, gsize size) {
    ssize_t sent = send(descriptor, bytes, size, MSG_NOSIGNAL);
    return MAX(sent, 0);
}

gboolean at_host_end_sending(int descriptor) {
    return shutdown(descriptor, SHUT_WR) == 0;
}

gssize at_host_receive(int descriptor, void *bytes, gsize size) {
    ssize_t got = read(descriptor, bytes, size);
    return got < 0 && errno != EAGAIN && errno != EINTR ? 0 : got;
}

const char *at_host_try_address(const char *host, int port, gboolean *is_known) {
    g_autofree char *service = g_strdup_printf("%d", port);
    struct addrinfo *found = NULL;
    int status = getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    *is_known = !status;
    if (status)
        return gai_strerror(status);
    int probe = socket(found->ai_family, SOCK_STREAM, 0);
    gboolean is_free = probe >= 0 &&
                       !setsockopt(probe, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) &&
                       !bind(probe, found->ai_addr, found->ai_addrlen);
    const char *trouble = is_free ? NULL : g_strerror(errno);
    if (probe >= 0)
        close(probe);
    freeaddrinfo(found);
    return trouble;
}
