/* The parts of `check`, in the order in which it uses them. */
#ifndef SDMABENCH_COMMANDS_CHECK_CHECK_H
#define SDMABENCH_COMMANDS_CHECK_CHECK_H

#include "commands/check/checkup.h"
#include "commands/run_context.h"

static inline bool run_has_other_users(const struct run_context *run)
{
    for (size_t gpu = 0; gpu < GPU_LIMIT; gpu++)
        if (run->users[gpu][0])
            return true;
    return false;
}

/* baseline.c: an earlier check's saved result, as the standard for this one. */

/* Refuses a file that is not a check's, or that holds no healthy route. */
bool baseline_load(const char *path, struct saved_run *baseline, struct error *error);

/* Refuses a baseline that can't be set beside the rows that are planned. */
bool baseline_check_fits(const struct checkup *checkup, struct error *error);

/* The baseline's row for the same physical route, on the same engine if it has that. May be NULL.
 */
const struct result *baseline_row(const struct saved_run *baseline, const struct result *row);

/* 0 unless the baseline has a healthy rate for the route. */
double baseline_gbps(const struct saved_run *baseline, const struct checked_route *route);

/* schedule.c: which routes are copied over, and which of them at the same time. */

/* Sets checkup->routes: those asked for, or else every link in both directions and each GPU's own
 * memory. */
bool schedule_choose_routes(const struct run_context *run, struct checkup *checkup,
                            struct error *error);

/* Adds one stage. A route whose engine is UNKNOWN_ENGINE is copied as the options have it. */
void schedule_add_stage(struct run_context *run, const char *pattern,
                        const struct listed_route *routes, const uint32_t *engines, size_t count,
                        struct shape shape);

/* Adds stages for the routes that can go on. The routes of a stage share nothing. */
void schedule_add_stages(struct run_context *run, const struct checkup *checkup,
                         const char *pattern, struct shape shape);

/* A route that gave wrong data goes on, to find how often it does. */
bool schedule_can_go_on(const struct checked_route *route);

/* Whether the engine may carry the route though nobody has asked for it. */
bool engine_is_safe_on(const struct resolved_route *route, uint32_t engine);

/* The copy within the GPU. */
struct resolved_route local_route_of(const struct machine *machine, const struct node *gpu);

/* board.c: what the driver, the PCI bus and the kernel's log say, as faults and warnings. */
void board_start(struct checkup *checkup);
void board_find_missing_gpus(struct checkup *checkup);
void board_conclude(struct checkup *checkup, bool pull);

/* The lines of the kernel's log that came during the check and bear on the fault. */
json_t *board_log_lines(const struct checkup *checkup, const struct fault *fault);

/* passes.c: the copies. */

/* Sets run->plan to the proof and one pass, fitted. */
bool check_plan_dry_run(struct run_context *run, const struct checkup *checkup,
                        struct error *error);

/* Proves each route with small copies, and then makes as many passes as the options ask for. */
bool check_measure(struct run_context *run, struct checkup *checkup, struct error *error);

/*
 * Measures the route alone on that engine, or with UNKNOWN_ENGINE as the options have it. A count
 * of 0 is the usual one. Gives the row, until the next call, or NULL if the run has stopped.
 */
const struct result *retest(struct run_context *run, const struct resolved_route *route,
                            uint32_t engine, uint32_t copy_count);

/* The pairing, which is retested unless it has been. */
const struct pairing *retest_once(struct run_context *run, const struct resolved_route *route,
                                  uint32_t engine, uint32_t copy_count);

/* Whether there are other engines to try, and the route's memory can be checked. */
bool can_try_engines(const struct checkup *checkup, const struct resolved_route *route);

/* Enough to get past two bad engines. */
enum {
    OTHER_ENGINE_COUNT = 3
};

/* judge.c: comparing each route's rate with its siblings, the baseline and the floor. */

/* Reads "xgmi=45,host=50". */
bool criteria_parse_floors(const char *text, struct criteria *criteria, struct error *error);

struct floor {
    double gbps; /* 0 if there is none */
    char source[300];
    bool is_rough; /* it catches only a link that has lost about half its rate */
};

struct floor floor_for(const struct criteria *criteria, const struct result *row);

/* Whether two routes should be equally fast. */
bool routes_are_siblings(const struct checked_route *a, const struct checked_route *b);

/* Sets what each route is compared with, and marks those that fall short as slow. A route with no
 * rate by the GPU's clock becomes unavailable. */
void judge_routes(struct checkup *checkup);

/* Whether the route would pass at this rate. */
bool judge_is_enough(const struct criteria *criteria, const struct checked_route *route,
                     double gbps);

/* Marks `row`, a measurement of `route`, as slow if it falls short. */
void judge_row(const struct criteria *criteria, const struct checked_route *route,
               struct result *row);

/* corruption.c and slowness.c: telling a bad engine from a bad link, by trying each without the
 * other. */

/* Retests around each pairing that has given wrong data and has not been examined yet. */
void corruption_examine(struct run_context *run);
void corruption_blame(struct checkup *checkup);

/* Retests each route that is slow, or that its own engine could not carry. */
void slowness_examine(struct run_context *run);

/* blame.c: the faults, by the part that they name. */
void blame_engine(struct checkup *checkup, const struct resolved_route *route, uint32_t engine,
                  enum status status, const char *message);
void blame_route(struct checkup *checkup, const struct resolved_route *route, uint32_t engine,
                 enum status status, const char *message);

/* It becomes a fault in blame_parts(), where it may turn out to be its GPU's. */
void blame_link(struct checkup *checkup, const struct resolved_route *route, enum status status,
                const char *message);

struct fault gpu_fault(const struct node *gpu, enum status status);
struct fault path_fault(enum part part, const struct resolved_route *route, enum status status);

/* Last of all: the bad links, and each row whose failure has not been explained. */
void blame_parts(struct checkup *checkup);

/* coverage.c. What a pass would say nothing about, as texts. */
json_t *coverage_gaps(const struct checkup *checkup);

/* ticket.c: the folder of --save. */
bool ticket_check(const struct options *options, struct error *error);
bool ticket_save(const struct run_context *run, struct error *error);

/* document.c, table.c, junit.c and prometheus.c: the outcome, for people and for machines. */

/* "pass", "fail", "busy", "unavailable" or "incomplete". */
const char *checkup_verdict(const struct checkup *checkup);

/* The fault's status, or "missing". */
const char *fault_problem(const struct fault *fault);

/* The host, the verdict and the first few faults. */
struct text checkup_line(const struct checkup *checkup);

/* Puts in the route's row what it was compared with, and what all its passes came to. */
void checkup_complete_row(struct checkup *checkup, struct checked_route *route);

void checkup_add_to_document(const struct checkup *checkup, json_t *document);
void checkup_print_table(const struct checkup *checkup, FILE *out);
void checkup_print_junit(const struct checkup *checkup, FILE *out);
void checkup_print_prometheus(const struct checkup *checkup, FILE *out);

#endif
