#include "generate.h"

static void put_accepted_codes(FILE *out)
{
    for (enum code code = 0; code < CODE_COUNT; code++)
        if (code_can_be_accepted(code))
            fprintf(out, "%s ", code_info(code)->text);
}

/* The vendor's lines have no command word, so theirs is the last case. */
static const char *pattern(enum command command)
{
    return command == COMMAND_VENDOR ? "*" : command_info(command)->name;
}

static void put_bash_value_case(enum value_kind kind, const char *action, FILE *out)
{
    const char *separator = "    ";
    for (enum option option = 0; option < OPTION_COUNT; option++) {
        if (option_info(option)->value == kind) {
            fprintf(out, "%s--%s", separator, option_info(option)->name);
            separator = " | ";
        }
    }
    fprintf(out, ")\n      %s\n      return ;;\n", action);
}

void generate_bash(FILE *out)
{
    fputs("# bash completion for xbprepare\n"
          "_xbprepare() {\n"
          "  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} words\n"
          "  local codes='",
          out);
    put_accepted_codes(out);
    fputs("'\n"
          "  COMPREPLY=()\n"
          "  # bash splits --option=value into three words.\n"
          "  if [[ $word == = ]]; then word=; elif [[ $before == = ]]; then\n"
          "    before=${COMP_WORDS[COMP_CWORD - 2]}\n"
          "  fi\n"
          "  case $before in\n",
          out);
    put_bash_value_case(VALUE_TEXT, "compopt +o default 2>/dev/null", out);
    put_bash_value_case(VALUE_FOLDER, "compopt +o default -o dirnames 2>/dev/null", out);
    put_bash_value_case(VALUE_CODE, "mapfile -t COMPREPLY < <(compgen -W \"$codes\" -- \"$word\")",
                        out);
    fputs("  esac\n  case ${COMP_WORDS[1]} in\n", out);
    for (enum command command = 0; command < COMMAND_NONE; command++) {
        fprintf(out, "    %s) words='", pattern(command));
        for (enum option option = 0; option < OPTION_COUNT; option++)
            if (command_takes(command, option))
                fprintf(out, "--%s ", option_info(option)->name);
        fputs("' ;;\n", out);
    }
    fputs("  esac\n"
          "  if [[ $word != -* ]]; then\n"
          "    ((COMP_CWORD == 1)) || return 0\n"
          "    words='",
          out);
    for (enum command command = 0; command < COMMAND_VENDOR; command++)
        fprintf(out, "%s ", command_info(command)->name);
    fputs("'\n"
          "  fi\n"
          "  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
          "}\n"
          "complete -o default -F _xbprepare xbprepare\n",
          out);
}

static void put_zsh_option(const struct option_info *info, FILE *out)
{
    fprintf(out, "        \"%s--%s%s[", info->repeats ? "*" : "", info->name,
            info->value == VALUE_NONE ? "" : "=");
    put_escaped(info->help, "[]:\"$`", out);
    fputc(']', out);
    if (info->value != VALUE_NONE) {
        fputc(':', out);
        put_escaped(info->value_name, ":", out);
        fputs(info->value == VALUE_FILE     ? ":_files"
              : info->value == VALUE_FOLDER ? ":_files -/"
              : info->value == VALUE_CODE   ? ":($codes)"
                                            : ": ",
              out);
    }
    fputs("\" \\\n", out);
}

void generate_zsh(FILE *out)
{
    fputs("#compdef xbprepare\n\nlocal command=$words[2] codes='", out);
    put_accepted_codes(out);
    fputs("'\nlocal -a subcommands=(\n", out);
    for (enum command command = 0; command < COMMAND_VENDOR; command++)
        fprintf(out, "  \"%s:%s\"\n", command_info(command)->name, command_info(command)->summary);
    fputs(")\n\n"
          "if [[ $command != -* ]]; then\n"
          "  if ((CURRENT == 2)); then\n"
          "    _describe command subcommands\n"
          "    return\n"
          "  fi\n"
          "  shift words\n"
          "  ((CURRENT--))\n"
          "fi\n\n"
          "case $command in\n",
          out);
    for (enum command command = 0; command < COMMAND_NONE; command++) {
        fprintf(out, "  %s)\n    _arguments -S \\\n", pattern(command));
        for (enum option option = 0; option < OPTION_COUNT; option++)
            if (command_takes(command, option))
                put_zsh_option(option_info(option), out);
        fputs("        '*:backup:_files' ;;\n", out);
    }
    fputs("esac\n", out);
}
