#include "client/cli/output/progress.h"

#include "client/cli/output/human.h"
#include "client/cli/output/output.h"
#include "client/lib/system.h"

#include <unistd.h>

enum { REDRAW_US = 100000, BAR_WIDTH = 24 };

struct progress progress_start(int64_t total)
{
    return (struct progress){
        .enabled = can_redraw(STDERR_FILENO), .total = total, .started_us = monotonic_us()};
}

void progress_show(struct progress *progress, int64_t done, int64_t jobs)
{
    int64_t now_us = monotonic_us();
    if (!progress->enabled || (progress->drawn_us && now_us - progress->drawn_us < REDRAW_US))
        return;
    progress->drawn_us = now_us;
    progress->drawn = true;

    struct buffer line = {0};
    if (progress->total) {
        int64_t percent = done >= progress->total ? 100 : done * 100 / progress->total;
        char bar[BAR_WIDTH + 1] = {0};
        memset(bar, '#', (size_t)(percent * BAR_WIDTH / 100));
        buffer_printf(&line, "[%-*s] %3d%%  ", BAR_WIDTH, bar, (int)percent);
    }
    int64_t rate = (int64_t)((double)jobs * 1e6 / (double)(now_us - progress->started_us + 1));
    fprintf(stderr, "\r%s%s  %s/s\033[K", string_of(&line), human_amount(jobs, "job").string,
            human_count(rate).string);
    buffer_deinit(&line);
}

void progress_hide(struct progress *progress)
{
    if (progress->drawn)
        fputs("\r\033[K", stderr);
    progress->drawn = false;
}
