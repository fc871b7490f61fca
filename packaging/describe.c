#include "describe.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/result.h"
#include "base/json.h"

static json_t *extend(json_t *list, const cbl_option *table)
{
    json_t *more = cbl_option_describe(table);
    if (json_array_extend(list, more)) exit(EXIT_FAILURE);
    json_decref(more);
    return list;
}

json_t *own_flags(const cbl_command_entry *entry)
{
    json_t *list = json_array();
    for (int i = 0; i < CBL_MAX_OPTION_GROUPS; i++) extend(list, entry->operation->groups[i].table);
    return entry->operation->runs_networks ? extend(list, cbl_network_option_table) : list;
}

json_t *common_flags(void)
{
    return extend(extend(json_array(), cbl_job_option_table), cbl_tool_option_table);
}

json_t *methods_for(const cbl_command *command)
{
    const char *name = command ? command->name : "";
    const char *task = strstr(name, "upscale") ? "upscale" : strstr(name, "classif") ? "classify" : "";
    cbl_result *result;
    if (cbl_methods(NULL, &result, NULL)) exit(EXIT_FAILURE);
    json_t *list = json_array(), *method;
    size_t i;
    json_array_foreach (json_object_get(result->object, "methods"), i, method) {
        if (strstr(cbl_text_at(method, "task"), task)) json_array_append(list, method);
    }
    cbl_result_free(result);
    return list;
}

int main(int argc, char **argv)
{
    const char *kind = argc == 3 ? argv[1] : "";
    void (*print)(void) = !strcmp(kind, "man")    ? print_manual
                          : !strcmp(kind, "bash") ? print_bash
                          : !strcmp(kind, "zsh")  ? print_zsh
                                                  : NULL;
    if (!print) {
        fputs("Usage: describe man|bash|zsh FILE\n", stderr);
        return EXIT_FAILURE;
    }
    if (freopen(argv[2], "w", stdout)) {
        print();
        if (!fflush(stdout) && !ferror(stdout)) return EXIT_SUCCESS;
    }
    perror(argv[2]);
    return EXIT_FAILURE;
}
