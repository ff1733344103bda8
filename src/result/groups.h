/* Going through rows group by group, in the order in which each group first appears. */
#ifndef SDMABENCH_RESULT_GROUPS_H
#define SDMABENCH_RESULT_GROUPS_H

#include "result/result.h"

/* Whether two rows are of one group. A row that is not of its own is left out. */
typedef bool row_match(const struct result *a, const struct result *b);

struct row_group {
    struct result *first;
    struct result *end; /* of the whole list */
    row_match *matches;
};

/* Moves a group whose `first` starts as NULL on to the next. False after the last. */
bool row_group_next(struct row_group *group, const struct result_list *rows);

#define FOR_EACH_GROUP(group, rows, match) \
    for (struct row_group group = {.matches = (match)}; row_group_next(&(group), rows);)

#define FOR_EACH_MEMBER(row, group) \
    for (struct result * (row) = (group)->first; (row) != (group)->end; (row)++) \
        if ((group)->matches((group)->first, row))

size_t row_group_count(const struct row_group *group);
bool row_group_has_fault(const struct row_group *group);

/* The usual ways to group. A series is one route's rows of every size and method. */
bool rows_share_set(const struct result *a, const struct result *b);
bool rows_share_route(const struct result *a, const struct result *b);
bool rows_share_series(const struct result *a, const struct result *b);

enum {
    AXIS_LIMIT = 264
};

/* The names along one side of a grid of rows. */
struct axis {
    char names[AXIS_LIMIT][32];
    size_t count;
};

/* Adds the name if it is new. Gives its place, or AXIS_LIMIT if the axis is full. */
size_t axis_place(struct axis *axis, const char *name);

/* So that gpu2 comes before gpu10. */
void axis_sort(struct axis *axis);

#endif
