/* The words of TransferBench's configuration files that name memory and executors. */
#ifndef SDMABENCH_COMMANDS_TRANSFERS_TRANSFER_WORDS_H
#define SDMABENCH_COMMANDS_TRANSFERS_TRANSFER_WORDS_H

#include "gpu/kernels/arguments.h"
#include "method/settings.h"

enum {
    CHOICE_LIMIT = 128
};

/* The numbers that an index stands for: one, unless it is a wildcard. */
struct choices {
    uint32_t items[CHOICE_LIMIT];
    uint32_t count;
};

/* A letter and its index. */
struct device_word {
    char letter; /* upper case */
    struct choices indexes;
};

/* `N` is left out, so that no memory has a count of 0. */
struct memory_word {
    struct device_word parts[DESTINATION_LIMIT];
    size_t count;
};

struct executor_word {
    struct device_word device;
    struct choices engines; /* none if it names no engine */
};

/* These fail with a message that says what is wrong, but not where. */
bool memory_word_parse(const char *text, const struct machine *machine, struct memory_word *word,
                       struct error *error);
bool executor_word_parse(const char *text, const struct machine *machine,
                         struct executor_word *word, struct error *error);

/* What one index of a word that was parsed means on the machine. */
bool memory_word_place(char letter, uint32_t index, const struct machine *machine,
                       struct place *place, enum memory_kind *kind, struct error *error);
bool executor_word_place(char letter, uint32_t index, const struct machine *machine,
                         struct place *place, struct error *error);

/* Whether it has the outward form of either kind of word. */
bool word_looks_like_device(const char *text);

#endif
