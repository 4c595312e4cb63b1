#include "cli/args/help.h"

#include <string.h>

#include "cli/args/vendor_flags.h"

enum { WIDTH = 80, HELP_COLUMN = 28 };

/* Continues a line that has reached `indent`. A newline in `text` ends a paragraph. */
static void print_wrapped(const char *text, int indent, FILE *out)
{
    int column = indent;
    while (*text) {
        int length = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + length > WIDTH)
            column = fprintf(out, "\n%*s", indent, "") - 1;
        column += fprintf(out, "%s%.*s", column > indent ? " " : "", length, text);
        text += length;
        if (*text == '\n')
            column = fprintf(out, "\n\n%*s", indent, "") - 2;
        text += *text != '\0';
    }
    fputc('\n', out);
}

static void print_options(const char *title, enum command command, bool common, FILE *out)
{
    fprintf(out, "\n%s:\n", title);
    for (enum option option = 0; option < OPTION_COUNT; option++) {
        const struct option_info *info = option_info(option);
        if (option_is_common(option) != common || !command_takes(command, option))
            continue;
        int column =
            fprintf(out, "  --%s%s%s", info->name, *info->value_name ? " " : "", info->value_name);
        if (column > HELP_COLUMN - 2)
            column = fprintf(out, "\n") - 1;
        char help[256];
        snprintf(help, sizeof help, "%s%s", info->help, info->repeats ? " (repeatable)" : "");
        fprintf(out, "%*s", HELP_COLUMN - column, "");
        print_wrapped(help, HELP_COLUMN, out);
    }
}

static void print_vendor_flags(FILE *out)
{
    const struct flag_group *group;
    for (size_t i = 0; (group = vendor_flag_group(i)); i++) {
        char text[4096] = "";
        if (group->use == FLAG_ALIAS)
            snprintf(text, sizeof text, "The same as --%s:", option_info(group->option)->name);
        else
            snprintf(text, sizeof text, "%s%s:",
                     group->use == FLAG_REFUSED     ? "Refused; "
                     : group->use == FLAG_NO_EFFECT ? "No effect. "
                                                    : "",
                     group->about);
        fputc('\n', out);
        print_wrapped(text, 0, out);

        size_t used = 0;
        for (const char *at = group->names; *at && used < sizeof text; at += strspn(at, "= ")) {
            int length = (int)strcspn(at, "= ");
            used += (size_t)snprintf(text + used, sizeof text - used, "--%.*s ", length, at);
            at += length;
        }
        fputs("    ", out);
        print_wrapped(text, 4, out);
    }
}

static void print_example(const struct example *example, FILE *out)
{
    fprintf(out, "  # %s\n  xbprepare %s\n", example->about, example->line);
}

static void print_overview(FILE *out)
{
    fputs("xbprepare verifies, repairs and prepares MariaDB and XtraBackup backup chains.\n\n"
          "Usage: xbprepare COMMAND BASE [INC...] [OPTIONS]\n\nCommands:\n",
          out);
    for (enum command command = 0; command < COMMAND_VENDOR; command++)
        fprintf(out, "  %-9s%s\n", command_info(command)->name, command_info(command)->summary);
    fputs("\nA backup is a folder or an xbstream, compressed or not; - is standard input.\n"
          "\nExamples:\n",
          out);
    for (enum command command = 0; command < COMMAND_VENDOR; command++)
        print_example(&command_info(command)->examples[0], out);
    fputs("\nExit codes:\n", out);
    for (enum exit_code code = 0; code < EXIT_CODE_COUNT; code++)
        fprintf(out, "  %d  %s\n", code, exit_info(code)->meaning);
    fputs("\nMore: xbprepare COMMAND --help, or man xbprepare.\n"
          "For --prepare, --copy-back and the like: xbprepare help mariadb-backup.\n",
          out);
}

void help_print(enum command command, FILE *out)
{
    if (command == COMMAND_NONE) {
        print_overview(out);
        return;
    }
    const struct command_info *info = command_info(command);
    if (command == COMMAND_VENDOR)
        fprintf(out, "Usage: xbprepare %s\n\n", info->operands);
    else
        fprintf(out, "Usage: xbprepare %s %s [OPTIONS]\n\n", info->name, info->operands);
    print_wrapped(info->description, 0, out);
    print_options("Options", command, false, out);
    print_options("Common options", command, true, out);
    if (command == COMMAND_VENDOR)
        print_vendor_flags(out);
    fputs("\nExamples:\n", out);
    for (size_t i = 0; i < EXAMPLES_MAX && info->examples[i].line; i++)
        print_example(&info->examples[i], out);
}
