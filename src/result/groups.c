#include "result/groups.h"

#include <stdlib.h>

bool row_group_next(struct row_group *group, const struct result_list *rows)
{
    if (rows->count == 0)
        return false;
    group->end = rows->items + rows->count;
    for (struct result *row = group->first ? group->first + 1 : rows->items; row < group->end;
         row++) {
        /* Backwards, since the rows of a group mostly lie together. */
        bool is_first = group->matches(row, row);
        for (const struct result *earlier = row; is_first && earlier > rows->items;)
            is_first = !group->matches(--earlier, row);
        if (is_first) {
            group->first = row;
            return true;
        }
    }
    return false;
}

size_t row_group_count(const struct row_group *group)
{
    size_t count = 0;
    FOR_EACH_MEMBER (row, group)
        count++;
    return count;
}

bool row_group_has_fault(const struct row_group *group)
{
    FOR_EACH_MEMBER (row, group)
        if (result_is_fault(row))
            return true;
    return false;
}

bool rows_share_set(const struct result *a, const struct result *b)
{
    return a->set == b->set;
}

bool rows_share_route(const struct result *a, const struct result *b)
{
    return strcmp(a->route, b->route) == 0;
}

bool rows_share_series(const struct result *a, const struct result *b)
{
    return a->set == b->set && a->wave == b->wave && a->batch == b->batch && rows_share_route(a, b);
}

size_t axis_place(struct axis *axis, const char *name)
{
    char kept[sizeof axis->names[0]];
    TEXT_FORMAT(kept, "%s", name);
    size_t place = 0;
    while (place < axis->count && strcmp(axis->names[place], kept) != 0)
        place++;
    if (place == axis->count && place < AXIS_LIMIT)
        memcpy(axis->names[axis->count++], kept, sizeof kept);
    return place;
}

static int by_version(const void *a, const void *b)
{
    return strverscmp(a, b);
}

void axis_sort(struct axis *axis)
{
    qsort(axis->names, axis->count, sizeof axis->names[0], by_version);
}
