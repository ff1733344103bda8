/* check --profile acceptance: our equivalents of the TransferBench tests in AMD's guide. */
#ifndef SDMABENCH_COMMANDS_CHECK_ACCEPTANCE_H
#define SDMABENCH_COMMANDS_CHECK_ACCEPTANCE_H

#include <jansson.h>

#include "commands/transfers/transfer_list.h"
#include "topology/parts.h"

struct checkup;

/* Each is also the `pattern` of the test's rows. */
extern const char *const ACCEPTANCE_TEST_NAMES[ACCEPTANCE_TEST_COUNT];

struct test_outcome {
    bool has_ended; /* it ran to its end, or is known not to be able to */
    enum status status;
    char reason[ERROR_MESSAGE_BYTES + 128];
    uint64_t bytes;
    struct pass_mark mark; /* zeroed if there is none */
    double gbps;           /* 0 if there is no figure */
};

/* Zeroed unless the profile was asked for. */
struct acceptance {
    bool is_wanted;
    uint64_t bytes; /* of the transfers to which the tests give no size */
    struct transfer_list lists[ACCEPTANCE_TEST_COUNT];
    struct results results;
    struct test_outcome outcomes[ACCEPTANCE_TEST_COUNT];
};

/* acceptance_run.c */

/* Makes the tests' lists, and has the driver start their methods. A dry run's plan gets them. */
void acceptance_prepare(struct run_context *run, struct acceptance *acceptance);

/* What goes wrong is in the rows and the outcomes. */
void acceptance_measure(struct run_context *run, struct acceptance *acceptance);

void acceptance_free(struct acceptance *acceptance);

/* acceptance_judge.c */

/* Those of gpu0's part, or NULL. */
const struct pass_marks *acceptance_marks(const struct machine *machine);

/* Completes the outcomes, and adds the faults. */
void acceptance_judge(struct checkup *checkup, bool has_other_users, bool allows_busy);

/* "mean", "total" and so on. */
const char *figure_name(enum test_figure figure);

/* acceptance_report.c */

/* "pass", "no mark", "not reached", or else the status. */
const char *test_outcome_word(const struct test_outcome *outcome);

/* Its part of the verdict's line. */
struct text acceptance_summary(const struct acceptance *acceptance);

/* What a pass would say nothing about; may be empty. */
struct text acceptance_gap(const struct checkup *checkup);

void acceptance_add_to_document(const struct checkup *checkup, json_t *document);
void acceptance_print_table(const struct checkup *checkup, int label_columns, FILE *out);

#endif
