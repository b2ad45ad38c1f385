#pragma once

/* The IP address by which other machines are likeliest to reach this one: our end of `fd`, a
 * connection to a server that they use too. If that is loopback or a Unix socket, as to a proxy on
 * this machine, it is the first address of a network interface, IPv4 before IPv6. Release it with
 * g_free. */
char *own_host_find(int fd);
