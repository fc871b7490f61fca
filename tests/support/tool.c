#include "support/tool.h"

#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

static FILE *out_file, *err_file;
static json_t *last_json;

pid_t start_program(const char *const *args)
{
    out_file = tmpfile();
    err_file = tmpfile();
    assert_true(out_file && err_file);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(out_file), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(err_file), STDERR_FILENO);
    pid_t child;
    assert_int_equal(posix_spawn(&child, args[0], &actions, NULL, (char *const *)args, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    return child;
}

static const char *read_and_close(FILE *file)
{
    fseek(file, 0, SEEK_END);
    size_t size = (size_t)ftell(file);
    char *text = CBL_NEW(&scratch_pool, char, size + 1);
    rewind(file);
    assert_int_equal(fread(text, 1, size, file), size);
    fclose(file);
    return text;
}

tool_run finish_program(pid_t child)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    tool_run run = {
        .code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
        .out = read_and_close(out_file),
        .err = read_and_close(err_file),
    };
    /* A sanitizer exits with 1, as a refusal does. */
    if (strstr(run.err, "Sanitizer") || strstr(run.err, "runtime error:")) fail_msg("%s", run.err);
    json_decref(last_json);
    run.json = last_json = json_loads(run.out, 0, NULL);
    return run;
}

tool_run run_program(const char *const *args)
{
    return finish_program(start_program(args));
}

double run_number(tool_run run, const char *key)
{
    const json_t *value = json_object_get(run.json, key);
    if (!json_is_number(value)) fail_msg("no number '%s' in: %s", key, run.out);
    return json_number_value(value);
}

tool_run check_run(tool_run run, int code, const char *words, const char *file, int line)
{
    if (run.code == code && strstr(run.err, words) && (code == 0 || !*run.out)) return run;
    print_error("exit %d, wanted %d \"%s\"\nstderr: %s\nstdout: %s\n", run.code, code, words, run.err,
                run.out);
    _fail(file, line);
    return run;
}

void check_contains(const char *text, const char *words, const char *file, int line)
{
    if (strstr(text, words)) return;
    print_error("\"%s\" is not in:\n%s\n", words, text);
    _fail(file, line);
}
