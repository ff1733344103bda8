/* kfdsim's command line, from which come its parser, help, man page and completion. */
#ifndef KFDSIM_LAUNCHER_USAGE_H
#define KFDSIM_LAUNCHER_USAGE_H

#include <stdio.h>

#define KFDSIM_SYNOPSIS "[OPTION]... -- COMMAND..."
#define KFDSIM_SUMMARY "Run a command on a simulated /dev/kfd, whose timings predict nothing"
#define KFDSIM_FAULTS_NOTE "GPUs count in node order; a key left out means all"
#define KFDSIM_EXAMPLE "kfdsim --gpus 2 --fault corrupt:gpu=0,peer=1 -- sdmabench --method sdma"

enum {
    KFDSIM_OPTION_COUNT = 14,
    KFDSIM_FAULT_FORM_COUNT = 9
};

struct kfdsim_option {
    const char *name;
    char key;               /* what getopt_long() returns for it */
    const char *value_name; /* NULL for a flag */
    const char *help;
};

extern const struct kfdsim_option KFDSIM_OPTIONS[KFDSIM_OPTION_COUNT];
extern const char *const KFDSIM_FAULT_FORMS[KFDSIM_FAULT_FORM_COUNT];

/* The built-in machines, with ", " between them. */
void machine_names(char *text, size_t text_bytes);

void kfdsim_print_help(FILE *out);

#endif
