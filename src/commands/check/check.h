/* The parts of `check`, in the order in which it uses them. */
#ifndef SDMABENCH_COMMANDS_CHECK_CHECK_H
#define SDMABENCH_COMMANDS_CHECK_CHECK_H

#include "commands/check/checkup.h"
#include "commands/run_context.h"

/* baseline.c: an earlier check's saved result, as the standard for this one. */

/* Refuses a file that is not a check's, or that holds no healthy route. */
bool baseline_load(const char *path, struct saved_run *baseline, struct error *error);

/* Refuses a baseline that can't be set beside the rows that are planned. */
bool baseline_check_fits(const struct checkup *checkup, struct error *error);

/* The baseline's row for the same physical route, or NULL. */
const struct result *baseline_row(const struct saved_run *baseline, const struct result *row);

/* 0 unless the baseline has the route, and it was healthy then. */
double baseline_gbps(const struct saved_run *baseline, const struct result *row);

/* schedule.c: which routes are copied over, and which of them at the same time. */

/* Sets checkup->routes: those `asked` for, or if there are none, every link in both directions. */
bool schedule_choose_routes(struct checkup *checkup, const struct route_list *asked, bool pull,
                            struct error *error);

/* Lists the routes that `is_wanted` picks, in sets whose members share nothing. */
void schedule_sets(const struct checkup *checkup, bool (*is_wanted)(const struct checked_route *),
                   struct route_list *sets);

/* missing.c: these add a fault for each GPU or link that should be there and is not. */
void find_missing_gpus(struct checkup *checkup);
bool find_missing_links(struct checkup *checkup, bool pull, struct error *error);

/* passes.c: the copies. */

/* Sets run->plan to the proof and one pass, fitted. */
bool check_plan_dry_run(struct run_context *run, const struct checkup *checkup,
                        struct error *error);

/* Proves each route with small copies, and then makes as many passes as the options ask for. */
bool check_measure(struct run_context *run, struct checkup *checkup, struct error *error);

/* Measures each slow or corrupt route again, alone and on another engine too, and lays blame. */
bool check_retest(struct run_context *run, struct checkup *checkup, struct error *error);

/* judge.c: comparing each route's rate with its siblings, the baseline and the floor. */

/* Reads "xgmi=45,host=50". */
bool criteria_parse_floors(const char *text, struct criteria *criteria, struct error *error);

struct floor {
    double gbps; /* 0 if there is none */
    char source[300];
};

struct floor floor_for(const struct criteria *criteria, const struct result *row);

/* Whether two routes should be equally fast. */
bool routes_are_siblings(const struct checked_route *a, const struct checked_route *b);

/* Sets what each route is compared with, and marks those that fall short as slow. A route with no
 * rate by the GPU's clock becomes unavailable. */
void judge_routes(struct checkup *checkup);

/* Marks `row`, a measurement of `route`, as slow if it falls short. */
void judge_row(const struct criteria *criteria, const struct checked_route *route,
               struct result *row);

/* blame.c: from routes that failed, and what measuring them again showed, to the part at fault. */

/* Whether measuring the route again could tell its engine from its link. */
bool blame_needs_retest(const struct checked_route *route);

/* Another engine that may carry the route and is not known to be bad. False if there is none. */
bool blame_other_engine(const struct checkup *checkup, const struct checked_route *route,
                        uint32_t *engine);

/* A healthy sibling, which shows what moving to another engine costs by itself. May be NULL. */
const struct checked_route *blame_control(const struct checkup *checkup,
                                          const struct checked_route *route);

/* A route measured alone, on its own engine and on another. Either may be NULL. */
struct retest {
    const struct result *own;
    const struct result *other;
};

/* Sets route->blamed, or clears the route if it was slow only once. */
void blame_route(const struct criteria *criteria, struct checked_route *route,
                 struct retest suspect, struct retest control);

/* Adds the faults that the routes and the staging show. */
void blame_parts(struct checkup *checkup);

/* document.c, table.c, junit.c and prometheus.c: the outcome, for people and for machines. */

/* "pass", "fail", "busy", "unavailable" or "incomplete". */
const char *checkup_verdict(const struct checkup *checkup);

/* The fault's status, or "missing". */
const char *fault_problem(const struct fault *fault);

/* The host, the verdict and the first few faults. */
struct text checkup_line(const struct checkup *checkup);

/* Puts in the route's row what it was compared with, and what all its passes came to. */
void checkup_complete_row(const struct checkup *checkup, struct checked_route *route);

void checkup_add_to_document(const struct checkup *checkup, json_t *document);
void checkup_print_table(const struct checkup *checkup, FILE *out);
void checkup_print_junit(const struct checkup *checkup, FILE *out);
void checkup_print_prometheus(const struct checkup *checkup, FILE *out);

#endif
