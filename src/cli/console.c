#include "cli/console.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/progress.h"
#include "cli/print.h"

enum { BAR_WIDTH = 24 };
/* These times are in seconds. A task is only shown once it has run for a while. When stderr is not a
 * terminal, the interval between lines doubles each time. */
static const double bar_delay = 0.5, bar_interval = 0.1, first_interval = 3, longest_interval = 60;

static volatile sig_atomic_t caught_signal;

bool cbl_console_is_cancelled(void)
{
    return caught_signal;
}

void cbl_console_pass_signal_on(void)
{
    if (!caught_signal) return;
    signal(caught_signal, SIG_DFL);
    raise(caught_signal);
}

/* Signals that arrive together count as one, because some programs, such as timeout(1), send each twice. */
static void catch_signal(int number)
{
    static volatile time_t first;
    if (!caught_signal) first = time(NULL);
    caught_signal = number;
    if (time(NULL) - first > 1) cbl_console_pass_signal_on();
}

void cbl_console_clear(cbl_console *console)
{
    if (console->bar_is_showing) fputs("\r\033[K", stderr);
    console->bar_is_showing = false;
}

/* Appends a text such as "42%, 1 min 05 s left, step 120". A stream has no known end, so it gets only the
 * detail. */
static void describe(cbl_text_buffer *line, const cbl_progress *progress)
{
    if (progress->fraction == 0 && *progress->detail) {
        cbl_text_append(line, "%s", progress->detail);
        return;
    }
    cbl_text_append(line, "%d%%", (int)(100 * progress->fraction));
    int left = (int)ceil(fmin(progress->seconds_left, 1e9));
    if (left >= 3600)
        cbl_text_append(line, ", %d h %02d min left", left / 3600, left / 60 % 60);
    else if (left >= 60)
        cbl_text_append(line, ", %d min %02d s left", left / 60, left % 60);
    else if (left > 0)
        cbl_text_append(line, ", %d s left", left);
    if (*progress->detail) cbl_text_append(line, ", %s", progress->detail);
}

static void draw_bar(cbl_console *console, const cbl_progress *progress)
{
    cbl_text_buffer line = {""};
    cbl_text_append(&line, "%s [", progress->task);
    for (int i = 1; i <= BAR_WIDTH; i++)
        cbl_text_append(&line, "%c", i <= progress->fraction * BAR_WIDTH ? '#' : '.');
    cbl_text_append(&line, "] ");
    describe(&line, progress);
    struct winsize window;
    int width = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 ? window.ws_col : 80;
    fprintf(stderr, "\r%.*s\033[K", width - 1, line.text);
    console->bar_is_showing = true;
}

static void show(cbl_console *console, const cbl_progress *progress)
{
    double now = cbl_now();
    if (strncmp(console->task, progress->task, sizeof console->task - 1) != 0) {
        snprintf(console->task, sizeof console->task, "%s", progress->task);
        console->interval = first_interval;
        console->next_time = now + (!console->terminal        ? first_interval
                                    : console->bar_is_showing ? 0
                                                              : bar_delay);
    }
    if (now < console->next_time) return;
    if (console->terminal) {
        draw_bar(console, progress);
        console->next_time = now + bar_interval;
    } else {
        cbl_text_buffer line = {""};
        describe(&line, progress);
        fprintf(stderr, "%s: %s\n", progress->task, line.text);
        console->interval = fmin(2 * console->interval, longest_interval);
        console->next_time = now + console->interval;
    }
}

static bool on_progress(void *user, const cbl_progress *progress)
{
    cbl_console *console = user;
    if (!console->quiet && !console->hides_progress) show(console, progress);
    return !caught_signal;
}

static void on_notice(void *user, const char *message)
{
    cbl_console *console = user;
    if (console->quiet) return;
    cbl_console_clear(console);
    fprintf(stderr, "note: %s\n", message);
}

cbl_listener cbl_console_open(cbl_console *console, bool quiet)
{
    static const int cancelling[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction action = {.sa_handler = catch_signal, .sa_flags = SA_RESTART}, before;
    sigemptyset(&action.sa_mask);
    for (int i = 0; i < CBL_COUNT(cancelling); i++) {
        bool ignored =
            sigaction(cancelling[i], NULL, &before) == 0 && before.sa_handler == SIG_IGN; /* as under nohup */
        if (!ignored) sigaction(cancelling[i], &action, NULL);
    }
    /* These signals would end the process in the middle of a write. When they are ignored, the write fails
     * instead. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    *console = (cbl_console){.quiet = quiet, .terminal = isatty(STDERR_FILENO)};
    return (cbl_listener){on_progress, on_notice, console};
}
