/* Holding each route's rate against its siblings, the baseline and the floor. */
#ifndef SDMABENCH_COMMANDS_CHECK_JUDGE_H
#define SDMABENCH_COMMANDS_CHECK_JUDGE_H

#include "commands/check/checkup.h"

#define FLOOR_SHARE_OF_PUBLISHED 0.85

/* Reads "xgmi=45,host=50". */
bool criteria_parse_floors(const char *text, struct criteria *criteria, struct error *error);

struct floor {
    double gbps; /* 0 if there is none */
    char source[300];
};

struct floor floor_for(const struct criteria *criteria, const struct result *row);

/* Whether two routes should be equally fast. */
bool routes_are_siblings(const struct checked_route *a, const struct checked_route *b);

/* Sets what each route is held against, and marks those that fall short as slow. */
bool judge_routes(struct checkup *checkup, struct error *error);

/* Marks `row`, a measurement of `route`, as slow if it falls short. */
void judge_row(const struct criteria *criteria, const struct checked_route *route,
               struct result *row);

#endif
