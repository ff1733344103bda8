/* One folder with all that a vendor or a colleague needs to see what the check saw. */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "commands/check/check.h"
#include "commands/doctor/findings.h"
#include "output/table_parts.h"
#include "topology/capture.h"

static void count_entry(void *count, const char *entry)
{
    (void)entry;
    ++*(size_t *)count;
}

bool ticket_check(const struct options *options, struct error *error)
{
    char dir[PATH_MAX];
    if (options->dry_run)
        return FAIL(error, ERROR_INPUT, "--dry-run makes no copies for --save to show");
    if (!output_path_expand(options->save_path, dir, sizeof dir, error))
        return false;
    bool is_made = mkdir(dir, 0777) == 0;
    if (is_made)
        return rmdir(dir) == 0;
    char full[PATH_MAX];
    if (errno != EEXIST || !realpath(dir, full) || access(text_of("%s/.", full).text, W_OK) != 0)
        return FAIL(error, ERROR_INPUT, "--save: can't make the folder %s: %s", dir,
                    strerror(errno));
    size_t entry_count = 0;
    files_visit(NULL, full, count_entry, &entry_count);
    return entry_count == 0 ||
           FAIL(error, ERROR_INPUT,
                "--save: %s already exists and is left as it is; name a new folder", dir);
}

enum {
    CHECK_JSON,
    CHECK_TABLE,
    DOCTOR_JSON,
    DOCTOR_TABLE,
    FILE_COUNT
};

bool ticket_save(const struct run_context *run, struct error *error)
{
    static const char *const NAMES[FILE_COUNT] = {"check.json", "check.txt", "doctor.json",
                                                  "doctor.txt"};
    const char *name = run->options->save_path;
    const struct machine *machine = &run->machine;
    char dir[PATH_MAX];
    if (!output_path_expand(name, dir, sizeof dir, error))
        return false;
    mkdir(dir, 0777); /* the first write tells of a failure */
    struct output_buffer files[FILE_COUNT];
    for (size_t i = 0; i < FILE_COUNT; i++)
        output_buffer_open(&files[i]);
    document_print(run->document, files[CHECK_JSON].out);
    table_print_heading(machine, files[CHECK_TABLE].out);
    checkup_print_table(run->state, files[CHECK_TABLE].out);
    fprintf(files[CHECK_TABLE].out, "%s\n", checkup_line(run->state).text);
    bool is_saved =
        doctor_write_findings(machine, files[DOCTOR_JSON].out, files[DOCTOR_TABLE].out, error);
    for (size_t i = 0; i < FILE_COUNT; i++) {
        output_buffer_close(&files[i]);
        is_saved &= output_file_write(text_of("%s/%s", name, NAMES[i]).text, files[i].data,
                                      files[i].bytes, error);
        free(files[i].data);
    }
    /* Without the driver there is nothing to capture, and the findings say so. */
    json_t *environment = json_object_get(json_object_get(run->document, "system"), "environment");
    return is_saved && (machine->vendor != VENDOR_AMD ||
                        capture_save(machine, fabric_examine(machine),
                                     text_of("%s/capture", dir).text, environment, error));
}
