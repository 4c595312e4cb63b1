#include "generate.h"

static void put_roff(const char *text, FILE *out)
{
    fputs("\\&", out);
    for (; *text; text++) {
        if (*text == '\n')
            fputs("\n.PP\n\\&", out);
        else if (*text == '-')
            fputs("\\-", out);
        else
            fputc(*text, out);
    }
}

static void put_line(const char *before, const char *text, const char *after, FILE *out)
{
    fputs(before, out);
    put_roff(text, out);
    fprintf(out, "%s\n", after);
}

static void put_options(enum command command, bool common, FILE *out)
{
    for (enum option option = 0; option < OPTION_COUNT; option++) {
        const struct option_info *info = option_info(option);
        if (option_is_common(option) != common || !command_takes(command, option))
            continue;
        fputs(".TP\n\\fB\\-\\-", out);
        put_roff(info->name, out);
        put_line(*info->value_name ? "\\fR \\fI" : "", info->value_name, "\\fR", out);
        put_line("", info->help, info->repeats ? " (repeatable)" : "", out);
    }
}

static void put_synopsis(enum command command, FILE *out)
{
    fprintf(out, "\\fBxbprepare %s\\fR\n",
            command == COMMAND_VENDOR ? "" : command_info(command)->name);
    put_line("", command_info(command)->operands, "", out);
}

static void put_command(enum command command, FILE *out)
{
    const struct command_info *info = command_info(command);
    put_line(".SS ", info->name, command == COMMAND_VENDOR ? " command lines" : "", out);
    put_line("", info->description, "", out);
    put_options(command, false, out);
    fputs(".PP\n.EX\n", out);
    for (size_t i = 0; i < EXAMPLES_MAX && info->examples[i].line; i++) {
        put_line("# ", info->examples[i].about, "", out);
        put_line("xbprepare ", info->examples[i].line, "", out);
    }
    fputs(".EE\n", out);
}

void generate_man_page(FILE *out)
{
    fputs(".TH XBPREPARE 1 \"\" \"xbprepare " XBPREPARE_VERSION "\"\n.nh\n.ad l\n"
          ".SH NAME\n"
          "xbprepare \\- verify, repair and prepare MariaDB and XtraBackup backup chains\n"
          ".SH SYNOPSIS\n",
          out);
    for (enum command command = 0; command < COMMAND_NONE; command++) {
        fputs(command ? ".br\n" : "", out);
        put_synopsis(command, out);
    }
    fputs(".SH DESCRIPTION\n"
          "\\fBxbprepare\\fR turns a full backup and its incrementals into a data directory that\n"
          "a server starts on, or says why it cannot.\n"
          "It works on the files alone.\n.PP\n"
          "A backup is a folder, an xbstream or a tar.\n"
          "The last two may be in gzip, zstd, lz4, bzip2 or xz, and split into parts.\n"
          "A backup's files may be compressed or encrypted one by one.\n"
          "One backup may be \\fB\\-\\fR, a stream on standard input.\n"
          ".SH COMMANDS\n",
          out);
    for (enum command command = 0; command < COMMAND_NONE; command++)
        put_command(command, out);
    fputs(
        ".SH EXAMPLES\n"
        "Bring a server back from the newest backup in a folder:\n.PP\n.EX\n"
        "xbprepare restore /backups \\-\\-datadir /var/lib/mysql \\-\\-owner mysql\n.EE\n.PP\n"
        "Get a dropped table back, into the database \\fIrescue\\fR:\n.PP\n.EX\n"
        "xbprepare extract /backups \\-\\-table shop.orders | mariadb rescue\n.EE\n.PP\n"
        "Seal a backup as it is taken:\n.PP\n.EX\n"
        "mariadb\\-backup \\-\\-backup \\-\\-stream=xbstream | xbprepare seal \\- | zstd "
        ">monday.zst\n.EE\n"
        ".SH ONE PROGRAM FOR BOTH HALVES\n"
        "\\fBxbprepare\\-wrapper\\fR takes the place of the vendor's program. It sends backups to\n"
        "that program, which \\fBXBPREPARE_VENDOR\\fR can name, and all else to xbprepare.\n",
        out);
    fputs(".SH COMMON OPTIONS\n", out);
    put_options(COMMAND_APPLY, true, out);
    fputs(".SH EXIT STATUS\n", out);
    for (enum exit_code code = 0; code < EXIT_CODE_COUNT; code++) {
        fprintf(out, ".TP\n.B %d\n", code);
        put_line("", exit_info(code)->meaning, "", out);
    }
    fputs(".SH ENVIRONMENT\n"
          ".TP\n.B NO_COLOR\nTurns colour off.\n"
          ".TP\n.B TMPDIR\nWhere to unpack when there is no result to unpack beside;\n"
          "/var/tmp by default.\n"
          ".SH FINDINGS\n",
          out);
    for (enum code code = 0; code < CODE_COUNT; code++) {
        const struct code_info *info = code_info(code);
        fprintf(out, ".TP\n%s ", severity_name(info->severity));
        put_line("\\fB", info->text, "\\fR", out);
        put_line("", info->meaning, "", out);
        if (*info->hint)
            put_line("Hint: ", info->hint, ".", out);
    }
    fputs(
        ".SH SEE ALSO\n\\fBmariadb\\-backup\\fR(1), and the guides in /usr/share/doc/xbprepare.\n",
        out);
}

void generate_findings(FILE *out)
{
    static const struct {
        const char *title;
        const char *about;
    } kinds[] = {
        [KIND_USAGE] = {"The command line", "Exit 2."},
        [KIND_SURROUNDINGS] = {"The surroundings", "Exit 3. The backups may well be good."},
        [KIND_FATAL] = {"Errors that stop the chain", "Exit 1. No option goes on past these."},
        [KIND_CHAIN] = {"Errors about the whole chain",
                        "Exit 1. `--accept CODE` goes on, at your own risk."},
        [KIND_TABLE] = {"Errors about one tablespace",
                        "Exit 1. `--salvage` leaves the table out, unless it is the system or an "
                        "undo tablespace.\n`--accept CODE` keeps it as it is, at your own risk."},
        [KIND_ADVICE] = {"Warnings and notes", "These stop nothing."},
    };
    fputs("# Findings\n\n"
          "<!-- Made from src/support/codes.def by: cmake --build build --target update-findings "
          "-->\n\n"
          "Each finding has one of these codes. A code is never renamed, so scripts can match on "
          "it.\n",
          out);
    for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++) {
        fprintf(out, "\n## %s\n\n%s\n\n| Code | Meaning | What to do |\n|---|---|---|\n",
                kinds[kind].title, kinds[kind].about);
        for (enum code code = 0; code < CODE_COUNT; code++) {
            const struct code_info *info = code_info(code);
            if (info->kind != kind)
                continue;
            fprintf(out, "| `%s`", info->text);
            if (info->severity != SEVERITY_ERROR)
                fprintf(out, " (%s)", severity_name(info->severity));
            fputs(" | ", out);
            put_escaped(info->meaning, "|*<", out);
            fputs(" | ", out);
            put_escaped(info->hint, "|*<", out);
            fputs(" |\n", out);
        }
    }
}
