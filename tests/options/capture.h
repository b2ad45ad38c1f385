#pragma once

/* Send this process's stdout and stderr to one scratch file. */
void capture_start(void);

/* Restore them, and return what was written. It lasts until the next call. */
const char *capture_finish(void);
