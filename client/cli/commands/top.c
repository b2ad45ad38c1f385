#include "client/cli/commands/commands.h"
#include "client/cli/commands/sample.h"
#include "client/cli/context/signals.h"
#include "client/cli/output/human.h"
#include "client/cli/output/record.h"
#include "client/lib/system.h"
#include "protocol/names.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

enum { HEADER_ROWS = 6, SPARK_WIDTH = 20, NAME_BYTES_MAX = 32, CONTROL_C = 3 };

struct screen {
    bool taken, has_keys;
    struct termios before;
    size_t rows, columns; /* 0 unless it is taken */
};

static void measure(struct screen *screen)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    screen->rows = size.ws_row ? size.ws_row : 24;
    screen->columns = size.ws_col ? size.ws_col : 80;
}

static void take_screen(struct screen *screen)
{
    screen->taken = true;
    screen->has_keys = tcgetattr(STDIN_FILENO, &screen->before) == 0;
    struct termios keys = screen->before;
    keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO | ISIG);
    keys.c_cc[VMIN] = 1;
    if (screen->has_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &keys);
    fputs("\033[?1049h\033[?25l", stdout);
}

static void return_screen(const struct screen *screen)
{
    if (screen->has_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &screen->before);
    if (screen->taken)
        fputs("\033[?25h\033[?1049l", stdout);
}

static void add_line(struct buffer *out, const struct screen *screen, enum style style,
                     struct buffer *text)
{
    struct table line = {.format = FORMAT_HUMAN, .alignment = "l", .width_max = screen->columns};
    table_add(&line, style, contents_of(text));
    table_flush(&line, out);
    buffer_deinit(text);
}

static void add_counts(struct buffer *line, const json_t *totals, const char *const *names)
{
    for (; *names; names++) {
        const json_t *value = json_object_get(totals, *names);
        int word = (int)strcspn(*names, "_");
        buffer_printf(line, "%.*s %s%s   ", word, *names,
                      json_is_integer(value) ? human_count(json_integer_value(value)).string : "-",
                      (*names)[word] && json_is_integer(value) ? "/s" : "");
    }
}

/* Each character stands for the most that the figure was in its part of the time. */
static void add_sparkline(struct buffer *line, const json_t *trends, const char *figure)
{
    static const char *const levels[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const json_t *values = json_object_get(trends, figure), *value;
    int64_t parts[SPARK_WIDTH], most = 1;
    memset(parts, -1, sizeof parts);
    size_t index;
    json_array_foreach (values, index, value) {
        int64_t *part = &parts[index * SPARK_WIDTH / json_array_size(values)];
        if (json_is_integer(value) && json_integer_value(value) > *part)
            *part = json_integer_value(value);
        most = *part > most ? *part : most;
    }
    buffer_printf(line, "   %s ", figure);
    for (size_t i = 0; i < SPARK_WIDTH; i++)
        buffer_add(line, text_of(parts[i] < 0 ? " " : levels[(parts[i] * 7 + most - 1) / most]));
}

static void add_header(struct buffer *out, const struct screen *screen, const char *server,
                       const struct sample *sample)
{
    const json_t *totals = sample->totals;
    struct buffer line = {0};
    buffer_printf(&line, "%s   up %s   %s   %s   journal %s", server,
                  human_duration(json_member(totals, "uptime_s") * US_PER_S).string,
                  human_amount(json_member(totals, "queues"), "queue").string,
                  human_amount(json_member(totals, "connections"), "connection").string,
                  human_bytes(json_member(totals, "journal_bytes")).string);
    add_line(out, screen, STYLE_BOLD, &line);
    add_counts(&line, totals, (const char *[]){"waiting", "ready", "leased", "dead", NULL});
    add_line(out, screen, STYLE_NONE, &line);
    add_counts(&line, totals, rate_names);
    add_line(out, screen, STYLE_NONE, &line);
    buffer_printf(&line, "lateness p50 %s   p99 %s   max %s   sync p99 %s",
                  human_duration(json_member(totals, "lateness_p50_us")).string,
                  human_duration(json_member(totals, "lateness_p99_us")).string,
                  human_duration(json_member(totals, "lateness_max_us")).string,
                  human_duration(json_member(totals, "sync_p99_us")).string);
    add_line(out, screen, STYLE_NONE, &line);
    buffer_add(&line, TEXT("last hour"));
    add_sparkline(&line, sample->trends, "delivered");
    add_sparkline(&line, sample->trends, "ready");
    add_line(out, screen, STYLE_NONE, &line);
    buffer_add(out, TEXT("\n"));
}

static void add_queues(struct buffer *out, const struct screen *screen, const json_t *queues)
{
    static const char *const headings[] = {"QUEUE", "WAITING", "READY", "LEASED",   "DEAD",
                                           "SUBS",  "PUT/S",   "ACK/S", "LATE P99", ""};
    static const char *const members[] = {"waiting",     "ready",     "leased",     "dead",
                                          "subscribers", "put_per_s", "acked_per_s"};
    struct table table = {
        .format = FORMAT_HUMAN, .alignment = "lrrrrrrrrl", .width_max = screen->columns};
    table_add_headings(&table, headings);
    size_t index;
    json_t *queue;
    json_array_foreach (queues, index, queue) {
        struct text name = json_text(json_object_get(queue, "name"));
        struct buffer shown = {0};
        bool too_long = screen->taken && name.size > NAME_BYTES_MAX;
        buffer_add(&shown, too_long ? text_cut(name, NAME_BYTES_MAX - 3) : name);
        buffer_add(&shown, too_long ? TEXT("...") : TEXT(""));
        table_add(&table, STYLE_NONE, contents_of(&shown));
        buffer_deinit(&shown);
        for (size_t i = 0; i < sizeof members / sizeof *members; i++)
            table_add_member(&table, queue, members[i]);
        table_add_member(&table, json_member(queue, "delivered") ? queue : NULL, "lateness_p99_us");
        struct text status = json_text(json_object_get(queue, "status"));
        bool is_well = text_equal(status, TEXT("idle")) || text_equal(status, TEXT("active"));
        table_add(&table, STYLE_NOTABLE, is_well ? TEXT("") : status);
    }
    table_flush(&table, out);
}

/* Each line is drawn over the last frame's, since clearing the screen first would flicker. */
static void draw(const struct screen *screen, struct buffer *frame)
{
    const char *line = string_of(frame);
    for (size_t row = 1; row <= screen->rows; row++) {
        int size = (int)strcspn(line, "\n");
        printf("\033[%zu;1H\033[K%.*s", row, size, line);
        line += size + (line[size] == '\n');
    }
    buffer_deinit(frame);
}

static void show(const struct invocation *invocation, const struct screen *screen,
                 const struct sample *sample)
{
    struct buffer frame = {0};
    if (sample->reply.status != DELAYQ_OK) {
        struct buffer line = {0};
        buffer_printf(&line, "%s; trying again", sample->reply.message);
        if (screen->taken)
            add_line(&frame, screen, STYLE_BAD, &line);
        else
            complain(EXIT_DONE, "%s", string_of(&line));
        buffer_deinit(&line);
    } else if (invocation->format == FORMAT_JSON) {
        add_json(&frame, json_pack("{ss sO sO}", "time", exact_instant(unix_now_us()).string,
                                   "totals", sample->totals, "queues", sample->queues));
    } else {
        add_header(&frame, screen, invocation->server, sample);
        add_queues(&frame, screen, sample->queues);
        buffer_add(&frame, TEXT("\n"));
    }
    if (screen->taken)
        draw(screen, &frame);
    else
        print_buffer(&frame);
}

/* Wait for the next update, or a change of size. False if the user wants to leave. */
static bool rest(const struct screen *screen, int signals, int64_t until_us)
{
    struct pollfd watched[] = {{.fd = signals, .events = POLLIN},
                               {.fd = screen->has_keys ? STDIN_FILENO : -1, .events = POLLIN}};
    for (int64_t left_us;;) {
        left_us = until_us - monotonic_us();
        if (poll(watched, 2, left_us > 0 ? (int)(left_us / US_PER_MS) + 1 : 0) <= 0)
            return true;
        if (watched[0].revents)
            return signals_next(signals) == SIGWINCH;
        char key;
        if (read(STDIN_FILENO, &key, 1) != 1 || key == 'q' || key == 'Q' || key == CONTROL_C)
            return false;
    }
}

enum exit_code run_top(struct invocation *invocation)
{
    struct screen screen = {0};
    bool full_screen = invocation->format == FORMAT_HUMAN && can_redraw(STDOUT_FILENO) &&
                       !invocation->flags[FLAG_TIMES];
    int signals = signals_open(full_screen ? SIGWINCH : 0);
    signal(SIGPIPE, SIG_DFL);
    struct sample sample = {0};
    enum exit_code code = EXIT_DONE;
    for (int64_t count = 1;; count++) {
        if (full_screen)
            measure(&screen);
        size_t most = !full_screen                ? SIZE_MAX
                      : screen.rows > HEADER_ROWS ? screen.rows - HEADER_ROWS - 1
                                                  : 0;
        if (!sample_take(&sample, invocation->client, invocation->words[0], most) && count == 1) {
            code = report(&sample.reply);
            break;
        }
        if (full_screen && !screen.taken)
            take_screen(&screen);
        show(invocation, &screen, &sample);
        if (fflush(stdout) != 0 || count == invocation->numbers[FLAG_TIMES] ||
            !rest(&screen, signals, sample.taken_us + invocation->numbers[FLAG_INTERVAL]))
            break;
    }
    return_screen(&screen);
    sample_deinit(&sample);
    close(signals);
    return code;
}
