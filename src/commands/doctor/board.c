/* The hardware: what is absent or slow against such a board's design, and what it has complained
 * of. */
#include <inttypes.h>

#include "commands/doctor/findings.h"
#include "topology/defects.h"
#include "topology/parts.h"

#define SERVICE "Power-cycle the node. If that does not help, have the board serviced."

static void note_defect(void *context, const struct defect *defect)
{
    struct cases *cases = (struct cases *)context + defect->kind;
    if (defect->peer)
        cases_add(cases, "gpu%d:gpu%d (%s)", defect->gpu->visible_index,
                  defect->peer->visible_index, defect->message);
    else if (defect->gpu)
        cases_add(cases, "gpu%d at %s (%s)", defect->gpu->visible_index, defect->pci,
                  defect->message);
    else
        cases_add(cases, "%s", defect->message);
}

/* Cards with bridges may be left unjoined on purpose, so this is no defect for `check`. */
static void note_cards_outside_hives(const struct machine *machine, struct cases *cases)
{
    for (size_t i = 0; i < machine->gpu_count; i++) {
        const struct node *gpu = machine->gpus[i];
        bool has_joined_twin = false;
        for (size_t j = 0; j < machine->gpu_count; j++)
            has_joined_twin |=
                machine->gpus[j]->hive_id != 0 && machine->gpus[j]->device_id == gpu->device_id;
        if (gpu->hive_id == 0 && has_joined_twin && !generation_has(gpu, IS_MI300_FAMILY))
            cases_add(cases, "gpu%zu is in no hive, unlike others of its model", i);
    }
}

/* host.c reports slow PCIe links, with those that are only limited by their slots. */
static void check_defects(const struct machine *machine, struct findings *findings)
{
    struct cases cases[DEFECT_KIND_COUNT] = {0};
    defects_visit(machine, note_defect, cases);
    note_cards_outside_hives(machine, &cases[DEFECT_XGMI_MISSING]);
    findings_add_cases(findings, SEVERITY_WARNING, "gpu-not-started", &cases[DEFECT_GPU_MISSING],
                       "A GPU is missing",
                       "Look for its address in `sudo dmesg | grep amdgpu`. " SERVICE);
    findings_add_cases(
        findings, SEVERITY_WARNING, "partition-missing", &cases[DEFECT_PARTITION_MISSING],
        "Partitions are missing",
        "Drain the node and set the partition mode again with `sudo amd-smi set`. Kernels before "
        "6.12 have only 64 render nodes, which other graphics cards share.");
    findings_add_cases(findings, SEVERITY_WARNING, "engines-missing", &cases[DEFECT_ENGINE_MISSING],
                       "A GPU lacks engines", SERVICE);
    findings_add_cases(findings, SEVERITY_WARNING, "xgmi-link-missing", &cases[DEFECT_XGMI_MISSING],
                       "GPUs that should be joined by xGMI have no such link record",
                       "Check `amd-smi xgmi` and `sudo dmesg | grep -i xgmi`. " SERVICE);
    findings_add_cases(findings, SEVERITY_WARNING, "xgmi-link-slow", &cases[DEFECT_XGMI_SLOW],
                       "Some xGMI links are slower than they should be",
                       "Compare lanes and bit rates in `amd-smi xgmi`, and measure the pair with "
                       "`sdmabench bench --route`. Power-cycle the node to retrain the link.");
}

static void check_counters(const struct error_counters *counters, struct findings *findings)
{
    struct cases cases[2] = {0}; /* by is_uncorrectable */
    for (const struct error_counter *counter = counters->items;
         counter != counters->items + counters->count; counter++)
        if (counter->count > 0)
            cases_add(&cases[counter->is_uncorrectable], "%s has %" PRIu64 " %s at %s",
                      error_counter_owner(counter).text, counter->count, counter->what,
                      counter->address);
    findings_add_cases(
        findings, SEVERITY_WARNING, "uncorrectable-errors", &cases[true],
        "The hardware has counted errors that it could not correct",
        "Drain the node. Run `sdmabench check --save DIR`, and send that folder to the vendor.");
    findings_add_cases(
        findings, SEVERITY_INFO, "corrected-errors", &cases[false],
        "The hardware has corrected errors since the driver started",
        "A few are normal. `sdmabench check --duration 10m` shows whether they rise under load.");
}

static void check_kernel_log(const struct kernel_log *log, struct findings *findings)
{
    struct cases lines = {0};
    for (size_t i = log->count; i-- > 0;)
        cases_add(&lines, "%s", log->lines[i].text);
    findings_add_cases(findings, SEVERITY_WARNING, "kernel-log", &lines,
                       "The kernel's log has GPU faults, timeouts or resets, the latest first",
                       "Read `sudo dmesg -T | grep amdgpu`. A page fault is usually a program's "
                       "own bug. After a timeout or a reset, run `sdmabench check`.");
}

static void check_partition_modes(const struct evidence *evidence, struct findings *findings)
{
    const struct gpu_state *states = evidence->host->gpus;
    for (size_t i = 1; i < evidence->machine->gpu_count; i++) {
        if (!states[0].compute_partition[0] || !states[i].compute_partition[0] ||
            (strcmp(states[0].compute_partition, states[i].compute_partition) == 0 &&
             strcmp(states[0].memory_partition, states[i].memory_partition) == 0))
            continue;
        findings_add(findings, SEVERITY_WARNING, "partition-modes-differ",
                     "Unless that is meant, drain the node and give all GPUs one mode with `sudo "
                     "amd-smi set`.",
                     "gpu0 is in the mode %s %s, but gpu%zu is in %s %s.",
                     states[0].compute_partition, states[0].memory_partition, i,
                     states[i].compute_partition, states[i].memory_partition);
        return;
    }
}

/* The advice keeps every card, and numbers them as that variable does. */
static void check_kinds(const struct machine *machine, struct findings *findings)
{
    struct cases integrated = {0};
    struct text cards = {""};
    const struct node *odd_one = NULL;
    for (size_t i = 0; i < machine->gpu_count; i++) {
        const struct node *gpu = machine->gpus[i];
        if (generation_has(gpu, IS_INTEGRATED))
            cases_add(&integrated, "gpu%zu (%s, %u compute units)", i, gpu->gfx,
                      gpu->compute_units);
        else
            TEXT_APPEND(cards.text, "%s%d", cards.text[0] ? "," : "",
                        gpu->offered_index[FILTER_ROCR]);
        if (gpu->gfx_target_version != machine->gpus[0]->gfx_target_version)
            odd_one = gpu;
    }
    if (integrated.count > 0 && cards.text[0])
        findings_add_cases(
            findings, SEVERITY_WARNING, "integrated-gpu", &integrated,
            "The CPU's integrated graphics is visible beside the cards, and programs that use "
            "every GPU may crash on it",
            text_of("Hide it with ROCR_VISIBLE_DEVICES=%s, and unset HIP_VISIBLE_DEVICES.",
                    cards.text)
                .text);
    else if (odd_one)
        findings_add(
            findings, SEVERITY_INFO, "gpus-differ",
            "Build programs for both, or show each program one kind with ROCR_VISIBLE_DEVICES.",
            "The GPUs are of different kinds: gpu0 is %s, and gpu%d is %s.", machine->gpus[0]->gfx,
            odd_one->visible_index, odd_one->gfx);
}

void check_board(const struct evidence *evidence, struct findings *findings)
{
    check_kernel_log(&evidence->host->log, findings);
    if (evidence->machine->vendor != VENDOR_AMD)
        return;
    check_defects(evidence->machine, findings);
    check_counters(&evidence->host->counters, findings);
    check_partition_modes(evidence, findings);
    check_kinds(evidence->machine, findings);
}
