#include "cli/options.h"

#include <string.h>

#include "base/text.h"
#include "base/units.h"

static bool parse_choice(const struct option_row *row, const char *text, uint64_t *index,
                         struct error *error)
{
    char all[256] = "";
    for (*index = 0; row->choices[*index]; ++*index) {
        if (strcmp(text, row->choices[*index]) == 0)
            return true;
        TEXT_APPEND(all, "%s%s", *index ? ", " : "", row->choices[*index]);
    }
    return FAIL(error, ERROR_INPUT, "'%s' is not one of %s", text, all);
}

static bool parse_list(const struct option_row *row, const char *text, struct number_list *list,
                       struct error *error)
{
    char copy[512];
    if (!TEXT_FORMAT(copy, "%s", text))
        return FAIL(error, ERROR_INPUT, "the list is too long");
    char *rest = copy;
    for (const char *item; (item = strsep(&rest, ","));) {
        if (list->count == NUMBER_LIST_LIMIT)
            return FAIL(error, ERROR_INPUT, "a list holds at most %d values", NUMBER_LIST_LIMIT);
        uint64_t *value = &list->items[list->count++];
        if (row->choices ? !parse_choice(row, item, value, error)
                         : !parse_count(item, row->lowest, row->highest, value, error))
            return false;
    }
    return true;
}

static bool parse_bounded_size(const struct option_row *row, const char *text, uint64_t *bytes,
                               struct error *error)
{
    if (!parse_size(text, bytes, error))
        return false;
    if (*bytes < row->lowest || *bytes > row->highest)
        return FAIL(error, ERROR_INPUT, "'%s' is not a size from %s to %s", text,
                    format_size(row->lowest).text, format_size(row->highest).text);
    return true;
}

static bool parse_engines(const struct option_row *row, const char *text,
                          struct engine_option *engines, struct error *error)
{
    engines->by_driver = strcmp(text, "driver") == 0;
    return engines->by_driver || parse_list(row, text, &engines->numbers, error);
}

static bool parse_route(const char *text, struct route_list *routes, struct error *error)
{
    struct route route;
    if (!route_parse(text, &route, error))
        return false;
    route_list_add(routes, route, (uint32_t)routes->count);
    return true;
}

bool option_store(const struct option_row *row, const char *text, struct options *options,
                  struct error *error)
{
    void *field = (char *)options + row->offset;
    uint64_t index;
    switch (row->kind) {
    case VALUE_FLAG:
        *(bool *)field = true;
        return true;
    case VALUE_TEXT:
        *(const char **)field = text;
        return *text || FAIL(error, ERROR_INPUT, "the value is empty");
    case VALUE_COUNT:
        return parse_count(text, row->lowest, row->highest, field, error);
    case VALUE_SIZE:
        return parse_bounded_size(row, text, field, error);
    case VALUE_DURATION:
        return parse_duration(text, field, error);
    case VALUE_DECIMAL:
        return parse_decimal(text, (double)row->lowest, (double)row->highest, field, error);
    case VALUE_CHOICE:
        if (!parse_choice(row, text, &index, error))
            return false;
        *(unsigned *)field = (unsigned)index;
        return true;
    case VALUE_COUNT_LIST:
    case VALUE_CHOICE_LIST:
        return parse_list(row, text, field, error);
    case VALUE_ENGINES:
        return parse_engines(row, text, field, error);
    case VALUE_ROUTE:
        return parse_route(text, field, error);
    }
    return FAIL(error, ERROR_INPUT, "the option has no parser");
}
