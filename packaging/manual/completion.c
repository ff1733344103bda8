#include "manual.h"

#include "cli/help.h"
#include "launcher/usage.h"

/*
 * It needs nothing from the bash-completion package. Where it offers nothing, "-o default" has
 * bash complete file names. It reads the line itself, as COMP_WORDS is also split at '=' and ':'.
 */
static const char SCRIPT[] =
    "# Sets words, current and previous, taking --name=value as two words.\n"
    "_sdmabench_split() {\n"
    "    local line=${COMP_LINE:0:COMP_POINT}\n"
    "    current=${line##*[[:space:]]}\n"
    "    read -ra words <<<\"${line%\"$current\"}\"\n"
    "    if [[ $current == --*=* ]]; then\n"
    "        words+=(\"${current%%=*}\")\n"
    "        current=${current#*=}\n"
    "    fi\n"
    "    previous=${words[-1]}\n"
    "    COMPREPLY=()\n"
    "}\n\n"
    "# Offers the words that fit what follows the last comma.\n"
    "_sdmabench_offer() {\n"
    "    local last=${current##*,}\n"
    "    mapfile -t COMPREPLY < <(compgen -P \"${current%\"$last\"}\" -W \"$1\" -- \"$last\")\n"
    "}\n\n"
    "_sdmabench() {\n"
    "    local words current previous word command= values\n"
    "    _sdmabench_split\n"
    "    for word in \"${words[@]:1}\"; do\n"
    "        [[ -n $command || \" $_sdmabench_commands \" != *\" $word \"* ]] || command=$word\n"
    "    done\n"
    "    if _sdmabench_values \"${command:-bench}\" \"$previous\"; then\n"
    "        _sdmabench_offer \"$values\"\n"
    "    elif [[ $current == -* ]]; then\n"
    "        _sdmabench_offer \"$(_sdmabench_options \"${command:-bench}\")\"\n"
    "    elif [[ -z $command ]]; then\n"
    "        _sdmabench_offer \"$_sdmabench_commands\"\n"
    "    fi\n"
    "}\n\n"
    "_kfdsim() {\n"
    "    local words current previous\n"
    "    _sdmabench_split\n"
    "    if [[ $previous == -- ]]; then\n"
    "        mapfile -t COMPREPLY < <(compgen -c -- \"$current\")\n"
    "    elif [[ \" ${words[*]} \" == *\" -- sdmabench \"* ]]; then\n"
    "        _sdmabench\n"
    "    elif [[ $previous == --machine ]]; then\n"
    "        _sdmabench_offer \"$_kfdsim_machines\"\n"
    "    elif [[ $current == -* && \" ${words[*]} \" != *\" -- \"* ]]; then\n"
    "        _sdmabench_offer \"$_kfdsim_options\"\n"
    "    fi\n"
    "}\n\n"
    "complete -o default -F _sdmabench sdmabench\n"
    "complete -o default -F _kfdsim kfdsim\n";

static void print_lists(FILE *out)
{
    char machines[256];
    machine_names(machines, sizeof machines);
    fputs("_kfdsim_machines='", out);
    for (const char *at = machines; *at; at++)
        if (*at != ',')
            fputc(*at, out);
    fputs("'\n_kfdsim_options='", out);
    for (size_t i = 0; i < KFDSIM_OPTION_COUNT; i++)
        fprintf(out, " --%s", KFDSIM_OPTIONS[i].name);
    fputs("'\n_sdmabench_commands='", out);
    for (enum command_id id = 0; id < COMMAND_COUNT; id++)
        fprintf(out, " %s", COMMANDS[id]->name);
    fputs("'\n\n", out);
}

static void print_options(FILE *out)
{
    fputs("_sdmabench_options() {\n    case $1 in\n", out);
    for (enum command_id id = 0; id < COMMAND_COUNT; id++) {
        fprintf(out, "    %s) echo", COMMANDS[id]->name);
        for (size_t i = 0; i < OPTION_ROW_COUNT; i++)
            if (option_applies(&OPTION_ROWS[i], id))
                fprintf(out, " --%s", OPTION_ROWS[i].name);
        fputs(" ;;\n", out);
    }
    fputs("    esac\n}\n\n", out);
}

static void print_values_of(const struct option_row *row, enum command_id id, const char *command,
                            FILE *out)
{
    fprintf(out, "    %s/--%s", command, row->name);
    if (row->letter)
        fprintf(out, " | %s/-%c", command, row->letter);
    fputs(") values=\"", out);
    if (row->offset == offsetof(struct options, simulate))
        fputs("$_kfdsim_machines", out);
    for (size_t i = 0; row->choices && row->choices[i]; i++)
        if (help_offers_choice(row, id, i))
            fprintf(out, " %s", row->choices[i]);
    fputs("\" ;;\n", out);
}

static void print_values(FILE *out)
{
    fputs("# Sets values, or fails if option $2 of command $1 takes none.\n"
          "_sdmabench_values() {\n    case $1/$2 in\n",
          out);
    for (const struct option_row *row = OPTION_ROWS; row < OPTION_ROWS + OPTION_ROW_COUNT; row++) {
        if (row->choices && (row->choices == FORMAT_NAMES || row->wordings)) {
            for (enum command_id id = 0; id < COMMAND_COUNT; id++)
                print_values_of(row, id, COMMANDS[id]->name, out);
        } else if (row->kind != VALUE_FLAG) {
            print_values_of(row, COMMAND_BENCH, "*", out);
        }
    }
    fputs("    *) return 1 ;;\n    esac\n}\n\n", out);
}

void completion_print(FILE *out)
{
    fputs("# bash completion for sdmabench and kfdsim, written from their option tables.\n\n", out);
    print_lists(out);
    print_options(out);
    print_values(out);
    fputs(SCRIPT, out);
}
