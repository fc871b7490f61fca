/* Classifies a push-broom camera's lines as they arrive, and prints each line's share of one class. A program
 * on a board would take the lines from the camera's driver instead.
 *
 *     scan_lines MODEL CAMERA.hdr CLASS_ID < LINES */
#include <cubelens.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static void print_share(const uint16_t *ids, int cols, long wanted)
{
    int count = 0;
    for (int col = 0; col < cols; col++) count += ids[col] == wanted;
    printf("%.3f\n", (double)count / cols);
}

static cbl_status run(cbl_scan *scan, long wanted, cbl_error *err)
{
    const cbl_scan_layout layout = cbl_scan_get_layout(scan);
    fprintf(stderr, "each line comes back %d lines later\n", layout.delay);
    void *line = malloc(layout.line_bytes);
    if (!line) return CBL_ERR_MEMORY;
    const void *finished;
    cbl_status status = CBL_OK;
    while (!status && fread(line, layout.line_bytes, 1, stdin)) {
        status = cbl_scan_push(scan, line, layout.line_bytes, &finished, err);
        if (finished) print_share(finished, layout.cols, wanted);
    }
    while (!status && !(status = cbl_scan_flush(scan, &finished, err)) && finished)
        print_share(finished, layout.cols, wanted);
    free(line);
    return status;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("Usage: scan_lines MODEL CAMERA.hdr CLASS_ID < LINES\n", stderr);
        return 2;
    }
    cbl_error err = {"out of memory"};
    cbl_scan *scan = NULL;
    cbl_options *options = cbl_options_new();
    cbl_status status = cbl_options_set(options, "model", argv[1], &err);
    if (!status) status = cbl_options_set(options, "header", argv[2], &err);
    if (!status) status = cbl_scan_classify(&scan, options, &err);
    cbl_options_free(options);
    if (!status) status = run(scan, strtol(argv[3], NULL, 10), &err);
    if (status) fprintf(stderr, "%s\n", err.message);
    cbl_scan_free(scan);
    return status != CBL_OK;
}
