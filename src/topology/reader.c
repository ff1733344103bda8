#include "topology/reader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"

enum {
    MAX_LISTED_WARNINGS = 200
};

void reader_warn(struct reader *reader, const char *name, const char *format, ...)
{
    struct machine *machine = reader->machine;
    char text[400];
    TEXT_FORMAT(text, "%s: ", name);
    TEXT_APPEND_ARGUMENTS(text, format);

    /* The last place is kept for the count of those not listed. */
    size_t place = machine->warning_count;
    if (place >= MAX_LISTED_WARNINGS) {
        place = MAX_LISTED_WARNINGS;
        TEXT_FORMAT(text, "nodes: %s not listed",
                    format_count(++reader->unlisted_warning_count, "more warning").text);
    }
    if (!machine->warnings)
        machine->warnings = calloc(MAX_LISTED_WARNINGS + 1, sizeof *machine->warnings);
    char *copy = machine->warnings ? strdup(text) : NULL;
    if (copy) {
        free(machine->warnings[place]);
        machine->warnings[place] = copy;
        machine->warning_count = place + 1;
    }
}

bool reader_accept(const struct reader *reader, const char *name, int cause, struct error *error)
{
    const struct machine_files *files = reader->machine->files;
    switch (cause) {
    case EINVAL:
    case ENXIO:
        return FAIL(error, ERROR_INPUT, "%s is not a regular file", files_path(files, name).text);
    case ENOTDIR:
        return FAIL(error, ERROR_INPUT, "%s: a file stands where a folder belongs",
                    files_path(files, name).text);
    case ELOOP:
        return FAIL(error, ERROR_INPUT, "%s is a loop of symbolic links",
                    files_path(files, name).text);
    case EFBIG:
        return FAIL(error, ERROR_INPUT, "%s is larger than the limit of %d bytes",
                    files_path(files, name).text, FILE_MAX_BYTES);
    case ENOMEM:
    case EMFILE:
    case ENFILE:
        return FAIL(error, ERROR_UNAVAILABLE, "can't read %s: %s", files_path(files, name).text,
                    strerror(cause));
    default:
        return true;
    }
}

bool reader_properties(struct reader *reader, const char *name, struct property *properties,
                       size_t count, int *cause, struct error *error)
{
    char text[FILE_MAX_BYTES + 1];
    *cause = files_read(reader->machine->files, name, text, sizeof text);
    if (*cause == 0 && !text[0])
        *cause = ENODATA;
    properties_parse(text, properties, count);
    for (size_t i = 0; i < count; i++) {
        if (properties[i].state == PROPERTY_MALFORMED)
            reader_warn(reader, name, "%s is not an unsigned decimal number of %d bits; ignored",
                        properties[i].key, properties[i].is_wide ? 64 : 32);
        else if (properties[i].state == PROPERTY_CONTRADICTED)
            reader_warn(reader, name, "%s has two values; the first is used", properties[i].key);
    }
    return reader_accept(reader, name, *cause, error);
}

bool reader_list(struct reader *reader, const char *name, size_t limit, struct folder_numbers *list,
                 struct error *error)
{
    const struct machine_files *files = reader->machine->files;
    int cause = files_list_numbers(files, name, limit, list);
    if (cause == E2BIG)
        return FAIL(error, ERROR_INPUT, "%s has more entries than the limit of %zu",
                    files_path(files, name).text, limit);
    if (cause == EACCES)
        reader_warn(reader, name, "%s", strerror(cause));
    return reader_accept(reader, name, cause, error);
}
