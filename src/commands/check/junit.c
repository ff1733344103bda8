/* JUnit XML, as Jenkins and GitLab read it: a test case for each route and for each fault. */
#include <string.h>

#include "base/text.h"
#include "commands/check/check.h"
#include "output/html/markup.h"
#include "result/document.h"

struct test_case {
    const char *group;
    char name[96];
    const char *element; /* "failure" or "skipped"; NULL if it passed */
    const char *problem;
    const char *message;
    double gbps;
};

static const char *element_for(enum status status)
{
    return status == STATUS_OK                                     ? NULL
           : status == STATUS_BUSY || status == STATUS_UNAVAILABLE ? "skipped"
                                                                   : "failure";
}

/* The routes come first, and then the faults. */
static struct test_case test_case_at(const struct checkup *checkup, size_t index)
{
    if (index >= checkup->route_count) {
        const struct fault *fault = &checkup->faults[index - checkup->route_count];
        struct test_case test = {"parts",
                                 "",
                                 fault->is_missing ? "failure" : element_for(fault->status),
                                 fault_problem(fault),
                                 fault->message,
                                 0};
        TEXT_FORMAT(test.name, "%s", fault->name);
        return test;
    }
    const struct checked_route *route = &checkup->routes[index];
    const struct result *row = &route->row;
    struct test_case test = {"routes", "", "skipped", "unmeasured", "the check stopped early", 0};
    if (route->has_row)
        test = (struct test_case){"routes",
                                  "",
                                  element_for(row->status),
                                  STATUS_NAMES[row->status],
                                  row->reason,
                                  result_has_rate(row) ? result_judged_gbps(row).median : 0};
    TEXT_FORMAT(test.name, "%s", route_name(route->resolved.route).text);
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
        fprintf(out, "      <%s message=\"%s: ", test->element, test->problem);
        markup(out, "%s", test->message);
        fputs("\"/>\n", out);
    }
    if (test->gbps > 0)
        fprintf(out, "      <system-out>%.2f GB/s</system-out>\n", test->gbps);
    fputs("    </testcase>\n", out);
}

void checkup_print_junit(const struct checkup *checkup, FILE *out)
{
    size_t count = checkup->route_count + checkup->fault_count;
    size_t failure_count = 0;
    size_t skipped_count = 0;
    for (size_t i = 0; i < count; i++) {
        const char *element = test_case_at(checkup, i).element;
        failure_count += element && strcmp(element, "failure") == 0;
        skipped_count += element && strcmp(element, "skipped") == 0;
    }
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite name=\"", out);
    print_suite_name(checkup, out);
    fprintf(out, "\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" skipped=\"%zu\" time=\"%.3f\">\n",
            count, failure_count, skipped_count, checkup->seconds);
    for (size_t i = 0; i < count; i++) {
        struct test_case test = test_case_at(checkup, i);
        print_case(checkup, &test, out);
    }
    fputs("    <system-out>", out);
    markup(out, "%s", checkup_line(checkup).text);
    fputs("</system-out>\n  </testsuite>\n</testsuites>\n", out);
}
