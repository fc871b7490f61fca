/* The program `describe`, which prints the man page or a shell's completion from the tool's own tables. */
#pragma once

#include "cli/parse.h"
#include "report/text.h"

/* Each returns a new list from cbl_option_describe: a command's own flags, and those of every command. */
json_t *own_flags(const cbl_command_entry *entry);
json_t *common_flags(void);
/* Returns a new list from cbl_methods, of the methods that suit a command, or of all for NULL. */
json_t *methods_for(const cbl_command *command);

void print_manual(void);
void print_bash(void);
void print_zsh(void);
