/* sdmabench-hardware: lists the bare-metal suite for CTest, and runs one step of it. */
#include <errno.h>
#include <fcntl.h>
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
#include "cli/commands.h"
#include "report/document.h"
#include "route/route.h"
#include "steps.h"
#include "topology/users.h"

#define REPORT "report"
#define SUMMARY_FILE "summary.txt"
/* Names the step in hand, and stays if that hangs, crashes or is killed. */
#define STOP_FILE "stopped-at"

static int end_with(int code, const char *message)
{
    printf("%s: %s\n", code == EXIT_CTEST_SKIP ? "SKIP" : "FAIL", message);
    return code;
}

static int fail_by(const struct error *error)
{
    return end_with((int)exit_code_for_error(error->kind), error->message);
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

/* If one of these steps goes wrong, a reset can take other people's work with it. */
static bool require_idle_gpus(const struct machine *machine, struct error *error)
{
    uint64_t since_ns = clock_now_ns();
    for (size_t i = 0; i < machine->gpu_count && !is_set("SDMABENCH_ALLOW_BUSY"); i++) {
        struct gpu_users users;
        char who[256];
        gpu_users_await_exits(machine, machine->gpus[i], since_ns); /* the step before, for one */
        if (!gpu_users_read(machine, machine->gpus[i], NULL, 0, &users, error))
            return false;
        gpu_users_describe(&users, who, sizeof who);
        gpu_users_free(&users);
        if (who[0])
            return FAIL(error, ERROR_BUSY, "gpu%zu is in use by %s; SDMABENCH_ALLOW_BUSY=1 goes on",
                        i, who);
    }
    return true;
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

/* In a process of its own, whose output goes to the step's log and from there to CTest. */
static int run_logged(const struct suite_step *step, const struct machine *machine)
{
    char path[64];
    TEXT_FORMAT(path, "%s.log", step->name);
    int log = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    pid_t child = log < 0 ? -1 : fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        dup2(log, STDOUT_FILENO);
        dup2(log, STDERR_FILENO);
        _exit(step->probe ? run_probe(step, machine) : become_sdmabench(step, machine));
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return end_with(EXIT_HANG_OR_FAULT, strerror(errno));
    char text[4096];
    ssize_t length;
    for (off_t at = 0; (length = pread(log, text, sizeof text, at)) > 0; at += length)
        fwrite(text, 1, (size_t)length, stdout);
    close(log);
    return WIFEXITED(status) ? WEXITSTATUS(status)
                             : end_with(EXIT_HANG_OR_FAULT, strsignal(WTERMSIG(status)));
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

static int run_in_report(const struct suite_step *step, struct machine *machine)
{
    struct error error;
    char stopped_at[64];
    if (file_read_line(STOP_FILE, stopped_at, sizeof stopped_at) == 0) {
        error_set(&error, ERROR_HANG, "hardware.%s hung or was cut short, so nothing more is tried",
                  stopped_at);
        return end_with(EXIT_CTEST_SKIP, error.message);
    }
    if (!confine_to_resource_groups(machine, &error) ||
        (!step->makes_no_queue && !require_idle_gpus(machine, &error)))
        return fail_by(&error);
    if (step->needs_peer && !has_peer_path(machine))
        return end_with(EXIT_CTEST_SKIP, "it needs two GPUs with a peer path");
    if (step->needs_pinning && !machine_can_pin_engines(machine))
        return end_with(EXIT_CTEST_SKIP, "choosing an engine needs KFD 1.17 or later");
    if (step->needs_consent && !is_set("SDMABENCH_EXPERIMENTAL"))
        return end_with(EXIT_CTEST_SKIP, "it runs only with SDMABENCH_EXPERIMENTAL=1");
    add_to_file(STOP_FILE, step->name, "");
    int code = run_logged(step, machine);
    if (code != EXIT_HANG_OR_FAULT)
        unlink(STOP_FILE);
    return code == EXIT_CANNOT_RUN && step->is_optional ? EXIT_CTEST_SKIP : code;
}

static int run_step(const struct suite_step *step, const char *folder, struct machine *machine)
{
    struct error error;
    uint64_t expected_count = 0;
    if (is_set("SDMABENCH_EXPECT_GPUS") &&
        !parse_count(getenv("SDMABENCH_EXPECT_GPUS"), 1, MACHINE_MAX_NODES, &expected_count,
                     &error)) {
        error_prefix(&error, "SDMABENCH_EXPECT_GPUS");
        return fail_by(&error);
    }
    if (!machine_load(NULL, machine, &error) || !machine_require_gpu(machine, &error))
        return end_with(expected_count ? EXIT_CANNOT_RUN : EXIT_CTEST_SKIP, error.message);
    size_t gpu_count = machine->gpu_count;
    if (!enter_report(folder, step == STEPS, &error))
        return fail_by(&error);
    if (machine->simulated && access(SUMMARY_FILE, F_OK) != 0)
        add_to_file(SUMMARY_FILE, SIMULATED_BANNER, "");
    /* The capture is wanted most of all when a GPU is missing. */
    int code = gpu_count >= expected_count || step == STEPS ? run_in_report(step, machine) : 0;
    if (gpu_count < expected_count) {
        error_set(&error, ERROR_UNAVAILABLE,
                  "%zu GPUs are visible, and SDMABENCH_EXPECT_GPUS is %s", gpu_count,
                  getenv("SDMABENCH_EXPECT_GPUS"));
        code = fail_by(&error);
    }
    char outcome[32];
    TEXT_FORMAT(outcome, code == EXIT_FINE ? ": passed" : ": failed with %d", code);
    add_to_file(SUMMARY_FILE, step->name, code == EXIT_CTEST_SKIP ? ": skipped" : outcome);
    return code;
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
        if (strcmp(words[2], STEPS[i].name) != 0)
            continue;
        struct machine machine = {0};
        int code = run_step(&STEPS[i], words[3], &machine);
        machine_free(&machine);
        return code;
    }
    puts("Usage: sdmabench-hardware prepare DIR    write the bare-metal CTest suite into DIR\n"
         "       sdmabench-hardware run STEP DIR   run one step; its files go to DIR/" REPORT "\n\n"
         "The steps, in order:");
    for (size_t i = 0; i < SUITE_STEP_COUNT; i++)
        printf("%s%s", STEPS[i].name, i % 6 == 5 || i + 1 == SUITE_STEP_COUNT ? "\n" : " ");
    return word_count == 2 && strcmp(words[1], "--help") == 0 ? EXIT_FINE : EXIT_BAD_INPUT;
}
