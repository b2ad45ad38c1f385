#pragma once

/* Web servers at every address of 127.0.0.0/8, which last as long as the test. In a URL,
 * "127.1.300" is the same as 127.1.1.44, so one number tells up to 65,536 hosts apart. */

/* They answer 204 and keep each connection open. Returns their port. */
int hosts_start_healthy(void);

/* They never read or answer. Returns their port. */
int hosts_start_hung(void);
