/* kfdsim: runs a command on a simulated AMD GPU driver. docs/simulator.md is its manual. */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "launcher/faults.h"
#include "launcher/host.h"
#include "launcher/model.h"
#include "launcher/supervise.h"
#include "launcher/usage.h"
#include "shared/tree.h"

enum {
    EXIT_USAGE = 2,
    EXIT_VIOLATION = 4,
    EXIT_CANNOT_RUN = 5,
};

struct options {
    const char *machine;
    const char *model_path;
    const char *host_name;
    uint64_t firmware_versions[2]; /* of SDMA and of the compute processor; 0 is the machine's */
    uint64_t gpus;                 /* 0: all */
    bool vary_rates;
    bool answered; /* --help or --version */
    char **command;
};

static bool start_log(const char *path, struct error *error)
{
    char folder[PATH_MAX] = "", whole_path[PATH_MAX];
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (descriptor >= 0)
        close(descriptor);
    if (descriptor < 0 || (path[0] != '/' && !getcwd(folder, sizeof folder)))
        return FAIL(error, ERROR_INPUT, "%s", strerror(errno));
    if (!TEXT_FORMAT(whole_path, "%s%s%s", folder, folder[0] ? "/" : "", path))
        return FAIL(error, ERROR_INPUT, "the path is too long");
    tree_remove(LOG_LINK); /* the last --log counts */
    sim->has_log = tree_link(whole_path, LOG_LINK);
    return sim->has_log || FAIL(error, ERROR_UNAVAILABLE, "%s", strerror(errno));
}

static bool parse_firmware(const char *value, uint64_t versions[2], struct error *error)
{
    struct text copy = text_of("%s", value);
    char *compute = copy.text;
    const char *sdma = strsep(&compute, ",");
    return parse_count(sdma, 1, UINT16_MAX, &versions[0], error) &&
           (!compute || parse_count(compute, 1, UINT16_MAX, &versions[1], error));
}

static bool apply_option(int letter, const char *value, struct options *options,
                         struct error *error)
{
    switch (letter) {
    case 'm':
        options->machine = value;
        return true;
    case 'g':
        return parse_count(value, 1, MAX_GPUS, &options->gpus, error);
    case 'n':
        options->host_name = value;
        return (value[0] && strlen(value) <= HOST_NAME_MAX) ||
               FAIL(error, ERROR_INPUT, "a name has 1 to %d bytes", HOST_NAME_MAX);
    case 'F':
        return parse_firmware(value, options->firmware_versions, error);
    case 'L':
        sim->is_mainline = true;
        return true;
    case 'f':
        if (sim->fault_count == MAX_FAULTS)
            return FAIL(error, ERROR_INPUT, "at most %d faults can be planted", MAX_FAULTS);
        return fault_parse(value, &sim->faults[sim->fault_count++], error);
    case 'H':
        return parse_size(value, &sim->host_limit_bytes, error);
    case 's':
        return parse_count(value, 0, INT64_MAX, &sim->seed, error);
    case 'r':
        options->vary_rates = true;
        return true;
    case 'M':
        options->model_path = value;
        return true;
    case 'l':
        return start_log(value, error);
    case 'p':
        sim->log_packets = true;
        return true;
    case 'V':
        puts("kfdsim " SDMABENCH_VERSION);
        options->answered = true;
        return true;
    default:
        kfdsim_print_help(stdout);
        options->answered = true;
        return true;
    }
}

/* getopt_long() would take an abbreviation, which a new option could break. */
static bool check_spelling(const char *word, struct error *error)
{
    if (!word || word[0] != '-' || strcmp(word, "--") == 0 || strcmp(word, "-h") == 0)
        return true;
    size_t dash_count = strspn(word, "-");
    char name[48];
    TEXT_FORMAT(name, "%.*s", (int)strcspn(word + dash_count, "="), word + dash_count);
    struct suggestion best = {0};
    for (size_t i = 0; i < KFDSIM_OPTION_COUNT; i++)
        suggestion_consider(&best, name, KFDSIM_OPTIONS[i].name);
    if (!best.name)
        return FAIL(error, ERROR_INPUT, "%s is not an option; see kfdsim --help", word);
    return (dash_count == 2 && best.error_count == 0) ||
           FAIL(error, ERROR_INPUT, "%s is not an option; did you mean '--%s'?", word, best.name);
}

static bool parse_options(int count, char **arguments, struct options *options, struct error *error)
{
    struct option table[KFDSIM_OPTION_COUNT + 1] = {0};
    for (size_t i = 0; i < KFDSIM_OPTION_COUNT; i++) {
        const struct kfdsim_option *option = &KFDSIM_OPTIONS[i];
        table[i] = (struct option){
            option->name, option->value_name ? required_argument : no_argument, NULL, option->key};
    }
    sim->seed = 1;
    opterr = 0;
    for (;;) {
        const char *word = arguments[optind];
        if (!check_spelling(word, error))
            return false;
        int row = 0;
        int letter = getopt_long(count, arguments, "+:h", table, &row);
        if (letter == -1)
            break;
        if (letter == '?' || letter == ':')
            return FAIL(error, ERROR_INPUT, "%s %s value; see kfdsim --help", word,
                        letter == '?' ? "takes no" : "needs a");
        if (!apply_option(letter, optarg, options, error))
            return FAIL_WITHIN(error, "--%s %s", table[row].name, optarg);
    }
    options->command = arguments + optind;
    if (sim->log_packets && !sim->has_log)
        return FAIL(error, ERROR_INPUT, "--log-packets needs --log FILE");
    return optind < count || options->answered ||
           FAIL(error, ERROR_INPUT, "no command was given; see kfdsim --help");
}

static bool load_machine(const char *name, struct topology *topology, struct error *error)
{
    char names[256];
    if (machine_describe(name, topology))
        return true;
    if (access(name, F_OK) == 0)
        return capture_load(name, topology, error);
    machine_names(names, sizeof names);
    return FAIL(error, ERROR_INPUT, "--machine %s is neither a folder nor one of %s", name, names);
}

static bool fail_to_write(struct error *error)
{
    return FAIL(error, ERROR_UNAVAILABLE, "can't write the machine's files in %s: %s", state_root(),
                strerror(errno));
}

static void make_individual(const struct options *options, struct topology *topology)
{
    static const char *const FIRMWARE_KEYS[] = {"sdma_fw_version", "fw_version"};
    uint64_t salt = 0;
    for (const char *letter = options->host_name; letter && *letter; letter++)
        salt = random_next(&(uint64_t){salt + (unsigned char)*letter});
    for (struct node *node = topology->nodes; node < topology->nodes + MAX_NODES; node++) {
        uint64_t unique_id = record_get(node->properties, "unique_id");
        if (salt && unique_id)
            record_set(&node->properties, "unique_id", unique_id ^ salt);
        for (size_t i = 0; node->is_gpu && i < COUNT_OF(FIRMWARE_KEYS); i++)
            if (options->firmware_versions[i])
                record_set(&node->properties, FIRMWARE_KEYS[i], options->firmware_versions[i]);
    }
}

static bool build_machine(const struct options *options, struct error *error)
{
    static struct topology topology;
    if (!load_machine(options->machine, &topology, error) ||
        (options->gpus && !topology_keep_gpus(&topology, (unsigned)options->gpus, error)))
        return false;
    make_individual(options, &topology);
    sim->kfd_minor = topology.kfd_minor;
    for (int i = 0; i < sim->fault_count; i++)
        if (sim->faults[i].kind == FAULT_KFD)
            sim->kfd_minor = sim->faults[i].kfd_minor;
    if (sim->kfd_minor < KFD_MINOR_PINS_ENGINES && sim->kfd_minor != topology.kfd_minor)
        topology_drop_masks(&topology);
    if (!topology_describe_gpus(&topology, error) || !faults_check(error))
        return false;
    if (topology.capture[0])
        capture_load_sockets(&topology);
    model_build(&topology, options->vary_rates);
    if (!topology_write(&topology) || !host_write(&topology) ||
        (options->host_name && !tree_write(options->host_name, HOST_NAME_FILE)))
        return fail_to_write(error);
    if (topology.capture[0] && !capture_replay(&topology, error))
        return false;
    if (!faults_plant(&topology))
        return fail_to_write(error);
    return !options->model_path || model_write(&topology, options->model_path, error);
}

/* Each simulated buffer holds a descriptor, which a real one does not. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

int main(int count, char **arguments)
{
    struct options options = {.machine = "mi300x"};
    struct error error;
    int status = 0;
    raise_descriptor_limit();
    bool ran = root_create(&error) && parse_options(count, arguments, &options, &error) &&
               (options.answered ||
                (build_machine(&options, &error) && supervise(options.command, &status, &error)));
    root_remove();
    if (!ran) {
        (void)fprintf(stderr, "kfdsim: %s\n", error.message);
        return error.kind == ERROR_INPUT ? EXIT_USAGE : EXIT_CANNOT_RUN;
    }
    if (WIFSIGNALED(status))
        return 128 + WTERMSIG(status);
    return WEXITSTATUS(status) == 0 && sim->violations ? EXIT_VIOLATION : WEXITSTATUS(status);
}
