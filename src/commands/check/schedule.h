/* Which routes a check copies over, and which of them at the same time. */
#ifndef SDMABENCH_COMMANDS_CHECK_SCHEDULE_H
#define SDMABENCH_COMMANDS_CHECK_SCHEDULE_H

#include "commands/check/checkup.h"

/* Sets checkup->routes: those `asked` for, or if there are none, every link in both directions. */
bool schedule_choose_routes(struct checkup *checkup, const struct route_list *asked, bool pull,
                            struct error *error);

/* Lists the routes that `is_wanted` picks, in sets whose members share nothing. */
bool schedule_sets(const struct checkup *checkup, bool (*is_wanted)(const struct checked_route *),
                   struct route_list *sets, struct error *error);

#endif
