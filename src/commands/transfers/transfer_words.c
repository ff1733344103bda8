#include "commands/transfers/transfer_words.h"

#include <ctype.h>
#include <string.h>

/* In the order of the kinds below. The indexes of those in NUMA_MEMORY are NUMA nodes. */
#define MEMORY_LETTERS "GFUMPCBDKH"
#define NUMA_MEMORY "CBDKH"
static const enum memory_kind KINDS[] = {
    MEMORY_COARSE, MEMORY_FINE,     MEMORY_UNCACHED,    MEMORY_MANAGED,       MEMORY_PINNED,
    MEMORY_PINNED, MEMORY_COHERENT, MEMORY_NONCOHERENT, MEMORY_HOST_UNCACHED, MEMORY_PAGEABLE};

enum {
    MOST_INDEX = 99999
};

static bool is_one_of(char letter, const char *letters)
{
    return letter != '\0' && strchr(letters, letter);
}

static char upper(char letter)
{
    return (char)toupper((unsigned char)letter);
}

static bool starts_index(char letter)
{
    return is_one_of(letter, "0123456789*[");
}

bool word_looks_like_device(const char *text)
{
    return isalpha((unsigned char)text[0]) &&
           (starts_index(text[1]) || (upper(text[0]) == 'N' && !text[1]));
}

/* TransferBench counts only the nodes that have cores. NVIDIA's driver does not say which do. */
static const struct node *counted_numa_node(const struct machine *machine, uint32_t index)
{
    for (const struct node *node = machine->nodes; node != machine->nodes + machine->node_count;
         node++)
        if (node->kind == NODE_CPU && (node->cpu_cores > 0 || machine->vendor != VENDOR_AMD) &&
            index-- == 0)
            return node;
    return NULL;
}

static uint32_t numa_node_count(const struct machine *machine)
{
    uint32_t count = 0;
    while (counted_numa_node(machine, count))
        count++;
    return count;
}

static bool take_number(const char **at, uint32_t *number, struct error *error)
{
    if (!isdigit((unsigned char)**at))
        return FAIL(error, ERROR_INPUT, "an index must be a number, *, [a,b] or [a..b]");
    for (*number = 0; isdigit((unsigned char)**at); ++*at) {
        *number = *number * 10 + (uint32_t)(**at - '0');
        if (*number > MOST_INDEX)
            return FAIL(error, ERROR_INPUT, "an index can be at most %d", MOST_INDEX);
    }
    return true;
}

static bool add_range(struct choices *choices, uint32_t first, uint32_t last, struct error *error)
{
    if (last < first)
        return FAIL(error, ERROR_INPUT, "the range %u..%u runs backwards", first, last);
    if (last - first >= CHOICE_LIMIT - choices->count)
        return FAIL(error, ERROR_INPUT, "a wildcard can stand for at most %d indexes",
                    CHOICE_LIMIT);
    for (uint32_t number = first; number <= last; number++)
        choices->items[choices->count++] = number;
    return true;
}

/* `*` stands for the numbers below `all_count`. */
static bool take_choices(const char **at, uint32_t all_count, struct choices *choices,
                         struct error *error)
{
    uint32_t first;
    choices->count = 0;
    if (**at == '*') {
        ++*at;
        return all_count > 0 ? add_range(choices, 0, all_count - 1, error)
                             : FAIL(error, ERROR_UNAVAILABLE,
                                    "this machine has nothing that the * could stand for");
    }
    if (**at != '[')
        return take_number(at, &first, error) && add_range(choices, first, first, error);
    do {
        ++*at;
        if (!take_number(at, &first, error))
            return false;
        uint32_t last = first;
        if (strncmp(*at, "..", 2) == 0) {
            *at += 2;
            if (!take_number(at, &last, error))
                return false;
        }
        if (!add_range(choices, first, last, error))
            return false;
    } while (**at == ',');
    if (**at != ']')
        return FAIL(error, ERROR_INPUT,
                    "a list of indexes must end with ], and can hold no blanks");
    ++*at;
    return true;
}

/* TransferBench writes R0 into the files that it saves, even with one process. */
static bool take_rank(const char **at, struct error *error)
{
    struct choices ranks;
    if (upper(**at) != 'R')
        return true;
    ++*at;
    if (!take_choices(at, 1, &ranks, error))
        return false;
    return (ranks.count == 1 && ranks.items[0] == 0 && **at != '\0') ||
           FAIL(error, ERROR_INPUT,
                "ranks are not supported; 'sdmabench net' copies between nodes");
}

bool memory_word_parse(const char *text, const struct machine *machine, struct memory_word *word,
                       struct error *error)
{
    word->count = 0;
    for (const char *at = text; *at;) {
        if (!take_rank(&at, error))
            return false;
        struct device_word part = {upper(*at++), {{0}, 0}};
        if (part.letter == 'S')
            return FAIL(error, ERROR_INPUT, "storage is not supported");
        if (!is_one_of(part.letter, MEMORY_LETTERS "N"))
            return FAIL(
                error, ERROR_INPUT,
                "memory must be G, F, U or M on a GPU; C, P, B, D, K or H on the host; or N");
        uint32_t all_count = part.letter == 'N'                    ? 1
                             : is_one_of(part.letter, NUMA_MEMORY) ? numa_node_count(machine)
                                                                   : (uint32_t)machine->gpu_count;
        if ((part.letter != 'N' || starts_index(*at)) &&
            !take_choices(&at, all_count, &part.indexes, error))
            return false;
        if (part.letter == 'N')
            continue;
        if (word->count == DESTINATION_LIMIT)
            return FAIL(error, ERROR_INPUT, "a word can name at most %d buffers",
                        DESTINATION_LIMIT);
        word->parts[word->count++] = part;
    }
    return true;
}

static const char *why_executor_is_refused(char letter)
{
    return is_one_of(letter, "CGDBHS") ? NULL
           : is_one_of(letter, "IN")
               ? "NICs are not supported as executors; 'sdmabench net' copies between nodes"
           : letter == 'F' ? "storage is not supported"
           : letter == 'T' ? "the tensor data mover is not supported"
                           : "an executor must be G, D, B, H, S or C";
}

bool executor_word_parse(const char *text, const struct machine *machine,
                         struct executor_word *word, struct error *error)
{
    const char *at = text;
    if (!take_rank(&at, error))
        return false;
    char letter = word->device.letter = upper(*at++);
    word->engines.count = 0;
    if (why_executor_is_refused(letter))
        return FAIL(error, ERROR_INPUT, "%s", why_executor_is_refused(letter));
    if (!take_choices(&at, letter == 'C' ? numa_node_count(machine) : (uint32_t)machine->gpu_count,
                      &word->device.indexes, error))
        return false;
    if (*at == '.') {
        at++;
        if (!is_one_of(letter, "DHS"))
            return FAIL(error, ERROR_INPUT,
                        letter == 'G' ? "holding a kernel to one XCC is not supported"
                                      : "only D, H and S can name an engine");
        uint32_t gpu = word->device.indexes.items[0];
        uint32_t engine_count =
            gpu < machine->gpu_count ? node_engine_count(machine->gpus[gpu]) : 1;
        if (!take_choices(&at, engine_count, &word->engines, error))
            return false;
    }
    return *at == '\0' ||
           FAIL(error, ERROR_INPUT, "an executor is one letter and one index, as in G0 or D0.2");
}

static bool place_numa_node(uint32_t index, const struct machine *machine, struct place *place,
                            struct error *error)
{
    const struct node *node = counted_numa_node(machine, index);
    uint32_t count = numa_node_count(machine);
    if (!node)
        return FAIL(error, ERROR_INPUT, "there is no NUMA node %u: the machine has %u with cores",
                    index, count);
    *place = (struct place){PLACE_NUMA_HOST, (uint32_t)node->numa_node};
    return route_resolve(machine, (struct route){*place, *place, false},
                         &(struct resolved_route){0}, error);
}

/* `near` is the host memory nearest to it. */
static bool place_gpu(uint32_t index, const struct machine *machine, struct place *place,
                      struct place *near, struct error *error)
{
    struct resolved_route resolved;
    *place = (struct place){PLACE_GPU, index};
    if (!route_resolve(machine, (struct route){{PLACE_NEAR_HOST, 0}, *place, false}, &resolved,
                       error))
        return false;
    *near = resolved.source_numa_node < 0
                ? resolved.route.source
                : (struct place){PLACE_NUMA_HOST, (uint32_t)resolved.source_numa_node};
    return true;
}

bool memory_word_place(char letter, uint32_t index, const struct machine *machine,
                       struct place *place, enum memory_kind *kind, struct error *error)
{
    struct place other;
    *kind = KINDS[strcspn(MEMORY_LETTERS, (char[]){letter, '\0'})];
    if (is_one_of(letter, NUMA_MEMORY))
        return place_numa_node(index, machine, place, error);
    return letter == 'P' ? place_gpu(index, machine, &other, place, error)
                         : place_gpu(index, machine, place, &other, error);
}

bool executor_word_place(char letter, uint32_t index, const struct machine *machine,
                         struct place *place, struct error *error)
{
    return letter == 'C' ? place_numa_node(index, machine, place, error)
                         : place_gpu(index, machine, place, &(struct place){0}, error);
}
