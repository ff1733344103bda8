/* The SDMA engines: whether one can be chosen, has room, is known to hang, and can be reset. */
#include <inttypes.h>

#include "commands/doctor/findings.h"
#include "route/engine.h"
#include "topology/parts.h"

#define END_THE_HOLDERS \
    "Wait for those processes or end them; every process that copies through HIP takes queues. " \
    "`sdmabench doctor --probe --engine N` tells whether engine N has room."

struct room_cases {
    struct cases full;
    struct cases maybe_full;
    struct cases in_use;
    size_t unusable_gpu_count;
};

/* sysfs says which kind of engine holds a queue, but not which engine. */
static void check_room(const struct node *gpu, const struct gpu_users *users,
                       struct room_cases *cases)
{
    static const char *const KINDS[] = {"host-facing", "xGMI"};
    uint64_t engine_counts[] = {gpu->host_engine_count, gpu->xgmi_engine_count};
    uint64_t held_counts[] = {0, 0};
    for (size_t i = 0; i < users->count; i++) {
        held_counts[0] += users->users[i].sdma_queue_count - users->users[i].xgmi_queue_count;
        held_counts[1] += users->users[i].xgmi_queue_count;
    }
    char holders[400];
    gpu_users_describe(users, holders, sizeof holders);
    bool is_named = false;
    for (size_t kind = 0; kind < 2; kind++) {
        uint64_t slot_count = engine_counts[kind] * gpu->queues_per_engine;
        if (slot_count == 0 || held_counts[kind] < gpu->queues_per_engine)
            continue;
        bool is_full = held_counts[kind] >= slot_count;
        cases->unusable_gpu_count += is_full && kind == 0;
        cases_add(is_full ? &cases->full : &cases->maybe_full,
                  "gpu%d has %" PRIu64 " of %" PRIu64 " %s queues taken (%" PRIu32
                  " an engine), held by %s",
                  gpu->visible_index, held_counts[kind], slot_count, KINDS[kind],
                  gpu->queues_per_engine, holders);
        is_named = true;
    }
    if (users->count > 0 && !is_named)
        cases_add(&cases->in_use, "gpu%d by %s", gpu->visible_index, holders);
}

static void check_queues(const struct evidence *evidence, struct findings *findings)
{
    const struct machine *machine = evidence->machine;
    struct room_cases cases = {0};
    for (size_t i = 0; i < machine->gpu_count; i++)
        check_room(machine->gpus[i], &evidence->host->gpus[i].users, &cases);
    findings_add_cases(findings,
                       cases.unusable_gpu_count == machine->gpu_count ? SEVERITY_ERROR
                                                                      : SEVERITY_WARNING,
                       "engines-full", &cases.full, "Engines are full", END_THE_HOLDERS);
    findings_add_cases(findings, SEVERITY_WARNING, "engines-full", &cases.maybe_full,
                       "Enough queues are taken to fill an engine", END_THE_HOLDERS);
    findings_add_cases(findings, SEVERITY_INFO, "gpu-in-use", &cases.in_use,
                       "Other processes use these GPUs",
                       "Measure when they are idle: their copies lower the rates, and each new "
                       "queue interrupts their work.");
}

static void check_hang_reports(const struct machine *machine, struct findings *findings)
{
    struct ranges names = NO_GPUS;
    const char *report = NULL;
    for (size_t i = 0; i < machine->gpu_count; i++) {
        const char *last = NULL;
        for (uint32_t engine = 0; engine < node_engine_count(machine->gpus[i]); engine++)
            if (engine_hang_report(machine->gpus[i], engine, SUBMITTED_BY_HOST))
                last = engine_hang_report(machine->gpus[i], engine, SUBMITTED_BY_HOST);
        if (last) {
            ranges_add(&names, i);
            report = last;
        }
    }
    if (report)
        findings_add(findings, SEVERITY_WARNING, "engine-hangs-reported",
                     "Where `sdmabench topo` shows an odd engine, pass --engine with the even one "
                     "below it. Try odd engines only on a node that may be reset.",
                     "%s: %s.", names.text, report);
}

static void check_reset(const struct evidence *evidence, struct findings *findings)
{
    const struct machine *machine = evidence->machine;
    struct ranges without = NO_GPUS;
    for (size_t i = 0; i < machine->gpu_count; i++)
        if (!machine->gpus[i]->can_reset_engine)
            ranges_add(&without, i);
    if (evidence->host->is_gpu_recovery_off)
        findings_add(findings, SEVERITY_WARNING, "gpu-recovery-off",
                     "Remove amdgpu.gpu_recovery=0 from the kernel's command line or "
                     "/etc/modprobe.d, and reboot.",
                     "amdgpu's gpu_recovery is 0, so a hung engine stays hung until a reboot.");
    else if (without.count > 0)
        findings_add(findings, SEVERITY_INFO, "engine-reset-unavailable",
                     "Run sweeps and --experimental only on a drained node. On gfx942 and gfx950 "
                     "outside a virtual machine, a newer amdgpu driver and firmware add the reset.",
                     "The driver can't reset one engine of %s alone: a hung copy ends in a reset "
                     "of the GPU, perhaps of its whole hive, and every user's work on it is lost.",
                     without.text);
    else
        findings_add(findings, SEVERITY_INFO, "engine-reset-available", "None is needed.",
                     "The driver can reset a hung engine without resetting the GPU.");
}

static void check_partitions(const struct evidence *evidence, struct findings *findings)
{
    const struct machine *machine = evidence->machine;
    struct ranges names = NO_GPUS;
    const char *mode = "";
    for (size_t i = 0; i < machine->gpu_count; i++) {
        const struct node *gpu = machine->gpus[i];
        if (gpu->partition_count > 1 && gpu->xgmi_engine_count == 0) {
            ranges_add(&names, i);
            mode = evidence->host->gpus[i].compute_partition;
        }
    }
    if (names.count > 0)
        findings_add(findings, SEVERITY_INFO, "no-xgmi-engines",
                     "For the fastest peer copies, drain the node and run `sudo amd-smi set "
                     "--compute-partition SPX`.",
                     "The partition mode%s%s leaves %s no xGMI engines, so copies to peers and to "
                     "the host share the same engines.",
                     mode[0] ? " " : "", mode, names.text);
}

static void check_packets(const struct machine *machine, struct findings *findings)
{
    struct ranges unsupported = NO_GPUS;
    struct ranges experimental = NO_GPUS;
    for (size_t i = 0; i < machine->gpu_count; i++) {
        if (generation_of(machine->gpus[i]->gfx_target_version)->max_copy_bytes == 0)
            ranges_add(&unsupported, i);
        else if (!generation_has(machine->gpus[i], PACKETS_ARE_COMPARED))
            ranges_add(&experimental, i);
    }
    if (unsupported.count > 0)
        findings_add(
            findings, SEVERITY_WARNING, "sdma-unsupported", "Use --method runtime,kernel,ucx.",
            "sdmabench does not know the SDMA packets of %s, and sends none.", unsupported.text);
    if (experimental.count > 0)
        findings_add(findings, SEVERITY_INFO, "sdma-experimental",
                     "Pass --experimental, on a machine whose GPUs may be reset.",
                     "No test has compared the SDMA packets for %s with AMD's own, so the sdma "
                     "method runs only with --experimental.",
                     experimental.text);
}

void check_engines(const struct evidence *evidence, struct findings *findings)
{
    const struct machine *machine = evidence->machine;
    if (machine->gpu_count == 0)
        return;
    if (machine->vendor != VENDOR_AMD) {
        findings_add(findings, SEVERITY_INFO, "sdma-unavailable",
                     "Use --method runtime,kernel,ucx.",
                     "These are NVIDIA GPUs, so the sdma method and the choice of an engine do not "
                     "apply.");
        return;
    }
    if (!machine_can_pin_engines(machine))
        findings_add(findings, SEVERITY_WARNING, "kfd-too-old",
                     "Update the amdgpu driver (ROCm 6.3 or Linux 6.12, or later).",
                     "KFD %" PRIu32 ".%" PRIu32 " can't create a queue on a chosen engine; that "
                     "needs 1.17. Copies run on an engine that the driver picks and does not name.",
                     machine->kfd_major, machine->kfd_minor);
    check_packets(machine, findings);
    check_queues(evidence, findings);
    check_hang_reports(machine, findings);
    check_partitions(evidence, findings);
    check_reset(evidence, findings);
}
