#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "output/file.h"
#include "steps.h"

#define FIRST_LINE "# Written by sdmabench-hardware."

enum {
    STEP_TIMEOUT_SECONDS = 900
};

struct suite {
    char folder[PATH_MAX];
    char program[PATH_MAX];
    size_t gpu_count;
};

static void print_resources(const struct suite *suite, FILE *out)
{
    fputs("{\"version\": {\"major\": 1, \"minor\": 0}, \"local\": [{\"gpus\": [", out);
    for (size_t i = 0; i < suite->gpu_count; i++)
        fprintf(out, "%s\n  {\"id\": \"%zu\", \"slots\": 1}", i ? "," : "", i);
    fputs("\n]}]}\n", out);
}

/* Without a GPU no test asks for one: CTest would fail it for want of resources, not skip it. */
static void print_tests(const struct suite *suite, FILE *out)
{
    fputs(FIRST_LINE "\n", out);
    if (suite->gpu_count > 0)
        fprintf(out, "set(CTEST_RESOURCE_SPEC_FILE [==[%s/resources.json]==])\n", suite->folder);
    for (const struct suite_step *step = STEPS; step < STEPS + SUITE_STEP_COUNT; step++) {
        fprintf(out, "add_test(hardware.%s [==[%s]==] run %s [==[%s]==])\n", step->name,
                suite->program, step->name, suite->folder);
        fprintf(out,
                "set_tests_properties(hardware.%s PROPERTIES LABELS hardware RUN_SERIAL TRUE "
                "SKIP_RETURN_CODE 77 TIMEOUT %d",
                step->name, STEP_TIMEOUT_SECONDS);
        if (step > STEPS)
            fprintf(out, " DEPENDS hardware.%s", step[-1].name);
        if (suite->gpu_count > 0)
            fprintf(out, " RESOURCE_GROUPS %zu,gpus:1",
                    step->wants_every_gpu ? suite->gpu_count : 1);
        fputs(")\n", out);
    }
}

static bool write_part(const struct suite *suite, const char *name,
                       void (*print)(const struct suite *, FILE *), struct error *error)
{
    /* A percent sign means something in the name of an output file. */
    char path[2 * PATH_MAX] = "";
    for (const char *at = suite->folder; *at; at++)
        TEXT_APPEND(path, *at == '%' ? "%c%%" : "%c", *at);
    TEXT_APPEND(path, "/%s", name);
    struct output_buffer buffer;
    output_buffer_open(&buffer);
    print(suite, buffer.out);
    output_buffer_close(&buffer);
    bool written = output_file_write(path, buffer.data, buffer.bytes, error);
    free(buffer.data);
    return written;
}

static bool holds_other_tests(const char *folder)
{
    char path[PATH_MAX + 32];
    char line[sizeof FIRST_LINE] = "";
    TEXT_FORMAT(path, "%s/CTestTestfile.cmake", folder);
    FILE *file = fopen(path, "re");
    bool is_other = file && fgets(line, sizeof line, file) && strcmp(line, FIRST_LINE) != 0;
    if (file)
        fclose(file);
    return is_other;
}

bool prepare_folder(const char *folder, struct error *error)
{
    struct suite suite = {0};
    if ((mkdir(folder, 0777) != 0 && errno != EEXIST) || !realpath(folder, suite.folder))
        return FAIL(error, ERROR_INPUT, "can't make %s: %s", folder, strerror(errno));
    if (holds_other_tests(suite.folder))
        return FAIL(error, ERROR_INPUT, "%s holds other CTest tests; name a new folder", folder);
    struct machine machine = {0};
    if (machine_load(NULL, &machine, error))
        suite.gpu_count = machine.gpu_count;
    machine_free(&machine);
    return installed_path("bin/sdmabench-hardware", suite.program, sizeof suite.program, error) &&
           write_part(&suite, "resources.json", print_resources, error) &&
           write_part(&suite, "CTestTestfile.cmake", print_tests, error);
}
