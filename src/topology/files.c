#include "topology/files.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"

enum {
    RECORD_MAX_BYTES = 8 << 20,
    SEARCH_MAX_FOLDERS = 256,
    FOLDER_MAX_ENTRIES = 65536,
};

static const struct {
    int number;
    const char *name;
} ERRNO_NAMES[] = {{EPERM, "EPERM"},   {EACCES, "EACCES"},       {ENOENT, "ENOENT"},
                   {ENODEV, "ENODEV"}, {ENXIO, "ENXIO"},         {ENOMEM, "ENOMEM"},
                   {EINVAL, "EINVAL"}, {ETIMEDOUT, "ETIMEDOUT"}, {EIO, "EIO"}};

const char *errno_name(int number)
{
    for (size_t i = 0; i < COUNT_OF(ERRNO_NAMES); i++)
        if (ERRNO_NAMES[i].number == number)
            return ERRNO_NAMES[i].name;
    return "EIO";
}

static int errno_from_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(ERRNO_NAMES); i++)
        if (strcmp(ERRNO_NAMES[i].name, name) == 0)
            return ERRNO_NAMES[i].number;
    return 0;
}

/* Mail also breaks lines in its own way, and makes some blanks unbreakable. */
static void undo_mail(char *text, size_t length)
{
    size_t to = 0;
    length = text_decode(text, length);
    for (size_t from = 0; from < length; from++) {
        char byte = text[from];
        if (from + 1 < length && memcmp(text + from, "\xc2\xa0", 2) == 0) {
            byte = ' ';
            from++;
        } else if (byte == '\r') {
            byte = '\n';
        }
        bool is_spare_blank = isspace((unsigned char)byte) && (to == 0 || text[to - 1] == '\n');
        if (byte != '\0' && !is_spare_blank)
            text[to++] = byte;
    }
    while (to > 0 && isspace((unsigned char)text[to - 1]))
        to--;
    text[to] = '\0';
}

struct file_path files_path(const struct machine_files *files, const char *name)
{
    struct file_path path;
    bool whole =
        name[0] == '/'
            ? TEXT_FORMAT(path.text, "%s%s%s", files ? files->dir : "", files ? "/root" : "", name)
            : TEXT_FORMAT(path.text, "%s/%s", files ? files->dir : KFD_TOPOLOGY_PATH, name);
    if (!whole)
        path.text[0] = '\0';
    return path;
}

static int recorded_errno(const struct machine_files *files, const char *name)
{
    return files ? (int)json_integer_value(json_object_get(files->errors, name)) : 0;
}

int files_read(const struct machine_files *files, const char *name, char *buffer,
               size_t buffer_bytes)
{
    size_t length = 0;
    int cause = recorded_errno(files, name);
    if (cause == 0)
        cause = file_read(files_path(files, name).text, buffer, buffer_bytes, &length);
    undo_mail(buffer, length);
    return cause;
}

struct text files_line(const struct machine_files *files, const char *name)
{
    char content[FILE_MAX_BYTES + 1];
    files_read(files, name, content, sizeof content);
    size_t length = strcspn(content, "\n");
    while (length > 0 && isspace((unsigned char)content[length - 1]))
        length--;
    content[length] = '\0';
    text_make_printable(content);
    return text_of("%s", content);
}

bool files_read_number(const struct machine_files *files, const char *name, uint64_t *value)
{
    const struct text line = files_line(files, name);
    char *end;
    errno = 0;
    uint64_t parsed = strtoull(line.text, &end, line.text[1] == 'x' ? 16 : 10);
    if (!isdigit((unsigned char)line.text[0]) || *end || errno != 0)
        return false;
    *value = parsed;
    return true;
}

bool files_exist(const struct machine_files *files, const char *name)
{
    return access(files_path(files, name).text, F_OK) == 0;
}

int files_device_errno(const struct machine_files *files, const char *name)
{
    if (files)
        return recorded_errno(files, name);
    return access(name, R_OK | W_OK) == 0 ? 0 : errno;
}

static int compare_numbers(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static int collect_numbers(DIR *folder, size_t limit, struct folder_numbers *list)
{
    size_t capacity = 0;
    size_t entry_count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *name = entry->d_name;
        uint64_t number;
        struct error ignored;
        if (++entry_count > limit + FOLDER_MAX_ENTRIES)
            return E2BIG;
        if (!isdigit((unsigned char)name[0]) || (name[0] == '0' && name[1]) ||
            !parse_count(name, 0, INT32_MAX, &number, &ignored))
            continue;
        if (list->count == limit)
            return E2BIG;
        bool has_room = ARRAY_MAKE_ROOM(list->numbers, list->count, capacity);
        if (!has_room)
            return ENOMEM;
        list->numbers[list->count++] = (uint32_t)number;
    }
    if (list->count > 0)
        qsort(list->numbers, list->count, sizeof *list->numbers, compare_numbers);
    return 0;
}

int files_list_numbers(const struct machine_files *files, const char *name, size_t limit,
                       struct folder_numbers *list)
{
    *list = (struct folder_numbers){0};
    DIR *folder = opendir(files_path(files, name).text);
    if (!folder)
        return errno;
    int cause = collect_numbers(folder, limit, list);
    closedir(folder);
    if (cause != 0) {
        free(list->numbers);
        *list = (struct folder_numbers){0};
    }
    return cause;
}

int files_visit(const struct machine_files *files, const char *name, entry_visitor *visit,
                void *context)
{
    struct dirent **entries = NULL;
    int count = scandir(files_path(files, name).text, &entries, NULL, versionsort);
    if (count < 0)
        return errno;
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[0] != '.')
            visit(context, entries[i]->d_name);
        free(entries[i]);
    }
    free((void *)entries);
    return 0;
}

struct search {
    char *folders[SEARCH_MAX_FOLDERS]; /* breadth first */
    size_t count;
};

static void add_subfolders(struct search *search, const char *parent)
{
    DIR *folder = opendir(parent);
    if (!folder)
        return;
    size_t entry_count = 0;
    for (const struct dirent *entry; search->count < SEARCH_MAX_FOLDERS &&
                                     entry_count++ < FOLDER_MAX_ENTRIES &&
                                     (entry = readdir(folder));) {
        char path[PATH_MAX];
        struct stat status;
        /* An archive made on a Mac has a second, hollow tree. Symbolic links could loop. */
        if (entry->d_name[0] != '.' && strcmp(entry->d_name, "__MACOSX") != 0 &&
            TEXT_FORMAT(path, "%s/%s", parent, entry->d_name) && lstat(path, &status) == 0 &&
            S_ISDIR(status.st_mode)) {
            search->folders[search->count] = strdup(path);
            search->count += search->folders[search->count] != NULL;
        }
    }
    closedir(folder);
}

static bool holds_topology(const char *dir)
{
    struct stat status;
    char path[PATH_MAX];
    return (TEXT_FORMAT(path, "%s/nodes", dir) && lstat(path, &status) == 0) ||
           (TEXT_FORMAT(path, "%s/capture.json", dir) && lstat(path, &status) == 0);
}

static bool search_below(const char *top, char *found, size_t found_bytes, struct error *error)
{
    struct search search = {0};
    const char *first = NULL;
    const char *second = NULL;
    add_subfolders(&search, top);
    for (size_t i = 0; i < search.count && !second; i++) {
        if (!holds_topology(search.folders[i]))
            add_subfolders(&search, search.folders[i]);
        else if (first)
            second = search.folders[i];
        else
            first = search.folders[i];
    }
    if (second)
        error_set(error, ERROR_INPUT, "%s holds several captures; name one, such as %s or %s", top,
                  first, second);
    else if (!first)
        error_set(error, ERROR_INPUT, "%s is not a capture: there is no nodes/ folder in it", top);
    else
        text_format(found, found_bytes, "%s", first);
    for (size_t i = 0; i < search.count; i++)
        free(search.folders[i]);
    return first && !second;
}

static bool find_topology(const char *dir, struct machine_files *files, struct error *error)
{
    char top[PATH_MAX];
    struct stat status;
    if (!realpath(dir, top) || stat(top, &status) != 0)
        return FAIL(error, ERROR_INPUT, "can't read the capture %s: %s", dir, strerror(errno));
    if (!S_ISDIR(status.st_mode))
        return FAIL(error, ERROR_INPUT, "%s is not a folder; unpack an archive first", dir);
    char *last_part = strrchr(top, '/');
    if (!holds_topology(top) && last_part && strcmp(last_part, "/nodes") == 0)
        *last_part = '\0';
    if (!holds_topology(top))
        return search_below(top, files->dir, sizeof files->dir, error);
    TEXT_FORMAT(files->dir, "%s", top);
    return true;
}

static bool index_errors(struct machine_files *files, struct error *error)
{
    const json_t *unreadable = json_object_get(files->record, "unreadable");
    if (unreadable && !json_is_array(unreadable))
        return FAIL(error, ERROR_INPUT, "\"unreadable\" is not a list");
    files->errors = json_object();
    for (size_t i = 0; i < json_array_size(unreadable); i++) {
        const json_t *entry = json_array_get(unreadable, i);
        const char *name = json_string_value(json_object_get(entry, "path"));
        const char *cause = json_string_value(json_object_get(entry, "error"));
        if (!name || !cause || errno_from_name(cause) == 0)
            return FAIL(error, ERROR_INPUT,
                        "entry %zu of \"unreadable\" needs a path and an error such as EPERM", i);
        if (json_object_set_new(files->errors, name, json_integer(errno_from_name(cause))) != 0)
            return FAIL_NO_MEMORY(error);
    }
    return true;
}

static bool parse_record(struct machine_files *files, const char *text, struct error *error)
{
    json_error_t cause;
    files->record = json_loads(text, 0, &cause);
    if (!files->record)
        return FAIL(error, ERROR_INPUT, "not JSON: %s", cause.text);
    json_int_t schema = json_integer_value(json_object_get(files->record, "schema"));
    if (schema > CAPTURE_SCHEMA)
        return FAIL(error, ERROR_INPUT, "schema %lld needs a newer sdmabench; this one reads %d",
                    (long long)schema, CAPTURE_SCHEMA);
    if (schema < 1)
        return FAIL(error, ERROR_INPUT, "it has no \"schema\" number");
    return index_errors(files, error);
}

static bool read_record(struct machine_files *files, struct error *error)
{
    char *text = malloc(RECORD_MAX_BYTES + 1);
    if (!text)
        return FAIL_NO_MEMORY(error);
    int cause = files_read(files, "capture.json", text, RECORD_MAX_BYTES + 1);
    bool is_fine = cause == ENOENT || (cause == 0 && parse_record(files, text, error));
    free(text);
    if (!is_fine && cause != 0)
        error_set(error, ERROR_INPUT, "%s",
                  cause == EINVAL  ? "not a regular file"
                  : cause == EFBIG ? "larger than the limit of 8 MiB"
                                   : strerror(cause));
    return is_fine || FAIL_WITHIN(error, "%s", files_path(files, "capture.json").text);
}

bool files_open_capture(const char *dir, struct machine_files **files, struct error *error)
{
    struct machine_files *opened = calloc(1, sizeof *opened);
    if (!opened)
        return FAIL_NO_MEMORY(error);
    if (!find_topology(dir, opened, error) || !read_record(opened, error)) {
        files_close(opened);
        return false;
    }
    *files = opened;
    return true;
}

void files_close(struct machine_files *files)
{
    if (!files)
        return;
    json_decref(files->record);
    json_decref(files->errors);
    free(files);
}
