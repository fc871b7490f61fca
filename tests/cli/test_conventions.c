/* What every command shares: flags, help, exit codes and signals. */
#include <string.h>
#include <unistd.h>

#include "support/tool.h"

static const char cube[] = INDIAN_PINES "/cube.npy";

TEST(flags_go_anywhere_in_either_form)
{
    tool_run run = run_ok("degrade", cube, scratch("a.npy"), "--scale", "5", "--snr", "-3", "--json");
    assert_near(run_number(run, "rows"), 29, 0);
    assert_string_equal(run.err, "");
    run_ok("--snr=-3", "--scale", "2", "degrade", "--quiet", cube, "--scale=5", scratch("b.npy"));
    assert_true(files_equal(scratch("a.npy"), scratch("b.npy")));
}

TEST(two_dashes_end_the_flags)
{
    assert_int_equal(chdir(scratch("")), 0);
    run_ok("degrade", "--scale", "5", "--", cube, "--odd.npy");
    assert_true(file_exists(scratch("--odd.npy")));
    assert_int_equal(chdir(SOURCE_DIR), 0);
}

TEST(wrong_usage_exits_with_2)
{
    const char *out = scratch("a.npy");
    run_fails(2, "Usage:", "--json");
    run_fails(2, "did you mean 'degrade'?", "degarde", cube, out);
    run_fails(2, "did you mean '--scale'?", "degrade", cube, out, "--sclae", "2");
    run_fails(2, "did you mean '--scale'?", "degrade", cube, out, "-scale", "2");
    run_fails(2, "--scale is required", "degrade", cube, out);
    run_fails(2, "--scale needs a value", "degrade", cube, out, "--scale", "--json");
    run_fails(2, "--scale: expected a whole number", "degrade", cube, out, "--scale", "2.5");
    run_fails(2, "--threads: expected", "degrade", cube, out, "--scale", "2", "--threads", "0");
    run_fails(2, "--json: expected true or false", "degrade", cube, out, "--scale", "2", "--json=maybe");
    run_fails(2, "OUT is missing", "degrade", cube, "--scale", "2");
    run_fails(2, "'extra' is one argument too many", "degrade", cube, out, "extra", "--scale", "2");
    run_fails(2, "the arguments are IN OUT", "degrade", cube, "-o", out, "--scale", "2");
    run_fails(2, "argument 2 is empty", "degrade", cube, "", "--scale", "2");
    assert_int_equal(scratch_count(), 0);
}

TEST(a_failure_exits_with_1_and_changes_nothing)
{
    const char *out = scratch_text("a.npy", "old");
    run_fails(1, "none.npy", "degrade", scratch("none.npy"), scratch("b.npy"), "--scale", "2");
    run_fails(1, "--overwrite", "degrade", cube, out, "--scale", "2");
    run_fails(1, "--ram", "degrade", cube, out, "--scale", "2", "--overwrite", "--ram", "1K");
    assert_string_equal(file_contents(out, NULL), "old");
    assert_int_equal(scratch_count(), 1);
    run_ok("degrade", cube, out, "--scale", "2", "--overwrite");
    run_fails(1, "is an input", "degrade", out, out, "--scale", "2", "--overwrite");
}

TEST(results_are_a_table_and_notices_can_be_silenced)
{
    const char *small = scratch("a.npy");
    run_ok("degrade", cube, small, "--scale", "8");
    tool_run run = run_ok("compare", small, small);
    assert_contains(run.out, "\nrmse    0\nssim    1\n");
    assert_contains(run.err, "note: ");
    tool_run quiet = run_ok("compare", small, small, "--quiet");
    assert_string_equal(quiet.out, run.out);
    assert_string_equal(quiet.err, "");
}

TEST(a_name_that_is_not_utf8_still_gives_json)
{
    tool_run run = run_ok("degrade", cube, scratch("bl\xe9.npy"), "--scale", "5", "--json");
    assert_near(run_number(run, "cols"), 29, 0);
    assert_true(file_exists(scratch("bl\xe9.npy")));
}

TEST(every_command_has_help_with_an_example)
{
    char *overview = (char *)run_ok("--help").out;
    int count = 0;
    for (char *line = strtok(overview, "\n"); line; line = strtok(NULL, "\n")) {
        if (strncmp(line, "  ", 2) != 0) continue;
        char *name = line + 2;
        *strstr(name, "  ") = '\0';
        const char *example = cbl_pool_printf(&scratch_pool, "Example:\n  cubelens %s", name);
        char *space = strchr(name, ' ');
        if (space) *space = '\0';
        assert_contains(run_ok("--help", name, space ? space + 1 : NULL).out, example);
        count++;
    }
    assert_true(count >= 2);
    assert_contains(run_ok("help", "split").out, "(default: 0)");
}

TEST(the_version_names_the_instruction_set)
{
    const char *capped[] = {"/usr/bin/env", "CUBELENS_ISA=portable", TOOL_PATH, "--version", NULL};
    assert_string_equal(run_program(capped).out,
                        cbl_pool_printf(&scratch_pool, "cubelens %s (portable)\n", cbl_version()));
}

TEST(failed_writes_are_noticed)
{
    tool_run run =
        run_program((const char *[]){"/bin/sh", "-c", "\"$0\" --help >/dev/full", TOOL_PATH, NULL});
    assert_int_equal(run.code, 1);
    assert_contains(run.err, "standard output");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(flags_go_anywhere_in_either_form),
        SCRATCH_TEST(two_dashes_end_the_flags),
        SCRATCH_TEST(wrong_usage_exits_with_2),
        SCRATCH_TEST(a_failure_exits_with_1_and_changes_nothing),
        SCRATCH_TEST(results_are_a_table_and_notices_can_be_silenced),
        SCRATCH_TEST(a_name_that_is_not_utf8_still_gives_json),
        SCRATCH_TEST(every_command_has_help_with_an_example),
        SCRATCH_TEST(the_version_names_the_instruction_set),
        SCRATCH_TEST(failed_writes_are_noticed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
