/* Upscales a file, shows the progress, and stops cleanly on Ctrl-C.
 *
 *     upscale_file IN OUT SCALE */
#include <cubelens.h>
#include <signal.h>
#include <stdio.h>

static volatile sig_atomic_t interrupted;

static void interrupt(int number)
{
    interrupted = number;
}

static bool show_progress(void *stream, const cbl_progress *progress)
{
    fprintf(stream, "%s: %.0f%%\n", progress->task, 100 * progress->fraction);
    return !interrupted;
}

static void show_notice(void *stream, const char *message)
{
    fprintf(stream, "note: %s\n", message);
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("Usage: upscale_file IN OUT SCALE\n", stderr);
        return 2;
    }
    signal(SIGINT, interrupt);

    cbl_error err;
    cbl_result *result = NULL;
    cbl_options *options = cbl_options_new();
    cbl_options_listen(options, &(cbl_listener){show_progress, show_notice, stderr});
    cbl_status status = cbl_options_set(options, "scale", argv[3], &err);
    if (!status) status = cbl_upscale(argv[1], argv[2], options, &result, &err);
    if (status)
        fprintf(stderr, "%s\n", err.message);
    else
        puts(cbl_result_json(result));
    cbl_result_free(result);
    cbl_options_free(options);
    return status != CBL_OK;
}
