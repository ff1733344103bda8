/* Replays a captured topology, which may have been mailed, pasted or trimmed. */
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/numbers.h"
#include "base/text.h"
#include "launcher/faults.h"
#include "launcher/topology.h"
#include "shared/tree.h"

enum {
    MAX_FILE_BYTES = 1 << 20,
    MAX_ENCLOSING_FOLDERS = 3,
};

static char file_text[MAX_FILE_BYTES];

/* Reads into file_text as the kernel would have written it: no BOM, CR or trailing blanks. */
static int read_tidied(const char *path)
{
    int cause = file_read(path, file_text, sizeof file_text - 1, NULL);
    const char *from = file_text + (strncmp(file_text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    char *to = file_text;
    while (*from) {
        size_t length = strcspn(from, "\n"), kept = length;
        while (kept > 0 && isspace((unsigned char)from[kept - 1]))
            kept--;
        memmove(to, from, kept);
        from += length + (from[length] != '\0');
        to += kept;
        if (!*from) {
            *to++ = '\n';
            break;
        }
        *to++ = '\n';
    }
    *to = '\0';
    return cause;
}

/* Leaves `*record` NULL if the file is absent. */
static bool load_record(const char *folder, const char *name, char **record, struct error *error)
{
    char path[PATH_MAX];
    TEXT_FORMAT(path, "%s/%s", folder, name);
    int cause = read_tidied(path);
    if (cause == 0)
        *record = record_format("%s", file_text);
    else if (cause != ENOENT)
        return FAIL(error, ERROR_INPUT, "%s: %s", path,
                    cause == EINVAL ? "not a regular file" : strerror(cause));
    return true;
}

static bool is_folder(const char *folder, const char *name)
{
    char path[PATH_MAX];
    struct stat status;
    TEXT_FORMAT(path, "%s/%s", folder, name);
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* One more than the highest number among the folder's entries. */
static bool count_numbered(const char *folder, unsigned *count, struct error *error)
{
    unsigned long highest = 0;
    DIR *listing = opendir(folder);
    for (struct dirent *entry; listing && (entry = readdir(listing));)
        if (strspn(entry->d_name, "0123456789") == strlen(entry->d_name))
            highest = max_u64(highest, min_u64(strtoul(entry->d_name, NULL, 10), MAX_NODES) + 1);
    if (listing)
        closedir(listing);
    *count = (unsigned)highest;
    return highest <= MAX_NODES ||
           FAIL(error, ERROR_INPUT, "%s has an entry numbered above %d", folder, MAX_NODES - 1);
}

static bool load_list(const char *node_folder, int kind, struct record_list *list,
                      struct error *error)
{
    char folder[PATH_MAX], name[32];
    TEXT_FORMAT(folder, "%s/%s", node_folder, list_folders[kind]);
    if (!count_numbered(folder, &list->count, error))
        return false;
    for (unsigned i = 0; i < list->count; i++) {
        TEXT_FORMAT(name, "%u/properties", i);
        if (!load_record(folder, name, &list->records[i], error))
            return false;
    }
    return true;
}

static bool load_node(const char *folder, unsigned id, struct node *node, struct error *error)
{
    char *gpu_id = NULL;
    if (!load_record(folder, "properties", &node->properties, error) ||
        !load_record(folder, "name", &node->name, error) ||
        !load_record(folder, "gpu_id", &gpu_id, error))
        return false;
    if (node->properties && !strpbrk(node->properties, "0123456789")) {
        free(node->properties); /* what a plain copy leaves of an unreadable file */
        node->properties = NULL;
    }
    node->present = true;
    /* Only a GPU's files can be unreadable. */
    node->is_gpu = !node->properties || record_get(node->properties, "simd_count") > 0;
    node->gpu_id = gpu_id ? (uint32_t)strtoul(gpu_id, NULL, 10) : 0;
    free(gpu_id);
    if (node->is_gpu && !node->gpu_id)
        node->gpu_id = 65000 + id;
    for (int kind = 0; kind < LIST_KIND_COUNT; kind++)
        if (!load_list(folder, kind, &node->lists[kind], error))
            return false;
    struct record_list *banks = &node->lists[LIST_BANKS];
    if (banks->count == 0 && record_get(node->properties, "mem_banks_count") == 1)
        banks->records[banks->count++] = record_format(
            "heap_type %d\nsize_in_bytes 68719476736\nflags 0\nwidth 64\nmem_clk_max 1600\n",
            node->is_gpu);
    return true;
}

/* Goes down while the folder holds no nodes and just one folder that might. */
static bool find_root(const char *given, char *root, struct error *error)
{
    if (!realpath(given, root))
        return FAIL(error, ERROR_INPUT, "%s: %s", given, strerror(errno));
    for (int depth = 0; !is_folder(root, "nodes"); depth++) {
        char only[NAME_MAX + 1];
        int found = 0;
        DIR *listing = opendir(root);
        for (struct dirent *entry; listing && (entry = readdir(listing));) {
            if (entry->d_name[0] != '.' && strcmp(entry->d_name, "__MACOSX") != 0 &&
                is_folder(root, entry->d_name) && found++ == 0)
                TEXT_FORMAT(only, "%s", entry->d_name);
        }
        if (listing)
            closedir(listing);
        if (found != 1 || depth == MAX_ENCLOSING_FOLDERS)
            return FAIL(error, ERROR_INPUT, "%s is no capture: it has no folder named nodes",
                        given);
        text_append(root, PATH_MAX, "/%s", only);
    }
    return true;
}

static bool has_masks(const struct topology *topology)
{
    for (const struct node *node = topology->nodes; node < topology->nodes + MAX_NODES; node++)
        for (unsigned i = 0; i < node->lists[LIST_IO_LINKS].count; i++)
            if (record_has(node->lists[LIST_IO_LINKS].records[i], MASK_KEY))
                return true;
    return false;
}

static bool load_notes(struct topology *topology, struct error *error)
{
    char *text = NULL;
    json_error_t problem;
    topology->kfd_minor = has_masks(topology) ? KFD_MINOR_PINS_ENGINES : KFD_MINOR_PINS_ENGINES - 1;
    if (!load_record(topology->capture, "capture.json", &text, error))
        return false;
    if (!text)
        return true;
    topology->notes = json_loads(text, 0, &problem);
    free(text);
    if (!topology->notes)
        return FAIL(error, ERROR_INPUT, "%s/capture.json: %s", topology->capture, problem.text);
    if (json_integer_value(json_object_get(topology->notes, "schema")) != 1)
        return FAIL(error, ERROR_INPUT, "%s/capture.json is not of schema 1", topology->capture);
    const char *version = json_string_value(json_object_get(topology->notes, "kfd_version"));
    return !version || !*version || parse_kfd_version(version, &topology->kfd_minor, error) ||
           FAIL_WITHIN(error, "%s/capture.json", topology->capture);
}

bool capture_load(const char *folder, struct topology *topology, struct error *error)
{
    char *root = topology->capture, path[PATH_MAX];
    unsigned count;
    if (!find_root(folder, root, error))
        return false;
    TEXT_FORMAT(topology->name, "%s", strrchr(root, '/') + 1);
    text_make_printable(topology->name);
    TEXT_FORMAT(path, "%s/nodes", root);
    if (!count_numbered(path, &count, error) ||
        !load_record(root, "generation_id", &topology->generation, error) ||
        !load_record(root, "system_properties", &topology->system_properties, error))
        return false;
    for (unsigned id = 0; id < count; id++) {
        TEXT_FORMAT(path, "%s/nodes/%u", root, id);
        /* Node numbers have no gaps, so a missing folder is a hidden GPU's, which was empty. */
        if (!load_node(path, id, &topology->nodes[id], error))
            return false;
    }
    return load_notes(topology, error);
}

void capture_load_sockets(struct topology *topology)
{
    for (const struct gpu *gpu = sim->gpus; gpu < sim->gpus + sim->gpu_count; gpu++) {
        char path[PATH_MAX];
        TEXT_FORMAT(path, "%s/root" PCI_SYSFS "/%s/xgmi_physical_id", topology->capture, gpu->pci);
        struct node *node = &topology->nodes[gpu->node];
        node->has_socket = read_tidied(path) == 0 && isdigit((unsigned char)file_text[0]);
        node->socket = (unsigned)strtoul(file_text, NULL, 10);
    }
}

/* nftw() passes no context. */
static struct {
    size_t prefix_length;
    struct error *error;
} overlay;

static int copy_host_file(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    const char *shown = path + overlay.prefix_length;
    (void)walk;
    /* Links are passed over: they could lead out of the simulated machine. */
    bool is_evidence = strcmp(shown, KERNEL_LOG_FILE) == 0 || strcmp(shown, "/dev/dxg") == 0;
    bool device =
        (strncmp(shown, "/dev/", 5) == 0 && !is_evidence) || strcmp(shown, STATE_FILE) == 0;
    if (device || (type != FTW_D && !S_ISREG(status->st_mode)))
        return 0;
    int cause = type == FTW_D ? 0 : read_tidied(path);
    if (cause == 0 &&
        (type == FTW_D ? tree_make_folder("%s", shown) : tree_write(file_text, "%s", shown)))
        return 0;
    error_set(overlay.error, ERROR_INPUT, "%s: %s", path, strerror(cause ? cause : errno));
    return 1;
}

/* The names that a capture can hold. */
static int errno_named(const char *name)
{
    static const struct {
        int number;
        const char *name;
    } NAMES[] = {{EACCES, "EACCES"}, {EINVAL, "EINVAL"}, {EIO, "EIO"},
                 {ENODEV, "ENODEV"}, {ENOENT, "ENOENT"}, {ENOMEM, "ENOMEM"},
                 {ENXIO, "ENXIO"},   {EPERM, "EPERM"},   {ETIMEDOUT, "ETIMEDOUT"}};
    for (size_t i = 0; name && i < COUNT_OF(NAMES); i++)
        if (strcmp(NAMES[i].name, name) == 0)
            return NAMES[i].number;
    return 0;
}

static bool replay_unreadable(const struct topology *topology, const json_t *entry,
                              struct error *error)
{
    const char *path = json_string_value(json_object_get(entry, "path"));
    int cause = errno_named(json_string_value(json_object_get(entry, "error")));
    if (!path || !*path || strstr(path, "..") || strcmp(path, STATE_FILE) == 0 || !cause)
        return FAIL(error, ERROR_INPUT,
                    "%s/capture.json: an unreadable entry needs a plain path "
                    "and an errno name",
                    topology->capture);
    const char *base = path[0] == '/' ? "" : TOPOLOGY_SYSFS "/";
    unsigned long node = strncmp(path, "nodes/", 6) == 0 ? strtoul(path + 6, NULL, 10) : MAX_NODES;
    if (node < MAX_NODES && topology->nodes[node].is_gpu && !topology->nodes[node].present)
        return true; /* dropped by --gpus */
    if (cause == ENOENT) {
        tree_remove("%s%s", base, path);
        return true;
    }
    bool on_read = cause != EACCES && strncmp(path, "/dev/", 5) != 0;
    struct mark mark = {on_read ? MARK_READ_FAILS : MARK_OPEN_FAILS, (unsigned)cause};
    return tree_mark(mark, "%s%s", base, path) ||
           FAIL(error, ERROR_INPUT, "can't make %s unreadable: %s", path, strerror(errno));
}

bool capture_replay(const struct topology *topology, struct error *error)
{
    char folder[PATH_MAX];
    TEXT_FORMAT(folder, "%s/root", topology->capture);
    overlay.prefix_length = strlen(folder);
    overlay.error = error;
    if (is_folder(folder, ".") && nftw(folder, copy_host_file, 16, FTW_PHYS) > 0)
        return false;
    for (const struct node *node = topology->nodes; node < topology->nodes + MAX_NODES; node++)
        if (node->is_gpu && !node->present) /* dropped by --gpus */
            tree_remove(PCI_SYSFS "/%s", topology_pci_address(node).text);
    size_t index;
    const json_t *entry;
    json_array_foreach (json_object_get(topology->notes, "unreadable"), index, entry)
        if (!replay_unreadable(topology, entry, error))
            return false;
    return true;
}
