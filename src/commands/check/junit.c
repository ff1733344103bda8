/* JUnit XML, as Jenkins and GitLab read it: a test case for each route and for each fault. */
#include <string.h>

#include "base/text.h"
#include "commands/check/check.h"
#include "output/html/markup.h"
#include "output/table_parts.h"
#include "result/document.h"

struct test_case {
    const char *group;
    char name[96];
    const char *element; /* "failure", "error" or "skipped"; NULL if it passed */
    const char *problem;
    const char *message;
    double gbps;
    const struct fault *fault;
};

static const char *element_for(enum status status)
{
    return status == STATUS_OK            ? NULL
           : status == STATUS_BUSY        ? "skipped"
           : status == STATUS_UNAVAILABLE ? "error"
                                          : "failure";
}

static size_t acceptance_case_count(const struct checkup *checkup)
{
    return checkup->acceptance.is_wanted ? ACCEPTANCE_TEST_COUNT : 0;
}

static struct test_case acceptance_case(const struct checkup *checkup, size_t index)
{
    const struct test_outcome *outcome = &checkup->acceptance.outcomes[index];
    struct test_case test = {"acceptance",
                             "",
                             element_for(outcome->status),
                             test_outcome_word(outcome),
                             outcome->reason,
                             .gbps = outcome->gbps};
    if (!test.element && (!outcome->has_ended || outcome->mark.gbps == 0)) {
        test.element = "skipped";
        test.message = outcome->has_ended ? "AMD publishes none for this part and test"
                                          : "the check stopped early";
    }
    TEXT_FORMAT(test.name, "%s", ACCEPTANCE_TEST_NAMES[index]);
    return test;
}

/* The acceptance tests come first, then the routes, the faults, and one case if the check stopped
 * with none of them. */
static struct test_case test_case_at(const struct checkup *checkup, size_t index)
{
    if (index < acceptance_case_count(checkup))
        return acceptance_case(checkup, index);
    index -= acceptance_case_count(checkup);
    if (index == checkup->route_count + checkup->fault_count)
        return (struct test_case){"parts", "node", "error", "incomplete",
                                  .message = "the check stopped early"};
    if (index >= checkup->route_count) {
        const struct fault *fault = &checkup->faults[index - checkup->route_count];
        struct test_case test = {"parts",
                                 "",
                                 fault->is_missing ? "failure" : element_for(fault->status),
                                 fault_problem(fault),
                                 fault->message,
                                 .fault = fault};
        TEXT_FORMAT(test.name, "%s", fault->name);
        return test;
    }
    const struct checked_route *route = &checkup->routes[index];
    const struct result *row = &route->row;
    struct test_case test = {"routes", "", "skipped", "unmeasured",
                             .message = "the check stopped early"};
    if (route->has_row)
        test =
            (struct test_case){"routes",
                               "",
                               element_for(row->status),
                               STATUS_NAMES[row->status],
                               row->reason,
                               .gbps = result_has_rate(row) ? result_judged_gbps(row).median : 0};
    TEXT_FORMAT(test.name, "%s", checked_route_name(route).text);
    return test;
}

static void print_suite_name(const struct checkup *checkup, FILE *out)
{
    fputs(checkup->machine->simulated ? "sdmabench.SIMULATED." : "sdmabench.", out);
    markup(out, "%s", host_name());
}

static void print_case(const struct checkup *checkup, const struct test_case *test, FILE *out)
{
    fputs("    <testcase classname=\"", out);
    print_suite_name(checkup, out);
    fprintf(out, ".%s\" name=\"", test->group);
    markup(out, "%s", test->name);
    fputs("\">\n", out);
    if (test->element) {
        /* Jenkins shows the attribute, and GitLab the element's text. */
        markup(out, "      <%s message=\"%s: %s\">%s: %s", test->element, test->problem,
               test->message, test->problem, test->message);
        json_t *lines = test->fault ? board_log_lines(checkup, test->fault) : NULL;
        const json_t *line;
        FOR_EACH_IN (line, lines)
            markup(out, "\n%s", json_string_value(line));
        json_decref(lines);
        markup(out, "</%s>\n", test->element);
    }
    if (test->gbps > 0)
        fprintf(out, "      <system-out>%s GB/s</system-out>\n", format_amount(test->gbps).text);
    fputs("    </testcase>\n", out);
}

void checkup_print_junit(const struct checkup *checkup, FILE *out)
{
    size_t count = acceptance_case_count(checkup) + checkup->route_count + checkup->fault_count +
                   (strcmp(checkup_verdict(checkup), "incomplete") == 0);
    size_t error_count = 0;
    size_t failure_count = 0;
    size_t skipped_count = 0;
    for (size_t i = 0; i < count; i++) {
        const char *element = test_case_at(checkup, i).element;
        failure_count += element && strcmp(element, "failure") == 0;
        error_count += element && strcmp(element, "error") == 0;
        skipped_count += element && strcmp(element, "skipped") == 0;
    }
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite name=\"", out);
    print_suite_name(checkup, out);
    fprintf(out,
            "\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\" time=\"%.3f\">\n",
            count, failure_count, error_count, skipped_count, checkup->seconds);
    for (size_t i = 0; i < count; i++) {
        struct test_case test = test_case_at(checkup, i);
        print_case(checkup, &test, out);
    }
    fputs("    <system-out>", out);
    markup(out, "%s", checkup_line(checkup).text);
    const json_t *warning;
    FOR_EACH_IN (warning, checkup->warnings)
        markup(out, "\nwarning: %s", json_string_value(warning));
    fputs("</system-out>\n  </testsuite>\n</testsuites>\n", out);
}
