/* Whether this process reaches a GPU at all: the driver, the device nodes and the variables. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "commands/doctor/findings.h"

#define CONTAINER_FLAGS "--device /dev/kfd --device /dev/dri"

/* How this kind of job is given GPUs, and the devices that go with them. */
static const char *fix_for_devices(const struct evidence *evidence)
{
    static const char *const FIXES[JOB_KIND_COUNT] = {
        [JOB_PLAIN] = "Start the container with " CONTAINER_FLAGS
                      "; a bind mount is not enough (Apptainer: --rocm). Under Slurm, ask for GPUs "
                      "with --gpus.",
        [JOB_KUBERNETES] = "Ask for amd.com/gpu in the container's resources.limits. AMD's device "
                           "plugin must run on the node; a hostPath volume is not enough.",
        [JOB_APPTAINER] = "Start Apptainer with --rocm, in a job that has asked for GPUs.",
        [JOB_SLURM] =
            "Ask Slurm for GPUs with --gpus. A container in the job also needs " CONTAINER_FLAGS
            ".",
    };
    return FIXES[evidence->host->job];
}

static struct text fix_for_driver(const struct evidence *evidence)
{
    struct text blocker = host_driver_blocker(evidence->machine->files);
    if (evidence->host->is_driver_loaded)
        return text_of("amdgpu is loaded, so it failed to start them: `sudo dmesg | grep amdgpu` "
                       "says why. The driver or its firmware may be too old for this GPU.");
    if (blocker.text[0])
        return text_of("The kernel's command line has %.100s. Run `sudo modprobe amdgpu`, or "
                       "remove that and reboot.",
                       blocker.text);
    return text_of(
        "Run `sudo modprobe amdgpu`; if that fails, `sudo dmesg | grep amdgpu` says why. Check "
        "that amdgpu is not blacklisted, and that amdgpu-dkms is built for this kernel.");
}

static void report_no_driver(const struct evidence *evidence, struct findings *findings)
{
    if (evidence->pci.amd_count > 0)
        findings_add(findings, SEVERITY_ERROR, "no-driver", fix_for_driver(evidence).text,
                     "The PCI bus has %zu AMD GPU%s, but the amdgpu driver has set up none.",
                     evidence->pci.amd_count, plural(evidence->pci.amd_count));
    else if (evidence->pci.listed_count > 0)
        findings_add(findings, SEVERITY_ERROR, "no-driver",
                     "Run sdmabench inside the virtual machine that has the GPU. To use it here, "
                     "stop that machine and bind the GPU to amdgpu.",
                     "The AMD GPU at %s belongs to %s, so amdgpu can't use it.",
                     evidence->pci.listed->address, evidence->pci.listed->other_owner);
    else if (host_is_wsl(evidence->machine->files))
        findings_add(findings, SEVERITY_ERROR, "no-driver",
                     "Boot Linux itself on this machine to measure SDMA engines. ROCm's build for "
                     "WSL can still run other programs.",
                     "This is WSL. Windows owns the GPU and lends it through /dev/dxg, so there is "
                     "no amdgpu driver and no /dev/kfd.");
    else if (evidence->pci.nvidia_count > 0)
        findings_add(findings, SEVERITY_ERROR, "no-driver",
                     "Install NVIDIA's driver and check it with nvidia-smi. Start a container with "
                     "--gpus all. Check CUDA_VISIBLE_DEVICES.",
                     "The PCI bus has %zu NVIDIA GPU%s, but the CUDA driver offers none%s%s.",
                     evidence->pci.nvidia_count, plural(evidence->pci.nvidia_count),
                     evidence->load_error.message[0] ? ": " : "", evidence->load_error.message);
    else
        findings_add(findings, SEVERITY_ERROR, "no-driver",
                     "Run this on a GPU node. To try sdmabench without one, add --simulate mi300x.",
                     "No GPU driver is loaded (amdgpu's KFD lists no GPU), and the PCI bus has no "
                     "AMD or NVIDIA GPU.");
}

static void report_denied(const struct evidence *evidence, struct findings *findings,
                          const char *id, const char *message)
{
    const struct device_group *group = &evidence->host->denied_group;
    char fix[sizeof findings->items[0].fix];
    TEXT_FORMAT(fix,
                "Join the device's group with `sudo usermod -aG %s $USER` and log in again; some "
                "systems also need the group video. Start a container with " CONTAINER_FLAGS
                " --group-add %s (Podman: --group-add keep-groups).",
                group->name, group->id);
    if (evidence->host->job == JOB_KUBERNETES)
        TEXT_FORMAT(fix,
                    "Add the number of the devices' group (%s) to the pod's "
                    "securityContext.supplementalGroups. `stat -c %%g /dev/kfd` prints it.",
                    group->id);
    else if (evidence->host->job != JOB_PLAIN)
        TEXT_FORMAT(fix,
                    "Ask the cluster's administrator to add you to the group %s on the compute "
                    "nodes, and submit the job again.",
                    group->name);
    findings_add(findings, SEVERITY_ERROR, id, fix, "%s", message);
}

static void check_kfd_device(const struct evidence *evidence, struct findings *findings)
{
    int cause = evidence->machine->kfd_errno;
    if (cause == ENOENT)
        findings_add(
            findings, SEVERITY_ERROR, "kfd-missing",
            text_of("%s On the host, run `sudo udevadm trigger`.", fix_for_devices(evidence)).text,
            "The driver is loaded, but /dev/kfd is missing.");
    else if (cause == EACCES)
        report_denied(evidence, findings, "kfd-denied",
                      "This user may not open /dev/kfd (EACCES).");
    else if (cause == EPERM)
        findings_add(findings, SEVERITY_ERROR, "kfd-denied", fix_for_devices(evidence),
                     "The device cgroup denies /dev/kfd (EPERM).");
    else if (cause != 0)
        findings_add(findings, SEVERITY_ERROR, "kfd-unresponsive",
                     "Look for a GPU reset or a failed start in `sudo dmesg | grep -E "
                     "'amdgpu|kfd'`; reload amdgpu or reboot.",
                     "/dev/kfd does not answer: %s.", strerror(cause));
}

static void check_render_nodes(const struct evidence *evidence, struct findings *findings)
{
    const struct machine *machine = evidence->machine;
    struct cases denied = {0};
    struct cases missing = {0};
    for (size_t i = 0; i < machine->node_count; i++) {
        const struct node *node = &machine->nodes[i];
        if (node->hidden_by == HIDDEN_BY_PERMISSION || node->hidden_by == HIDDEN_BY_MISSING_DEVICE)
            cases_add(node->hidden_by == HIDDEN_BY_PERMISSION ? &denied : &missing,
                      "%s (node %" PRIu32 ")", render_path(node).text, node->id);
    }
    char message[sizeof findings->items[0].message];
    TEXT_FORMAT(message,
                "This user may not open %zu render node%s (EACCES), and with even one denied ROCm "
                "starts on no GPU: %s%s.",
                denied.count, plural(denied.count), denied.named,
                denied.count > denied.named_count ? "; and more" : "");
    if (denied.count > 0)
        report_denied(evidence, findings, "render-node-denied", message);
    findings_add_cases(findings, SEVERITY_WARNING, "render-node-missing", &missing,
                       "GPUs are hidden because their render node is missing",
                       evidence->host->job != JOB_PLAIN
                           ? fix_for_devices(evidence)
                           : "Start the container with --device /dev/dri, or with --device and "
                             "each render node that it should have.");
}

static void check_link_records(const struct machine *machine, struct findings *findings)
{
    const struct link_overflow *overflow = &machine->link_overflow;
    if (overflow->record_count > 0)
        findings_add(findings, SEVERITY_ERROR, "too-many-link-records",
                     "Update the amdgpu driver to one that lists one link for each pair. Until "
                     "then, a container with a single GPU works; visibility variables don't help.",
                     "The driver lists several link records for one pair of GPUs: at least %" PRIu32
                     " lead to node %" PRIu32 ", and ROCm's libhsakmt has room for %zu. Any ROCm "
                     "program corrupts its memory as it starts, and may crash.",
                     overflow->record_count, overflow->node, overflow->room);
}

static void report_hidden_by(const struct evidence *evidence, enum hider hider,
                             struct findings *findings)
{
    const struct machine *machine = evidence->machine;
    struct cases hidden = {0};
    for (size_t i = 0; i < machine->node_count; i++)
        if (machine->nodes[i].hidden_by == hider)
            cases_add(&hidden, "node %" PRIu32, machine->nodes[i].id);
    const struct visibility_filter *filter =
        &machine->filters[hider == HIDDEN_BY_HIP_VARIABLE ? FILTER_HIP : FILTER_ROCR];
    char what[200] = "The container's or job's device cgroup (EPERM)";
    char fix[400];
    TEXT_FORMAT(fix, "Nothing is wrong unless the job should have them. %s",
                fix_for_devices(evidence));
    if (hider != HIDDEN_BY_CONTAINER && filter->variable) {
        TEXT_FORMAT(what, "%s=%s", filter->variable, filter->value);
        TEXT_FORMAT(fix, "If they are yours to use, add them to %s or unset it.", filter->variable);
    }
    TEXT_APPEND(what, " hides %zu of %s", hidden.count,
                format_count(machine->gpu_count + machine_hidden_count(machine), "GPU").text);
    findings_add_cases(findings, SEVERITY_INFO, "gpus-hidden", &hidden, what, fix);
}

static bool keeps_order(const struct machine *machine)
{
    for (size_t i = 0; i < machine->gpu_count; i++)
        if (machine->gpus[i]->offered_index[FILTER_HIP] != (int)i)
            return false;
    return true;
}

/* The numbers of the whole machine, given to a filter that counts only what an earlier one left. */
static bool is_applied_twice(const struct machine *machine, size_t stage)
{
    const struct visibility_filter *filter = &machine->filters[stage];
    const struct visibility_filter *rocr = &machine->filters[FILTER_ROCR];
    size_t total_count = machine->gpu_count + machine_hidden_count(machine);
    if (filter->stop == LIST_STOPPED_BY_RANGE && filter->offered_count > 0 &&
        strtoull(filter->stop_entry, NULL, 0) < total_count)
        return true;
    return stage == FILTER_HIP && rocr->variable && strcmp(rocr->value, filter->value) == 0 &&
           !keeps_order(machine);
}

static void report_applied_twice(const struct machine *machine, size_t stage,
                                 struct findings *findings)
{
    const struct visibility_filter *filter = &machine->filters[stage];
    const struct visibility_filter *rocr = &machine->filters[FILTER_ROCR];
    char earlier[160] = "the container";
    char fix[200];
    if (stage == FILTER_HIP && rocr->variable)
        TEXT_FORMAT(earlier, "%s=%s", rocr->variable, rocr->value);
    TEXT_FORMAT(fix, "Unset %s, or number its entries from 0 to %zu.", filter->variable,
                filter->offered_count - 1);
    findings_add(findings, SEVERITY_WARNING, "visibility-applied-twice", fix,
                 "The GPUs are selected twice: %s=%s counts within the %zu that %s leaves, not "
                 "within the machine, and keeps %zu.",
                 filter->variable, filter->value, filter->offered_count, earlier,
                 filter->kept_count);
}

static void report_cut_short(const struct visibility_filter *filter, struct findings *findings)
{
    static const char *const CAUSES[] = {
        [LIST_STOPPED_BY_JUNK] = "is not a GPU's number or UUID",
        [LIST_STOPPED_BY_RANGE] = "is out of range",
        [LIST_STOPPED_BY_REPEAT] = "names a GPU again",
        [LIST_STOPPED_BY_UUID] = "is not the UUID of exactly one GPU",
        [LIST_STOPPED_BY_BLANK] = "is empty, which stops ROCm from starting",
    };
    char fix[200];
    TEXT_FORMAT(fix,
                "Set %s to distinct numbers below %zu, with commas and no spaces between them.",
                filter->variable, filter->offered_count);
    findings_add(findings, SEVERITY_WARNING, "visibility-cut-short", fix,
                 "%s=%s is cut short: the entry '%s' %s, so %zu of %s %s kept.", filter->variable,
                 filter->value, filter->stop_entry, CAUSES[filter->stop], filter->kept_count,
                 format_count(filter->offered_count, "GPU").text,
                 filter->kept_count == 1 ? "is" : "are");
}

static void check_variables(const struct evidence *evidence, struct findings *findings)
{
    const struct machine *machine = evidence->machine;
    for (size_t stage = 0; stage < FILTER_COUNT; stage++) {
        const struct visibility_filter *filter = &machine->filters[stage];
        if (!filter->variable || filter->offered_count == 0)
            continue;
        if (is_applied_twice(machine, stage))
            report_applied_twice(machine, stage, findings);
        else if (filter->stop != LIST_COMPLETE)
            report_cut_short(filter, findings);
    }
    const char *hip = evidence->variable("HIP_VISIBLE_DEVICES");
    const char *cuda = evidence->variable("CUDA_VISIBLE_DEVICES");
    if (hip && cuda && strcmp(hip, cuda) != 0)
        findings_add(findings, SEVERITY_INFO, "visibility-overridden", "Set only one of the two.",
                     "CUDA_VISIBLE_DEVICES=%.80s has no effect, because HIP_VISIBLE_DEVICES=%.80s "
                     "takes its place.",
                     cuda, hip);
}

static void check_any_visible(const struct evidence *evidence, struct findings *findings)
{
    const struct machine *machine = evidence->machine;
    const struct node *last_hidden = &machine->nodes[0];
    for (size_t i = 0; i < machine->node_count; i++)
        if (machine->nodes[i].hidden_by > last_hidden->hidden_by)
            last_hidden = &machine->nodes[i];
    if (machine->gpu_count == 0 && findings_count(findings, SEVERITY_ERROR) == 0)
        findings_add(findings, SEVERITY_ERROR, "no-visible-gpu",
                     last_hidden->hidden_by >= HIDDEN_BY_ROCR_VARIABLE
                         ? "Correct that variable or unset it; an empty value hides every GPU."
                         : fix_for_devices(evidence),
                     "No GPU is visible; for node %" PRIu32 ", %s.", last_hidden->id,
                     last_hidden->hidden_reason);
}

void check_access(const struct evidence *evidence, struct findings *findings)
{
    const struct machine *machine = evidence->machine;
    if (machine->gpu_count + machine_hidden_count(machine) == 0) {
        report_no_driver(evidence, findings);
        return;
    }
    if (machine->vendor != VENDOR_AMD)
        return;
    check_kfd_device(evidence, findings);
    check_render_nodes(evidence, findings);
    check_link_records(machine, findings);
    check_any_visible(evidence, findings);
    report_hidden_by(evidence, HIDDEN_BY_CONTAINER, findings);
    report_hidden_by(evidence, HIDDEN_BY_ROCR_VARIABLE, findings);
    report_hidden_by(evidence, HIDDEN_BY_HIP_VARIABLE, findings);
    check_variables(evidence, findings);
}
