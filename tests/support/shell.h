/* Command lines as users type them, with patterns and all. */
#pragma once

#include "support/tool.h"

/* The arguments for a shell that runs `script` in the scratch folder, with the tool as `cubelens`. */
const char *const *shell_args(const char *script);

/* The test fails unless the script exits with `code` and says `words` on stderr. */
#define shell_ends(code, words, script) check_shell(script, code, words, __FILE__, __LINE__)
#define shell_ok(script) shell_ends(0, "", script)
tool_run check_shell(const char *script, int code, const char *words, const char *file, int line);

/* A small cube cut from Indian Pines at row `top`. */
const char *scratch_pines(const char *name, int top);
