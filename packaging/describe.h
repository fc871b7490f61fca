/* The program `describe`, which prints the man page or a shell's completion from the tool's own tables. */
#pragma once

#include "cli/parse.h"

/* Each returns a new list from cbl_option_describe: a command's own flags, and those of every command. */
json_t *own_flags(const cbl_entry *entry);
json_t *common_flags(void);
/* The methods that suit a command, or all for NULL, as a new list from cbl_methods. */
json_t *methods_for(const cbl_command *command);
const char *text_of(const json_t *object, const char *key);

void print_manual(void);
void print_bash(void);
void print_zsh(void);
