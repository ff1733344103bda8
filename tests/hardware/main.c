/* sdmabench-hardware: lists the bare-metal suite for CTest, and runs one step of it. */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "commands/command.h"
#include "result/document.h"
#include "route/route.h"
#include "steps.h"
#include "topology/users.h"

#define REPORT "report"
#define SUMMARY_FILE "summary.txt"
/* Names the step in hand, and stays if that hangs, crashes or is killed. */
#define STOP_FILE "stopped-at"
#define FAIL_PREFIX "FAIL: "

/* How a step ended. */
struct ending {
    int code;
    struct error reason; /* empty if it passed, or gave none */
    bool is_logged;      /* the step ran, and its log has the reason */
};

static struct ending end_with(int code, const char *reason)
{
    struct ending ending = {.code = code};
    TEXT_FORMAT(ending.reason.message, "%s", reason);
    return ending;
}

static struct ending end_by(const struct error *error)
{
    return end_with(error->kind == ERROR_INPUT
                        ? EXIT_BAD_INPUT
                        : (int)exit_code_for_status(status_for_error(error->kind)),
                    error->message);
}

static int fail_by(const struct error *error)
{
    printf(FAIL_PREFIX "%s\n", error->message);
    return error->kind == ERROR_INPUT ? EXIT_BAD_INPUT
                                      : (int)exit_code_for_status(status_for_error(error->kind));
}

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && value[0] && strcmp(value, "0") != 0;
}

/* CTest only announces the GPUs that it has given us, as "id:0,slots:1" for each group. */
static bool confine_to_resource_groups(struct machine *machine, struct error *error)
{
    char list[512] = "";
    for (size_t group = 0;; group++) {
        char variable[48];
        TEXT_FORMAT(variable, "CTEST_RESOURCE_GROUP_%zu_GPUS", group);
        const char *value = getenv(variable);
        if (!value)
            break;
        const struct node *given = NULL;
        for (size_t i = 0; i < machine->gpu_count; i++) {
            char start[32];
            TEXT_FORMAT(start, "id:%zu,", i);
            given = strncmp(value, start, strlen(start)) == 0 ? machine->gpus[i] : given;
        }
        if (!given)
            return FAIL(error, ERROR_INPUT,
                        "CTest gave '%s', which is none of the %zu visible GPUs", value,
                        machine->gpu_count);
        TEXT_APPEND(list, "%s%d", group ? "," : "", given->offered_index[FILTER_HIP]);
    }
    if (!list[0])
        return true;
    setenv("HIP_VISIBLE_DEVICES", list, 1);
    machine_free(machine);
    return machine_load(NULL, machine, error);
}

static bool has_peer_path(const struct machine *machine)
{
    struct resolved_route route;
    return route_resolve(machine, (struct route){{PLACE_GPU, 0}, {PLACE_GPU, 1}, false}, &route,
                         &(struct error){0}) &&
           route.link_class != LINK_CLASS_NO_PATH;
}

static bool require_idle(const struct machine *machine, const struct node *gpu, const char *name,
                         struct error *error)
{
    struct gpu_users users;
    char who[256];
    if (!gpu_users_read(machine, gpu, &users, error))
        return false;
    gpu_users_describe(&users, who, sizeof who);
    gpu_users_free(&users);
    return !who[0] || FAIL(error, ERROR_BUSY,
                           "%s is in use by %s. A hang can reset every GPU of the node, so this "
                           "step did not run; SDMABENCH_ALLOW_BUSY=1 runs it anyway",
                           name, who);
}

/* Hidden GPUs count too: a reset does not stop at the ones that we were given. */
static bool require_idle_node(const struct machine *machine, struct error *error)
{
    if (is_set("SDMABENCH_ALLOW_BUSY"))
        return true;
    gpu_users_await_exits(machine, NULL, clock_now_ns()); /* the step before, for one */
    for (size_t i = 0; i < machine->node_count; i++) {
        const struct node *gpu = &machine->nodes[i];
        char name[64];
        if (gpu->visible_index >= 0)
            TEXT_FORMAT(name, "gpu%d", gpu->visible_index);
        else
            TEXT_FORMAT(name, "the hidden GPU at %s", gpu->pci);
        if (gpu->kind == NODE_GPU && !require_idle(machine, gpu, name, error))
            return false;
    }
    return require_idle(machine, NULL, "a GPU outside this job or container", error);
}

static int run_probe(const struct suite_step *step, const struct machine *machine)
{
    struct probe probe = {.machine = machine,
                          .allow_experimental =
                              machine->simulated || is_set("SDMABENCH_EXPERIMENTAL")};
    struct error error;
    if (machine->simulated)
        puts(SIMULATED_BANNER);
    bool went_well = sdma_open(false, &error) &&
                     sdma_gpu_find(machine->gpus[0], &probe.gpu, &error) &&
                     step->probe(&probe, &error);
    if (went_well)
        sdma_close();
    return went_well ? EXIT_FINE : fail_by(&error);
}

/* Returns only on failure. */
static int become_sdmabench(const struct suite_step *step, const struct machine *machine)
{
    struct error error;
    char program[PATH_MAX];
    if (!installed_path("bin/sdmabench", program, sizeof program, &error))
        return fail_by(&error);
    const char *sizes = machine->simulated ? step->simulated : step->on_hardware;
    bool is_check = strcmp(step->arguments, "check") == 0;
    char line[512];
    TEXT_FORMAT(line, "%s %s -o %s.json%s%s", step->arguments, sizes ? sizes : "", step->name,
                !step->makes_no_queue && is_set("SDMABENCH_EXPERIMENTAL") ? " --experimental" : "",
                is_check && is_set("SDMABENCH_ALLOW_BUSY") ? " --allow-busy" : "");
    printf("sdmabench %s\n", line);
    char *words[sizeof line / 2 + 2] = {program};
    char *rest = line;
    for (size_t count = 1; (words[count] = strtok_r(rest, " ", &rest));)
        count++;
    execv(program, words);
    error_set(&error, ERROR_FAULT, "can't start %s: %s", program, strerror(errno));
    return fail_by(&error);
}

static void add_to_file(const char *path, const char *first, const char *second)
{
    FILE *file = fopen(path, "ae");
    if (!file)
        return;
    fprintf(file, "%s%s\n", first, second);
    /* A hang may take the machine down before the page cache is written. */
    fflush(file);
    fsync(fileno(file));
    fclose(file);
}

struct log_name {
    char text[64];
};

static struct log_name log_name(const struct suite_step *step)
{
    struct log_name name;
    TEXT_FORMAT(name.text, "%s.log", step->name);
    return name;
}

/* Passes the log on to CTest, and keeps its last error line. */
static void relay_log(FILE *log, struct error *reason)
{
    static const char *const PREFIXES[] = {FAIL_PREFIX, "sdmabench: "};
    char *line = NULL;
    size_t capacity_bytes = 0;
    if (fseek(log, 0, SEEK_SET) != 0)
        return;
    while (getline(&line, &capacity_bytes, log) > 0) {
        fputs(line, stdout);
        line[strcspn(line, "\n")] = '\0';
        if (strstr(line, ": warning: "))
            continue;
        for (size_t i = 0; i < COUNT_OF(PREFIXES); i++)
            if (strncmp(line, PREFIXES[i], strlen(PREFIXES[i])) == 0)
                TEXT_FORMAT(reason->message, "%s", line + strlen(PREFIXES[i]));
    }
    free(line);
}

/* In a process of its own, whose output goes to the step's log. */
static struct ending run_logged(const struct suite_step *step, const struct machine *machine)
{
    FILE *log = fopen(log_name(step).text, "w+e");
    pid_t child = log ? fork() : -1;
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        dup2(fileno(log), STDOUT_FILENO);
        dup2(fileno(log), STDERR_FILENO);
        _exit(step->probe ? run_probe(step, machine) : become_sdmabench(step, machine));
    }
    int status = 0;
    struct ending ending = {.is_logged = true};
    if (child < 0 || waitpid(child, &status, 0) < 0) {
        ending = end_with(EXIT_HANG_OR_FAULT, strerror(errno));
    } else {
        ending.code = WEXITSTATUS(status);
        relay_log(log, &ending.reason);
    }
    if (log)
        fclose(log);
    return WIFEXITED(status) ? ending : end_with(EXIT_HANG_OR_FAULT, strsignal(WTERMSIG(status)));
}

static struct ending judge_results(const struct suite_step *step)
{
    char path[64];
    TEXT_FORMAT(path, "%s.json", step->name);
    json_t *document = json_load_file(path, 0, NULL);
    struct error error;
    bool passed = step->judge(json_object_get(document, "results"), &error);
    json_decref(document);
    return passed ? end_with(EXIT_FINE, "") : end_by(&error);
}

/* The first step starts a new report, and an earlier one is kept under a number. */
static bool enter_report(const char *folder, bool is_first_step, struct error *error)
{
    bool entered = chdir(folder) == 0;
    for (unsigned number = 1; entered && is_first_step && access(REPORT, F_OK) == 0; number++) {
        char kept[32];
        TEXT_FORMAT(kept, REPORT ".%u", number);
        entered = access(kept, F_OK) == 0 || rename(REPORT, kept) == 0;
    }
    return (entered && (mkdir(REPORT, 0777) == 0 || errno == EEXIST) && chdir(REPORT) == 0) ||
           FAIL(error, ERROR_INPUT, "can't make %s/" REPORT ": %s", folder, strerror(errno));
}

static struct ending run_if_fit(const struct suite_step *step, struct machine *machine)
{
    struct error error;
    char stopped_at[64];
    if (file_read(STOP_FILE, stopped_at, sizeof stopped_at, NULL) == 0) {
        error_set(&error, ERROR_HANG, "hardware.%s hung or was cut short, so nothing more is tried",
                  strtok(stopped_at, "\n"));
        return end_with(EXIT_CTEST_SKIP, error.message);
    }
    if ((!step->makes_no_queue && !require_idle_node(machine, &error)) ||
        !confine_to_resource_groups(machine, &error))
        return end_by(&error);
    if (step->needs_peer && !has_peer_path(machine))
        return end_with(EXIT_CTEST_SKIP, "it needs two GPUs with a peer path");
    if (step->needs_pinning && !machine_can_pin_engines(machine))
        return end_with(EXIT_CTEST_SKIP, "choosing an engine needs KFD 1.17 or later");
    if (step->needs_consent && !is_set("SDMABENCH_EXPERIMENTAL"))
        return end_with(EXIT_CTEST_SKIP, "it runs only with SDMABENCH_EXPERIMENTAL=1");
    add_to_file(STOP_FILE, step->name, "");
    struct ending ending = run_logged(step, machine);
    if (ending.code == EXIT_FINE && step->judge)
        ending = judge_results(step);
    if (ending.code != EXIT_HANG_OR_FAULT)
        unlink(STOP_FILE);
    if (ending.code == EXIT_CANNOT_RUN && step->is_optional)
        ending.code = EXIT_CTEST_SKIP;
    return ending;
}

static struct ending run_on_machine(const struct suite_step *step, struct machine *machine)
{
    struct error error;
    uint64_t expected_count = 0;
    bool is_loaded = machine_load(NULL, machine, &error);
    if (is_set("SDMABENCH_EXPECT_GPUS") &&
        !parse_count(getenv("SDMABENCH_EXPECT_GPUS"), 1, MACHINE_MAX_NODES, &expected_count,
                     &error)) {
        error_prefix(&error, "SDMABENCH_EXPECT_GPUS");
        return end_by(&error);
    }
    size_t gpu_count = machine->gpu_count;
    /* The capture and doctor's advice are wanted most of all when the GPUs can't be used. */
    bool only_looks = step->makes_no_queue && !step->probe && gpu_count > 0;
    if (!is_loaded || (!only_looks && !machine_require_gpu(machine, &error)))
        return end_with(expected_count ? EXIT_CANNOT_RUN : EXIT_CTEST_SKIP, error.message);
    if (gpu_count >= expected_count)
        return run_if_fit(step, machine);
    if (step == STEPS)
        run_if_fit(step, machine);
    error_set(&error, ERROR_UNAVAILABLE, "found %s, but SDMABENCH_EXPECT_GPUS is %s",
              format_count(gpu_count, "visible GPU").text, getenv("SDMABENCH_EXPECT_GPUS"));
    return end_by(&error);
}

static void record(const struct suite_step *step, const struct ending *ending, bool is_simulated)
{
    const char *reason = ending->reason.message;
    bool is_skipped = ending->code == EXIT_CTEST_SKIP;
    if (ending->code != EXIT_FINE && !ending->is_logged) {
        const char *prefix = is_skipped ? "SKIP: " : FAIL_PREFIX;
        printf("%s%s\n", prefix, reason);
        add_to_file(log_name(step).text, prefix,
                    reason); /* after what a hang may have left there */
    }
    char outcome[sizeof ending->reason.message + 32] = ": passed";
    if (is_skipped)
        TEXT_FORMAT(outcome, ": skipped");
    else if (ending->code != EXIT_FINE)
        TEXT_FORMAT(outcome, ": failed with %d", ending->code);
    if (ending->code != EXIT_FINE)
        TEXT_APPEND(outcome, ": %s%s", reason[0] ? reason : "see ",
                    reason[0] ? "" : log_name(step).text);
    if (is_simulated && access(SUMMARY_FILE, F_OK) != 0)
        add_to_file(SUMMARY_FILE, SIMULATED_BANNER, "");
    add_to_file(SUMMARY_FILE, step->name, outcome);
}

static int run_step(const struct suite_step *step, const char *folder)
{
    struct error error;
    if (!enter_report(folder, step == STEPS, &error))
        return fail_by(&error);
    struct machine machine = {0};
    struct ending ending = run_on_machine(step, &machine);
    record(step, &ending, machine.simulated);
    machine_free(&machine);
    return ending.code;
}

int main(int word_count, char **words)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    struct error error;
    if (word_count == 3 && strcmp(words[1], "prepare") == 0 && words[2][0] != '-') {
        if (!prepare_folder(words[2], &error))
            return fail_by(&error);
        printf("Now run: ctest --test-dir %s -L hardware --output-on-failure\n", words[2]);
        return EXIT_FINE;
    }
    for (size_t i = 0; word_count == 4 && strcmp(words[1], "run") == 0 && i < SUITE_STEP_COUNT;
         i++) {
        if (strcmp(words[2], STEPS[i].name) == 0)
            return run_step(&STEPS[i], words[3]);
    }
    puts("Usage: sdmabench-hardware prepare DIR    write the bare-metal CTest suite into DIR\n"
         "       sdmabench-hardware run STEP DIR   run one step; its files go to DIR/" REPORT "\n\n"
         "The steps, in order:");
    for (size_t i = 0; i < SUITE_STEP_COUNT; i++)
        printf("%s%s", STEPS[i].name, i % 6 == 5 || i + 1 == SUITE_STEP_COUNT ? "\n" : " ");
    return word_count == 2 && strcmp(words[1], "--help") == 0 ? EXIT_FINE : EXIT_BAD_INPUT;
}
