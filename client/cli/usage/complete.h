#pragma once

/* For the scripts in client/completions/: print what the last of `words` could become, one to a
 * line. `words` are those after "delayq". The exit status is 1 where a file's name belongs, and 2
 * where a command does. */
int complete(int count, char **words);
