/* Prints the man page, in the macros of man(7). */
#include <stdio.h>

#include "base/json.h"
#include "cli/help.h"
#include "describe.h"

/* Prints escaped text and a newline. Each line starts with a zero-width character, so that troff cannot take
 * it for a request. */
static void print_text(const char *text)
{
    for (fputs("\\&", stdout); *text; text++) {
        if (*text == '\\')
            fputs("\\e", stdout);
        else if (*text == '-')
            fputs("\\-", stdout);
        else if (*text == '\'')
            fputs("\\(aq", stdout);
        else if (*text == '\n')
            fputs("\n\\&", stdout);
        else
            putchar(*text);
    }
    putchar('\n');
}

static void print_item(const char *term, const char *meaning)
{
    fputs(".TP\n.B ", stdout);
    print_text(term);
    print_text(meaning);
}

/* Prints the flags, and releases the list. */
static void print_flags(json_t *flags)
{
    size_t i;
    json_t *flag;
    json_array_foreach (flags, i, flag) {
        const char *value = cbl_option_placeholder(flag);
        cbl_text_buffer term = {""};
        cbl_text_append(&term, "--%s%s%s", cbl_text_at(flag, "name"), value ? " " : "", value ? value : "");
        print_item(term.text, cbl_option_help(flag).text);
    }
    json_decref(flags);
}

static void print_command(const cbl_command_entry *entry)
{
    const cbl_command *command = entry->command;
    printf(".SS cubelens %s ", command->name);
    print_text(command->arguments);
    print_text(command->details ? command->details : command->summary);
    puts(".PP\n.RS 4\n.nf");
    print_text(command->example);
    puts(".fi\n.RE");
    print_flags(own_flags(entry));
}

static void print_methods(void)
{
    json_t *methods = methods_for(NULL), *method;
    size_t i;
    json_array_foreach (methods, i, method) {
        cbl_text_buffer meaning = {""};
        cbl_text_append(&meaning, "%s: %s", cbl_text_at(method, "task"), cbl_text_at(method, "summary"));
        print_item(cbl_text_at(method, "name"), meaning.text);
    }
    json_decref(methods);
}

void print_manual(void)
{
    printf(".TH CUBELENS 1 \"\" \"cubelens %s\" \"User Commands\"\n.nh\n.ad l\n", cbl_version());
    puts(".SH NAME\ncubelens \\- upscale and classify hyperspectral images\n.SH SYNOPSIS");
    print_text("cubelens COMMAND INPUT... [OUTPUT] [FLAGS]");
    puts(".SH DESCRIPTION");
    print_text(
        "Inputs come first and the output last, whose extension chooses its format. Flags go anywhere. "
        "Bands count from 1. An output appears whole or not at all, and never replaces an input. The "
        "result goes to stdout, and progress and notices to stderr.");
    for (const cbl_command_entry *entry = cbl_commands; entry->command; entry++)
        print_item(entry->command->name, entry->command->summary);
    puts(".SH FLAGS OF EVERY COMMAND");
    print_flags(common_flags());
    puts(".SH COMMANDS");
    for (const cbl_command_entry *entry = cbl_commands; entry->command; entry++) print_command(entry);
    puts(".SH METHODS");
    print_text("'cubelens methods NAME' gives a method's source, and its options for --set.");
    print_methods();
    puts(".SH ENVIRONMENT");
    print_item("CUBELENS_ISA", "caps the instruction set that --version names");
    print_item("OMP_NUM_THREADS", "the default of --threads");
    print_item("TMPDIR", "where compressed inputs that exceed --ram are unpacked");
    puts(".SH EXIT STATUS\n0 when done, 1 on failure, and 2 on wrong usage.");
}
