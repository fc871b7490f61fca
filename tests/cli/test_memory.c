/* The peak memory of the whole process. */
#include <sys/resource.h>
#include <unistd.h>

#include "support/cubes.h"
#include "support/tool.h"

#define WITHIN "--ram", "100M", "--threads", "2"

/* Of zeros, which take no space on disk. */
static const char *empty_cube(int rows, int cols, int bands)
{
    assert_int_equal(truncate(scratch_text("in.img", ""), (off_t)rows * cols * bands), 0);
    return scratch_text("in.hdr",
                        cbl_pool_printf(&scratch_pool,
                                        "ENVI\nlines = %d\nsamples = %d\nbands = %d\ndata type = 1\n"
                                        "interleave = bil\n",
                                        rows, cols, bands));
}

TEST(cubes_larger_than_the_budget_stay_within_it)
{
#ifdef __SANITIZE_ADDRESS__
    skip(); /* its shadow memory counts too */
#endif
    run_ok("convert", empty_cube(600, 500, 100), scratch("a.tif"), WITHIN);
    run_ok("degrade", scratch("a.tif"), scratch("b.npy"), "--scale", "4", WITHIN);
    run_ok("upscale", scratch("b.npy"), scratch("a.tif"), "--scale", "4", "--method", "sct", "--overwrite",
           WITHIN);
    run_ok("degrade", empty_cube(4, 200000, 50), scratch("wide.npy"), "--scale", "4", WITHIN);
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    assert_in_range(usage.ru_maxrss, 1, 100 << 10);
}

/* The tool's own code takes most of the budget, and the fine grid of the whole scene would take the rest. */
TEST(fusion_streams_within_the_budget)
{
#ifdef __SANITIZE_ADDRESS__
    skip();
#endif
    const char *small = scratch("small.npy"), *guide = scratch("guide.npy");
    run_ok("convert", (INDIAN_PINES "/cube.npy"), small, "--bands", "6-53", "--window", "0,0,145,120");
    run_ok("upscale", small, scratch("large.npy"), "--scale", "4", "--method", "bicubic", WITHIN);
    run_ok("degrade", scratch("large.npy"), scratch("x.npy"), "--scale", "4", "--guide", guide, WITHIN);
    run_ok("upscale", small, scratch("large.npy"), "--guide", guide, "--overwrite", "--ram", "100M",
           "--threads", "1");
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    assert_in_range(usage.ru_maxrss, 1, 100 << 10);
}

TEST(offsets_beyond_32_bits_are_reached)
{
    const char *cube = empty_cube(1 << 16, 1 << 16, 2);
    FILE *file = fopen(scratch("in.img"), "r+b");
    assert_true(file && !fseeko(file, -1, SEEK_END) && fputc(77, file) == 77 && !fclose(file));
    run_ok("convert", cube, scratch("a.npy"), "--window", "65535,65535,1,1");
    size_t size;
    const char *bytes = file_contents(scratch("a.npy"), &size);
    assert_all_near((const float *)(bytes + size) - 2, ((float[]){0, 77}), 2, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(cubes_larger_than_the_budget_stay_within_it),
        SCRATCH_TEST(fusion_streams_within_the_budget),
        SCRATCH_TEST(offsets_beyond_32_bits_are_reached),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
