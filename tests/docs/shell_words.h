/* Finds the calls of sdmabench in a shell's command line, without running any of it. */
#ifndef SDMABENCH_TESTS_DOCS_SHELL_WORDS_H
#define SDMABENCH_TESTS_DOCS_SHELL_WORDS_H

#include <stdbool.h>

struct call {
    char *words[64]; /* from the program's name on; a variable has become "1" */
    int word_count;
};

/* Takes the next call from *rest, also from behind srun, kfdsim or the like. False at the end. */
bool shell_next_call(const char **rest, struct call *call);

#endif
