/* upscale and classify with several inputs and an output folder. */
#include <signal.h>
#include <string.h>
#include <time.h>

#include "base/numbers.h"
#include "support/shell.h"

#define UPSCALE "cubelens upscale --scale 2 --method sct --threads 1 --json "
#define CLASSIFY "cubelens classify --model m.safetensors --threads 1 --json "

/* The first letter of each file's status. */
static const char *statuses(tool_run run)
{
    const json_t *files = json_object_get(run.json, "files");
    char *letters = CBL_NEW(&scratch_pool, char, json_array_size(files) + 1);
    for (size_t i = 0; i < json_array_size(files); i++)
        letters[i] = *json_string_value(json_object_get(json_array_get(files, i), "status"));
    return letters;
}

#define assert_statuses(expected, script)                                                                    \
    assert_string_equal(statuses(shell_ends(strchr(expected, 'f') != NULL, "", script)), expected)
#define assert_prints(expected, script) assert_string_equal(shell_ok(script).out, expected)

static void add_cubes(void)
{
    shell_ok("mkdir in");
    scratch_pines("in/a.npy", 0);
    scratch_pines("in/b.hdr", 20);
    scratch_pines("in/c.tif", 40);
}

TEST(each_cube_gets_what_it_would_get_alone)
{
    add_cubes();
    assert_statuses("mmm", "touch in/c.prj; cubelens upscale in/* in/a.npy deep/out --scale 2 --json");
    assert_prints(".cubelens\na.npy\nb.hdr\nb.img\nc.tif\n", "LC_ALL=C ls -A deep/out");
    shell_ok("cubelens upscale in/c.tif c.tif --scale 2; cmp c.tif deep/out/c.tif");
    assert_statuses("s", "mkdir moved; mv in deep moved; cd moved/in; cubelens upscale b.hdr ../deep/out "
                         "--scale=2 --json --seed 0 --ram 1G");
    assert_statuses("m", "cd moved; cubelens upscale in/b.hdr deep/out/ --scale 2 --format NPY --json; test "
                         "-f deep/out/b.npy");
}

TEST(whatever_changes_a_result_has_it_made_again)
{
    add_cubes();
    scratch_pines("dark.hdr", 60);
    assert_statuses("mmm", UPSCALE "in/* out");
    assert_statuses("sss", "touch in/*; " UPSCALE "in/* out --overwrite");
    assert_statuses("smm", "cp -p in/b.img old; cat dark.img > in/b.img; touch -r old in/b.img;"
                           "printf '1\\n0\\n0\\n-1\\n5\\n5\\n' > in/c.tfw; " UPSCALE "in/* out");
    assert_statuses("mmm", UPSCALE "in/* out --dark dark.hdr");
    assert_statuses("sss", UPSCALE "in/* out --dark ./dark.hdr");
    assert_statuses("mmm", "cat old > dark.img; " UPSCALE "in/* out --dark dark.hdr");
    assert_statuses("smm", "rm out/b.hdr; truncate -s 300 out/c.tif; " UPSCALE "in/* out --dark dark.hdr");
    assert_statuses("mss", "sed -i 's/\"version\": \"/&0/' out/.cubelens/a.json; " UPSCALE
                           "in/* out --dark dark.hdr");
}

TEST(only_its_own_files_are_replaced)
{
    add_cubes();
    assert_statuses("fmm", "mkdir out; echo mine > out/a.npy; " UPSCALE "in/* out");
    const tool_run run = shell_ends(1, "3 of 3 cubes failed",
                                    "echo mine >> out/b.hdr; echo mine > out/c.tif; " UPSCALE "in/* out");
    assert_contains(run.err, "out/a.npy already exists");
    assert_contains(run.err, "out/b.hdr has been changed");
    assert_contains(run.err, "out/c.tif has been changed");
    assert_prints("mine\nmine\n", "cat out/a.npy out/c.tif");
    assert_statuses("mmm", UPSCALE "in/* out --overwrite");

    scratch_pines("a.npy", 60);
    shell_ends(1, "made from another cube", UPSCALE "a.npy out");
    shell_ends(1, "is an input", UPSCALE "in/a.npy in --overwrite");
    shell_ends(1, "out/a.npy is an input",
               "ln -s out/a.npy z.npy; " UPSCALE "in/a.npy z.npy out --overwrite --scale 3");
}

TEST(namesakes_get_outputs_of_their_own)
{
    shell_ok("mkdir -p one/raw two/raw");
    scratch_pines("one/raw/x.npy", 0);
    scratch_pines("two/raw/x.npy", 20);
    scratch_pines("y.npy", 40);
    scratch_pines("y.hdr", 60);
    scratch_pines("caf\xe9 100%.npy", 80);
    assert_statuses("mmmmm", UPSCALE "*/raw/x.npy y.npy y.hdr caf* out --format npy");
    assert_prints("caf\xe9 100%.npy\none-raw-x.npy\ntwo-raw-x.npy\ny-hdr.npy\ny-npy.npy\n",
                  "LC_ALL=C ls out");
    assert_statuses("s", UPSCALE "caf* out");
}

TEST(mistakes_are_refused_before_any_work)
{
    add_cubes();
    shell_ends(2, "must be a folder", UPSCALE "in/* --overwrite");
    shell_ends(2, "must be a folder", UPSCALE "in/* out.tif");
    shell_ends(
        2, "a cube of band images",
        "mkdir p q; cubelens convert in/a.npy p/1.tif --bands 1; cp p/1.tif p/2.tif; cp p/* q; " UPSCALE
        "p/ q/");
    shell_ends(2, "end a folder's name in /", UPSCALE "in/a.npy out");
    shell_ends(2, "--format takes", UPSCALE "in/* out --format png");
    shell_ends(2, "for an output folder", UPSCALE "in/a.npy out.tif --format tif");
    shell_ends(2, "one scene", "cubelens upscale in/* out --guide in/c.tif");
    shell_ends(2, "give --scale", "cubelens upscale in/* out");
    shell_ends(2, "needs a --model", "cubelens classify in/* out --labels in/a.npy");
    assert_prints("in\np\nq\n", "ls -A");
}

#define TRAIN                                                                                                \
    "cubelens train classifier in/a.npy --labels points.csv --method svm --validate random -o "              \
    "m.safetensors --overwrite --threads 1 >&2; "

static void add_points(void)
{
    const char *text = "row,col,class\n";
    for (int i = 0; i < 24; i++)
        text = cbl_pool_printf(&scratch_pool, "%s%d,%d,%d\n", text, i % 12, i < 12 ? 1 : 15, 1 + i / 12);
    scratch_text("points.csv", text);
}

TEST(maps_come_with_their_extras_and_past_a_bad_file)
{
    add_cubes();
    add_points();
    scratch_text("in/b2.tif", "no cube");
    const tool_run run =
        shell_ends(1, "1 of 4 cubes failed:\n  in/b2.tif",
                   TRAIN CLASSIFY "in/* out --confidence sure/ --table areas.csv --report pages/map.html");
    assert_string_equal(statuses(run), "mmfm");
    shell_ok(CLASSIFY "in/c.tif c.tif --confidence s.tif --table t.csv; cmp c.tif out/c.tif; cmp s.tif "
                      "sure/c.tif; cmp t.csv out/c-areas.csv; test -f pages/b-map.html");
    assert_statuses("sms", "rm in/b2.tif sure/b.img; " CLASSIFY
                           "in/* out --confidence sure --table areas.csv --report pages/map.html");
    assert_statuses("mmm", "echo 5,5,2 >> points.csv; " TRAIN CLASSIFY
                           "in/* out --confidence sure --table areas.csv --report pages/map.html");
    shell_ends(2, "written twice", CLASSIFY "in/* out --confidence out/");

    assert_statuses("mmm", CLASSIFY "in/* more --novelty odd/ --probabilities p.npy");
    shell_ok(
        CLASSIFY
        "in/c.tif d.tif --novelty n.tif --probabilities p.npy; cmp n.tif odd/c.tif; cmp p.npy more/c-p.npy");
    assert_statuses("ssm", "rm more/c-p.npy; " CLASSIFY "in/* more --novelty odd/ --probabilities p.npy");
    shell_ends(2, "written twice", CLASSIFY "in/* more --novelty odd/ --probabilities odd/");
    shell_ends(1, "input", CLASSIFY "in/* more --probabilities in/ --overwrite");
}

static void interrupt(int signal_number)
{
    /* Tiny tiles would take minutes over the second cube. */
    pid_t child = start_program(shell_args("exec " UPSCALE "in/a.npy slow.npy in/c.tif out --tile 2"));
    for (int tries = 0; tries < 6000 && !file_exists(scratch("out/.cubelens/slow.lock")); tries++)
        nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    nanosleep(&(struct timespec){.tv_nsec = 100000000}, NULL);
    kill(child, signal_number);
    assert_int_equal(finish_program(child).code, 128 + signal_number);
    assert_prints("a.npy\n", "ls out");
}

TEST(the_same_command_finishes_after_a_signal)
{
    add_cubes();
    shell_ok("cp " INDIAN_PINES "/cube.npy slow.npy");
    interrupt(SIGTERM);
    assert_prints(".cubelens\na.npy\na.json\n", "LC_ALL=C ls -A out; ls out/.cubelens");
    interrupt(SIGKILL);
    scratch_pines("slow.npy", 60);
    assert_statuses("smm", UPSCALE "in/a.npy slow.npy in/c.tif out");
    assert_prints(".cubelens\na.npy\nc.tif\nslow.npy\n", "LC_ALL=C ls -A out");
    /* As if it had been killed between an output's rename and the end of its record. */
    assert_statuses("m", "sed -i 's/\"result\"/\"none\"/' out/.cubelens/a.json; " UPSCALE "in/a.npy out");
}

TEST(the_library_gives_a_result_beside_the_failure)
{
    add_cubes();
    cbl_result *result;
    cbl_options *options = cbl_options_new();
    assert_int_equal(cbl_options_set(options, "scale", "2", &err), CBL_OK);
    const char *cubes[] = {scratch("in/none.npy"), scratch("in/a.npy")};
    assert_int_equal(cbl_upscale_many(cubes, 2, scratch("out"), options, &result, &err), CBL_ERR_INPUT);
    assert_contains(err.message, "none.npy");
    assert_true(cbl_result_number(result, "made") == 1 && cbl_result_number(result, "failed") == 1);
    assert_int_equal(cbl_upscale_many(cubes + 1, 1, scratch("out"), options, NULL, NULL), CBL_OK);
    assert_int_equal(cbl_classify_many(cubes, 0, scratch("out"), NULL, NULL, NULL), CBL_ERR_USAGE);
    cbl_result_free(result);
    cbl_options_free(options);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(each_cube_gets_what_it_would_get_alone),
        SCRATCH_TEST(whatever_changes_a_result_has_it_made_again),
        SCRATCH_TEST(only_its_own_files_are_replaced),
        SCRATCH_TEST(namesakes_get_outputs_of_their_own),
        SCRATCH_TEST(mistakes_are_refused_before_any_work),
        SCRATCH_TEST(maps_come_with_their_extras_and_past_a_bad_file),
        SCRATCH_TEST(the_same_command_finishes_after_a_signal),
        SCRATCH_TEST(the_library_gives_a_result_beside_the_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
