#include "manual.h"

#include <ctype.h>

#include "base/numbers.h"
#include "base/text.h"
#include "cli/help.h"
#include "launcher/usage.h"

static const struct {
    const char *names;
    const char *effect;
} VARIABLES[] = {
    {"HIP_VISIBLE_DEVICES, CUDA_VISIBLE_DEVICES, ROCR_VISIBLE_DEVICES",
     "Choose and number the visible GPUs, as they do for HIP."},
    {"ROCM_PATH", "The ROCm whose HIP is loaded (default: /opt/rocm)."},
    {"LD_LIBRARY_PATH", "Where to find UCX, if the system's loader does not."},
    {"UCX_TLS, UCX_NET_DEVICES", "Choose UCX's transports and devices, as in any UCX program."},
    {"NO_COLOR", "Turns colour off. Colour is used only on a terminal."},
};

/* One line of roff, after `request` if that is not empty. */
__attribute__((format(printf, 3, 4))) static void line(FILE *out, const char *request,
                                                       const char *format, ...)
{
    char text[1024] = "";
    va_list arguments;
    va_start(arguments, format);
    text_append_list(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(out, "%s%s%s", request, *request ? " " : "", text[0] == '.' ? "\\&" : "");
    /* Left alone, roff would typeset these as hyphens and quotes that a shell does not know. */
    for (const char *at = text; *at; at++) {
        if (*at == '-')
            fputs("\\-", out);
        else if (*at == '\\')
            fputs("\\e", out);
        else if (*at == '\'')
            fputs("\\(aq", out);
        else if (*at == '"')
            fputs("\\(dq", out);
        else
            fputc(*at, out);
    }
    fputc('\n', out);
}

static void print_head(const char *name, const char *summary, FILE *out)
{
    fputs(".TH ", out);
    for (const char *at = name; *at; at++)
        fputc(toupper((unsigned char)*at), out);
    fputs(" 1 \"\" \"sdmabench " SDMABENCH_VERSION "\"\n.nh\n.ad l\n.SH NAME\n", out);
    fprintf(out, "%s ", name);
    line(out, "", "- %s", summary);
    fputs(".SH SYNOPSIS\n", out);
}

static void print_entry(const char *term, const char *text, FILE *out)
{
    line(out, ".TP\n.B", "%s", term);
    line(out, "", "%s", text);
}

static void print_example(const char *example, FILE *out)
{
    fputs(".SH EXAMPLE\n", out);
    line(out, "", "%s", example);
}

static void print_exit_codes(FILE *out)
{
    fputs(".SH EXIT STATUS\n", out);
    for (size_t code = 0; code < COUNT_OF(EXIT_CODE_MEANINGS); code++) {
        fprintf(out, ".TP\n.B %zu\n", code);
        line(out, "", "%s", EXIT_CODE_MEANINGS[code]);
    }
}

static void print_see_also(const char *page, FILE *out)
{
    fprintf(out, ".SH SEE ALSO\n.BR %s (1),\n", page);
    fputs("and the manual in share/doc/sdmabench under the installation's prefix.\n", out);
}

void man_print_overview(FILE *out)
{
    print_head("sdmabench", SDMABENCH_SUMMARY, out);
    fputs(".B sdmabench\n[COMMAND] [OPTION]...\n.SH DESCRIPTION\n", out);
    line(out, "",
         "sdmabench picks SDMA copy engines from KFD's topology, submits copy packets to them "
         "directly, and compares them with runtime, kernel and UCX copies. Every row's data is "
         "checked. Rates are decimal GB/s, with bytes counted once. Data goes to standard output; "
         "progress and warnings go to standard error.");
    fputs(".PP\n", out);
    line(out, "", "%s", help_notation(COMMAND_BENCH).text);
    fputs(".SH COMMANDS\n", out);
    for (enum command_id id = 0; id < COMMAND_COUNT; id++) {
        print_entry(COMMANDS[id]->name, COMMANDS[id]->summary, out);
        fprintf(out, ".br\n.BR sdmabench\\-%s (1)\n", COMMANDS[id]->name);
    }
    fputs(".SH HARDWARE TESTS\n", out);
    line(out, "",
         "'sdmabench-hardware prepare DIR' writes a CTest suite that tries this node's GPUs, from "
         "the "
         "least to the most risky step. 'ctest --test-dir DIR -L hardware' runs it.");
    fputs(".SH ENVIRONMENT\n", out);
    for (size_t i = 0; i < COUNT_OF(VARIABLES); i++)
        print_entry(VARIABLES[i].names, VARIABLES[i].effect, out);
    print_exit_codes(out);
    fputs(".SH EXAMPLES\n.nf\n", out);
    for (size_t i = 0; i < COUNT_OF(FIRST_EXAMPLES); i++)
        line(out, "", "%s", FIRST_EXAMPLES[i]);
    fputs(".fi\n", out);
    print_see_also("kfdsim", out);
}

void man_print_command(enum command_id id, FILE *out)
{
    const struct command *command = COMMANDS[id];
    print_head(text_of("sdmabench-%s", command->name).text, command->summary, out);
    line(out, ".B", "sdmabench %s", command->name);
    line(out, "", "[OPTION]... %s", command->operands ? command->operands : "");
    fputs(".SH DESCRIPTION\n", out);
    line(out, "", "%s", command->details);
    fputs(".SH OPTIONS\n", out);
    line(out, "", "%s", help_notation(id).text);
    for (size_t i = 0; i < OPTION_ROW_COUNT; i++) {
        if (!option_applies(&OPTION_ROWS[i], id))
            continue;
        struct option_help help = help_for_option(&OPTION_ROWS[i], id);
        if (help.heading)
            line(out, ".SS", "%s", help.heading);
        print_entry(help.names, help.text, out);
    }
    print_exit_codes(out);
    print_example(command->example, out);
    print_see_also("sdmabench", out);
}

void man_print_kfdsim(FILE *out)
{
    char text[256];
    print_head("kfdsim", KFDSIM_SUMMARY, out);
    line(out, ".B kfdsim\n\\&", KFDSIM_SYNOPSIS);
    fputs(".SH DESCRIPTION\n", out);
    line(out, "",
         "kfdsim preloads a library that stands in for /dev/kfd, the render nodes and their sysfs "
         "files, so unmodified programs run on it with the real libhsakmt, libdrm, ROCr and HIP. "
         "It needs no GPU and no root.");
    fputs(".SH OPTIONS\n", out);
    for (size_t i = 0; i < KFDSIM_OPTION_COUNT; i++) {
        const struct kfdsim_option *option = &KFDSIM_OPTIONS[i];
        TEXT_FORMAT(text, "--%s %s", option->name, option->value_name ? option->value_name : "");
        print_entry(text, option->help, out);
    }
    machine_names(text, sizeof text);
    fprintf(out, ".SH MACHINES\n%s. The first is the default.\n", text);
    fputs(".SH FAULTS\n" KFDSIM_FAULTS_NOTE ".\n.PP\n.nf\n", out);
    for (size_t i = 0; i < KFDSIM_FAULT_FORM_COUNT; i++)
        line(out, "", "%s", KFDSIM_FAULT_FORMS[i]);
    fputs(".fi\n.SH EXIT STATUS\n", out);
    line(out, "",
         "The command's, except that 0 becomes 4 after a violation of the driver's or an engine's "
         "rules. kfdsim's own errors are 2 for bad usage, and 5 if it can't start.");
    print_example(KFDSIM_EXAMPLE, out);
    print_see_also("sdmabench", out);
}
