/* Prints the completion scripts for bash and zsh. They complete commands, flags, choices and method names,
 * and anything else as a file. */
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "cli/help.h"
#include "describe.h"

static json_t *all_flags(const cbl_command_entry *entry)
{
    json_t *flags = own_flags(entry), *common = common_flags();
    json_array_extend(flags, common);
    json_decref(common);
    return flags;
}

static cbl_text_buffer method_names(const cbl_command *command)
{
    cbl_text_buffer words = {""};
    json_t *methods = methods_for(command), *method;
    size_t i;
    json_array_foreach (methods, i, method) cbl_text_append(&words, " %s", cbl_text_at(method, "name"));
    json_decref(methods);
    return words;
}

/* The values that a flag can take, each after a space; empty if they cannot be listed. */
static cbl_text_buffer values_of(const json_t *flag, const cbl_command *command)
{
    if (!strcmp(cbl_text_at(flag, "name"), "method")) return method_names(command);
    cbl_text_buffer words = {""};
    json_t *choice;
    size_t i;
    json_array_foreach (json_object_get(flag, "choices"), i, choice)
        cbl_text_append(&words, " %s", json_string_value(choice));
    return words;
}

static bool takes_method(const cbl_command *command)
{
    return !strcmp(command->name, "methods");
}

/* Prints the shell code that finds which command was typed, for both shells. Its variable `typed` holds the
 * words before the cursor, with spaces around each. */
static void print_command_search(void)
{
    printf("    local commands=(");
    for (const cbl_command_entry *entry = cbl_commands; entry->command; entry++)
        printf(" '%s'", entry->command->name);
    puts(" )\n"
         "    local command= earliest=${#typed} before name next=\n"
         "    for name in \"${commands[@]}\"; do\n"
         "        before=${typed%% $name *}\n"
         "        if (( ${#before} < earliest )); then command=$name earliest=${#before}; fi\n"
         "        if [[ $typed == *\" ${name% *} \" ]]; then next+=\" ${name#* }\"; fi\n"
         "    done\n"
         "    [[ $next ]] || next=${commands[@]% *}");
}

void print_bash(void)
{
    puts("_cubelens() {\n"
         "    local word=$2 previous=$3 typed=\" ${COMP_WORDS[*]:1:COMP_CWORD-1} \" flags= offers=\n"
         "    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD-2]}");
    print_command_search();
    puts("    case $command in");
    for (const cbl_command_entry *entry = cbl_commands; entry->command; entry++) {
        const cbl_command *command = entry->command;
        json_t *flags = all_flags(entry), *flag;
        size_t i;
        printf("    '%s')\n        flags='%s", command->name, strstr(command->arguments, " -o ") ? "-o" : "");
        json_array_foreach (flags, i, flag) printf(" --%s", cbl_text_at(flag, "name"));
        printf("'\n        case $previous in\n");
        json_array_foreach (flags, i, flag) {
            const cbl_text_buffer values = values_of(flag, command);
            if (*values.text)
                printf("        --%s) offers='%s' ;;\n", cbl_text_at(flag, "name"), values.text);
        }
        if (takes_method(command)) printf("        methods) offers='%s' ;;\n", method_names(NULL).text);
        puts("        esac ;;");
        json_decref(flags);
    }
    puts("    *) offers=$next flags='--help --version' ;;\n"
         "    esac\n"
         "    [[ $word != -* ]] || offers=$flags\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"$offers\" -- \"$word\" | sort -u)\n"
         "}\n"
         "complete -o default -F _cubelens cubelens");
}

/* Escapes text for use within single quotes and the brackets of zsh's _arguments. */
static void print_zsh_text(const char *text)
{
    for (; *text; text++) {
        if (strchr("[]:\\", *text)) putchar('\\');
        if (*text == '\'') fputs("'\\'", stdout);
        putchar(*text);
    }
}

static void print_zsh_flag(const json_t *flag, const cbl_command *command)
{
    const char *value = cbl_option_placeholder(flag);
    const cbl_text_buffer values = values_of(flag, command);
    printf(" \\\n        '*--%s%s[", cbl_text_at(flag, "name"), value ? "=" : "");
    print_zsh_text(cbl_text_at(flag, "help"));
    putchar(']');
    if (value && *values.text) printf(":%s:(%s)", value, values.text + 1);
    if (value && !*values.text) printf(":%s:_files", value);
    putchar('\'');
}

void print_zsh(void)
{
    puts("#compdef cubelens\n    local typed=\" ${words[2,CURRENT-1]} \"");
    print_command_search();
    puts("    case $command in");
    for (const cbl_command_entry *entry = cbl_commands; entry->command; entry++) {
        const cbl_command *command = entry->command;
        json_t *flags = all_flags(entry), *flag;
        size_t i;
        printf("    '%s') _arguments -S", command->name);
        json_array_foreach (flags, i, flag) print_zsh_flag(flag, command);
        if (strstr(command->arguments, " -o ")) printf(" '-o[the output]:file:_files'");
        if (takes_method(command))
            printf(" '*:method:(%s)' ;;\n", method_names(NULL).text + 1);
        else
            puts(" '*:file:_files' ;;");
        json_decref(flags);
    }
    puts("    *) compadd -- ${=next} ;;\n    esac");
}
