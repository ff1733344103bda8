/* From the command line to the files that are compared, and the hosts that should be among them. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "commands/compare/comparison.h"
#include "topology/files.h"

/* A folder of hosts' files, or of the folders that `check --save` makes. */
enum {
    MOST_FOLDER_DEPTH = 2
};

struct listing {
    struct comparison *comparison;
    const char *folder;
    int depth;
    bool is_before;
};

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static void add_file(const struct listing *listing, const char *path)
{
    struct comparison *comparison = listing->comparison;
    *APPEND(comparison->runs, comparison->run_count, comparison->run_capacity) =
        (struct run_summary){.path = copy_text(path),
                             .is_from_folder = listing->depth > 0,
                             .is_before = listing->is_before};
}

static void add_bad_folder(struct comparison *comparison, const char *path, const char *reason)
{
    json_array_append_new(comparison->bad_files,
                          json_pack("{so so}", "file", json_printable(path), "reason",
                                    json_printable(text_of("%s: %s", path, reason).text)));
}

static void add_entry(void *context, const char *entry);

static void add_folder(struct listing listing, const char *path)
{
    char full_path[PATH_MAX];
    listing.folder = path;
    listing.depth++;
    if (access(text_of("%s/capture.json", path).text, F_OK) == 0)
        return;
    int cause =
        realpath(path, full_path) ? files_visit(NULL, full_path, add_entry, &listing) : errno;
    if (cause == ENOMEM)
        exit_for_lack_of_memory();
    /* It may hold the results of a bad node. */
    if (cause)
        add_bad_folder(listing.comparison, path,
                       text_of("can't read the folder: %s", strerror(cause)).text);
}

static void add_entry(void *context, const char *entry)
{
    const struct listing *listing = context;
    char path[PATH_MAX];
    const char *extension = strrchr(entry, '.');
    TEXT_FORMAT(path, "%s%s%s", listing->folder,
                listing->folder[strlen(listing->folder) - 1] == '/' ? "" : "/", entry);
    if (is_folder(path) && listing->depth < MOST_FOLDER_DEPTH && strcmp(entry, "__MACOSX") != 0)
        add_folder(*listing, path);
    else if (extension && strcasecmp(extension, ".json") == 0)
        add_file(listing, path);
}

/* Names lie between blanks or commas, and # starts a comment. */
static bool read_expected_hosts(const char *path, json_t *hosts, struct error *error)
{
    char *text;
    size_t bytes;
    bool is_read = file_read_text(path, 16 * MIB, &text, &bytes, error);
    for (char *lines = text, *line; is_read && (line = strsep(&lines, "\r\n"));) {
        line[strcspn(line, "#")] = '\0';
        for (const char *name; is_read && (name = strsep(&line, " \t,;\""));) {
            if (strchr(name, '['))
                is_read =
                    FAIL(error, ERROR_INPUT,
                         "'%.60s' is a range; write it out with `scontrol show hostnames`", name);
            else if (name[0])
                json_array_append_new(hosts, json_printable(name));
        }
    }
    free(text);
    is_read =
        is_read && (json_array_size(hosts) > 0 || FAIL(error, ERROR_INPUT, "it names no host"));
    return is_read || FAIL_WITHIN(error, "--expect-hosts %s", path);
}

bool comparison_start(const struct options *options, struct comparison *comparison,
                      struct error *error)
{
    *comparison = (struct comparison){.mode = COMPARE_FLEET,
                                      .tolerance = tolerance_of(options),
                                      .names = {json_object(), json_array()},
                                      .expected_hosts = json_array(),
                                      .bad_files = json_array()};
    char *const *operands = options->operands;
    if (options->operand_count == 2)
        comparison->mode =
            is_folder(operands[0]) || is_folder(operands[1]) ? COMPARE_BY_HOST : COMPARE_PAIR;
    for (size_t i = 0; i < options->operand_count; i++) {
        struct listing listing = {comparison,
                                  .is_before = i == 0 && comparison->mode != COMPARE_FLEET};
        size_t earlier_count = comparison->run_count + json_array_size(comparison->bad_files);
        if (is_folder(operands[i]))
            add_folder(listing, operands[i]);
        else
            add_file(&listing, operands[i]);
        if (comparison->run_count + json_array_size(comparison->bad_files) == earlier_count)
            add_bad_folder(comparison, operands[i], "the folder holds no file named *.json");
    }
    return !options->expected_hosts_path ||
           read_expected_hosts(options->expected_hosts_path, comparison->expected_hosts, error);
}

void comparison_free(struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->run_count; i++)
        run_summary_free(&comparison->runs[i]);
    free(comparison->runs);
    free(comparison->changes);
    free(comparison->unmatched);
    json_decref(comparison->names.numbers);
    json_decref(comparison->names.texts);
    json_decref(comparison->expected_hosts);
    json_decref(comparison->bad_files);
}
