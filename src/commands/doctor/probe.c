#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "commands/doctor/findings.h"

#define READ_KERNEL_LOG "`sudo dmesg | grep -E 'amdgpu|kfd'` may say more."

/* libhsakmt gives status 1 for nearly everything, so the call and the errno tell causes apart. */
struct diagnosis {
    const char *sign; /* in the error's text */
    const char *step;
    const char *cause;
    const char *fix;
};

/* In both tables the first that fits wins. */
static const struct diagnosis OBSTACLES[] = {
    {"hsaKmtAcquireSystemProperties", "open",
     "the driver refused the GPUs' address spaces, or libhsakmt can't read this topology",
     "Use a ROCm release that matches the amdgpu driver, and libdrm 2.4.109 or "
     "later. " READ_KERNEL_LOG},
    {"need an AMD GPU", "open", "these GPUs have no SDMA engines",
     "Try copies with `sdmabench bench --method runtime,kernel`."},
    {"needs KFD 1.17", "queue", "the driver is too old to create a queue on a chosen engine",
     "Leave out --engine, or update the amdgpu driver."},
    {"there is no gpu", "open", "the route names a GPU that the machine lacks",
     "`sdmabench topo` lists the GPUs."},
    {" memory", "map", "too little memory is free for a queue and its buffers",
     "Raise the job's memory limit, or free VRAM; each queue locks about 177 MiB."},
    {"", "open", "the driver, /dev/kfd or a render node is missing, denied or not answering",
     "Mend the other errors first. Start a container with --device /dev/kfd --device /dev/dri. "
     "HSAKMT_DEBUG_LEVEL=7 with --verbose shows libhsakmt's own log."},
};

static const struct diagnosis FAILURES[] = {
    {"--experimental", "queue", "this GPU's packets have not been compared with AMD's own",
     "Add --experimental, on a machine whose GPUs may be reset."},
    {"are not supported", "queue", "sdmabench does not know this GPU's packets",
     "Use --method runtime,kernel,ucx."},
    {"the engine is full", "queue", "other processes hold every queue slot of that engine",
     "End or wait for the processes on that GPU, or pass another --engine. If there are none, "
     "raise the job's memory limit: each queue locks about 177 MiB."},
    {"the engine has room", "queue", "this process lacks memory or file descriptors",
     "Raise `ulimit -v`, `ulimit -n` and the job's memory limit: each queue locks about 177 MiB."},
    {"hsaKmtCreateQueueExt", "queue", "the driver does not accept queues by engine id",
     "Try --engine driver, and update the amdgpu driver. " READ_KERNEL_LOG},
    {"hsaKmtMapMemory", "map",
     "the pages can't be pinned, or the copying GPU has no access to its peer's memory",
     "Raise the job's memory limit and `ulimit -l`; for a PCIe peer, enable a large "
     "BAR. " READ_KERNEL_LOG},
    {"hsaKmtAllocMemory", "map", "the GPU or the job's cgroup is out of memory",
     "Free VRAM (`amd-smi process` lists its users), or raise the job's memory limit."},
    {FIRST_FENCE_TEST, "fence", "the engine takes queues but does not run them",
     "Do not repeat the probe: a hung engine can end in a reset of every GPU. Avoid that engine "
     "with --engine. " READ_KERNEL_LOG},
};

static const struct diagnosis WRONG_DATA = {
    "", "copy", "the engine or link is faulty, or the IOMMU or driver maps memory wrongly",
    "Probe with another --engine to tell the engine from the link. Boot with iommu=pt, match the "
    "driver to the ROCm release, and if it stays, drain the node."};
static const struct diagnosis HUNG_SCHEDULER = {
    "", "queue", "the GPU's scheduler is hung, and the driver may be resetting the GPU",
    "Do not repeat the probe until the GPU has been reset; if it is not, drain the "
    "node. " READ_KERNEL_LOG};
static const struct diagnosis HUNG_COPY = {
    "", "copy", "the engine runs fences but hangs on this copy, or the link is down",
    "Do not repeat the probe: a hung engine can end in a reset of every GPU. Avoid that engine "
    "with "
    "--engine, and check `amd-smi xgmi`. " READ_KERNEL_LOG};

static struct diagnosis diagnose_row(const struct result *row)
{
    if (row->status == STATUS_HUNG && strstr(row->reason, "hsaKmtCreateQueue"))
        return HUNG_SCHEDULER;
    for (size_t i = 0; i < COUNT_OF(FAILURES); i++)
        if (strstr(row->reason, FAILURES[i].sign))
            return FAILURES[i];
    if (row->status == STATUS_CORRUPT || row->status == STATUS_HUNG)
        return row->status == STATUS_CORRUPT ? WRONG_DATA : HUNG_COPY;
    const char *step = row->culprit.step == STEP_ALLOCATE ? "map"
                       : row->culprit.step == STEP_QUEUE  ? "queue"
                                                          : "copy";
    return (struct diagnosis){
        "", step, "a driver call failed or the worker died",
        "Run it again with --verbose and HSAKMT_DEBUG_LEVEL=7. " READ_KERNEL_LOG};
}

static void report_failure(const char *subject, struct diagnosis diagnosis, const char *reason,
                           struct findings *findings)
{
    findings_add(findings, SEVERITY_ERROR, "probe-failed", diagnosis.fix,
                 "%s failed at the step '%s'. Likely cause: %s. The error: %s.", subject,
                 diagnosis.step, diagnosis.cause, reason);
}

void probe_judge_obstacle(const struct error *error, struct findings *findings)
{
    const struct diagnosis *diagnosis = OBSTACLES;
    while (!strstr(error->message, diagnosis->sign))
        diagnosis++;
    report_failure("The probe", *diagnosis, error->message, findings);
}

static bool repeats_earlier_row(const struct result_list *rows, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (strcmp(rows->items[i].reason, rows->items[index].reason) == 0)
            return true;
    return false;
}

void probe_judge_rows(const struct result_list *rows, struct findings *findings)
{
    struct cases passed = {0};
    for (size_t i = 0; i < rows->count; i++) {
        const struct result *row = &rows->items[i];
        uint64_t engines = 0;
        for (size_t e = 0; e < row->settings.engine_count; e++)
            engines |= UINT64_C(1) << row->settings.engines[e];
        char subject[300];
        TEXT_FORMAT(subject, "%s on %s%s", row->route, engines ? "engine " : "the driver's engine",
                    engines ? engine_mask_text(engines).text : "");
        if (result_has_rate(row))
            cases_add(&passed, "%s", subject);
        else if (row->was_skipped)
            findings_add(findings, rows->count == 1 ? SEVERITY_ERROR : SEVERITY_INFO,
                         "probe-skipped", "Probe a route that `sdmabench topo` gives an engine.",
                         "%s was not probed: %s.", row->route, row->reason);
        else if (!repeats_earlier_row(rows, i))
            report_failure(subject, diagnose_row(row), row->reason, findings);
    }
    findings_add_cases(findings, SEVERITY_INFO, "probe-passed", &passed,
                       "Open, map, queue, fence and a checked copy all worked for",
                       "None is needed.");
}
