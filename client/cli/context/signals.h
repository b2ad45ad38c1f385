#pragma once

/* Hold back the signals that ask for a stop, and `also` unless it is 0, and return a descriptor
 * that reads them. SIGPIPE is ignored from then on. It exits if there is no descriptor. */
int signals_open(int also);

/* The next signal that has come, or 0. */
int signals_next(int fd);
