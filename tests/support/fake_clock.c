#include "tests/support/fake_clock.h"

#include "tests/support/child.h"
#include "tests/support/scratch.h"

struct fake_clock fake_clock_create(enum faked faked)
{
    const char *path = scratch_file("offset", TEXT("+0\n"));
    g_autofree char *file_variable = g_strconcat("FAKETIME_TIMESTAMP_FILE=", path, NULL);
    g_autofree char *preload =
        g_strconcat("LD_PRELOAD=", faked == FAKE_WALL_CLOCK ? built_program("real_timers.so") : "",
                    " /usr/$LIB/faketime/libfaketimeMT.so.1", NULL);
    return (struct fake_clock){
        .path = path,
        .variables = {g_intern_string(preload), "ASAN_OPTIONS=verify_asan_link_order=0",
                      "FAKETIME_NO_CACHE=1",
                      faked == FAKE_WALL_CLOCK ? "FAKETIME_DONT_FAKE_MONOTONIC=1"
                                               : "FAKETIME_DONT_FAKE_MONOTONIC=0",
                      g_intern_string(file_variable)}};
}

void fake_clock_step(struct fake_clock *clock, long seconds)
{
    clock->offset_s += seconds;
    g_autofree char *offset = g_strdup_printf("%+ld\n", clock->offset_s);
    require(g_file_set_contents(clock->path, offset, -1, NULL), "cannot write %s", clock->path);
}
