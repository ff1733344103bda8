/* HIP, UCX, and the environment variables that change what their copies do. */
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "commands/doctor/findings.h"
#include "topology/parts.h"

/* From ROCr's core/util/flag.h and HIP's rocclr/utils/flags.hpp. */
static const struct {
    const char *id;
    const char *name;
    const char *value; /* the one that has the effect; NULL for any */
    const char *effect;
} SETTINGS[] = {
    {"sdma-disabled", "HSA_ENABLE_SDMA", "0",
     "makes HIP and UCX copy with kernels, so their rows do not measure an SDMA engine"},
    {"sdma-disabled", "HSA_ENABLE_PEER_SDMA", "0",
     "makes HIP and UCX copy between GPUs with kernels, not SDMA engines"},
    {"fine-grain-pcie", "HSA_FORCE_FINE_GRAIN_PCIE", "1",
     "makes ROCr offer fine-grained VRAM over PCIe; libraries then pick other memory and paths, so "
     "results do not compare with those of other nodes"},
    {"copy-setting", "HSA_ENABLE_SDMA_RECOMMENDED_ENG", "0",
     "makes HIP pass over the engine that a link recommends"},
    {"copy-setting", "HSA_ENABLE_SDMA_GANG", "0", "stops HIP from splitting a copy over engines"},
    {"copy-setting", "HSA_ENABLE_SDMA_HDP_FLUSH", "0",
     "drops the flush before HIP's copies, which may then miss the CPU's latest writes to VRAM"},
    {"copy-setting", "HSA_ENABLE_SDMA_COPY_SIZE_OVERRIDE", "0",
     "makes HIP cut its copies into smaller packets"},
    {"copy-setting", "HSA_REV_COPY_DIR", "1", "makes the destination GPU do HIP's peer copies"},
    {"copy-setting", "HSA_SDMA_WAIT_IDLE", "1", "makes ROCr wait for the engine after each copy"},
    {"copy-setting", "HSA_FORCE_SDMA_SIZE", NULL,
     "moves the size at which ROCr's copies within a GPU change from SDMA to a kernel"},
    {"copy-setting", "GPU_FORCE_BLIT_COPY_SIZE", NULL,
     "moves the size up to which HIP copies with a kernel"},
    {"copy-setting", "ROC_P2P_SDMA_SIZE", NULL,
     "moves the size at which HIP's peer copies change from a kernel to SDMA"},
    {"copy-setting", "AMD_SERIALIZE_COPY", NULL, "can make HIP wait around every copy"},
    {"copy-setting", "HIP_LAUNCH_BLOCKING", "1",
     "makes HIP wait for every kernel that it launches"},
    {"gfx-overridden", "HSA_OVERRIDE_GFX_VERSION", NULL,
     "makes ROCm take the GPU for another model, whose packets and kernels may not suit it"},
};

static void check_settings(const struct evidence *evidence, struct findings *findings)
{
    for (size_t i = 0; i < COUNT_OF(SETTINGS); i++) {
        const char *name = SETTINGS[i].name;
        const char *value = evidence->variable(name);
        if (!value || !value[0])
            continue;
        if (!SETTINGS[i].value || strcmp(value, SETTINGS[i].value) == 0)
            findings_add(findings, SEVERITY_WARNING, SETTINGS[i].id,
                         text_of("Unset %s, unless that is what you want to measure.", name).text,
                         "%s=%.80s %s.", name, value, SETTINGS[i].effect);
        else if (strncmp(name, "HSA_", strlen("HSA_")) == 0 && strcmp(value, "0") != 0 &&
                 strcmp(value, "1") != 0)
            findings_add(findings, SEVERITY_WARNING, "setting-ignored",
                         "Set it to 0 or 1, or unset it.",
                         "%s=%.80s has no effect: ROCr knows only 0 and 1.", name, value);
    }
}

static bool report_if_too_old(const struct evidence *evidence, struct findings *findings)
{
    char *rest;
    const char *version = evidence->runtime.version;
    unsigned long major = strtoul(version + strcspn(version, "0123456789"), &rest, 10);
    unsigned long minor = *rest == '.' ? strtoul(rest + 1, NULL, 10) : 0;
    for (size_t i = 0; major > 0 && i < evidence->machine->gpu_count; i++) {
        const struct node *gpu = evidence->machine->gpus[i];
        if (100 * major + minor < generation_of(gpu->gfx_target_version)->first_hip_version) {
            findings_add(findings, SEVERITY_WARNING, "hip-too-old",
                         "Install ROCm 7 or later, and point ROCM_PATH at it.",
                         "HIP %lu.%lu is too old for %s (gpu%zu), so only the sdma method can use "
                         "that GPU.",
                         major, minor, gpu->gfx, i);
            return true;
        }
    }
    return false;
}

static void check_hip(const struct evidence *evidence, struct findings *findings)
{
    const struct library_state *hip = &evidence->runtime;
    if (hip->presence == LIBRARY_NOT_ASKED || report_if_too_old(evidence, findings))
        return;
    if (hip->problem[0])
        findings_add(findings, SEVERITY_WARNING, "hip-unavailable",
                     "Install ROCm's HIP runtime in a release that supports this GPU, and point "
                     "ROCM_PATH at it.",
                     "The runtime and kernel methods can't run: %s.", hip->problem);
}

/* ROCr's older way uses calls that only AMD's own build of the driver has (its core/util/flag.h).
 */
static void check_sharing(const struct evidence *evidence, struct findings *findings)
{
    const char *legacy = evidence->variable("HSA_ENABLE_IPC_MODE_LEGACY");
    if (evidence->host->is_driver_mainline && evidence->machine->gpu_count > 0 &&
        !(legacy && strcmp(legacy, "0") == 0))
        findings_add(
            findings, SEVERITY_WARNING, "ipc-unavailable",
            "Set HSA_ENABLE_IPC_MODE_LEGACY=0, which shares it by dma-buf. Or install AMD's DKMS "
            "driver.",
            "Processes may be unable to share GPU memory, as RCCL and UCX do. This is the kernel's "
            "own amdgpu driver, which lacks the calls that ROCr uses for that by default.");
}

static void check_ucx(const struct evidence *evidence, struct findings *findings)
{
    const struct library_state *ucx = &evidence->ucx;
    bool is_nvidia = evidence->machine->vendor == VENDOR_NVIDIA;
    size_t count_before = findings->count;
    check_ucx_transports(evidence, findings);
    /* A UCX that has ROCm support also fails on GPU memory where HIP does. */
    bool is_own_problem = strcmp(evidence->runtime.problem, ucx->problem) != 0;
    /* UCX is optional, so a machine is healthy without it. */
    if (ucx->presence == LIBRARY_MISSING && findings->count == count_before)
        findings_add(findings, SEVERITY_INFO, "ucx-unavailable",
                     strstr(ucx->problem, "this build has no")
                         ? "To compare with UCX, install 1.13 or later and build sdmabench again."
                         : "To compare with UCX, install it, or put its lib folder in "
                           "LD_LIBRARY_PATH.",
                     "The ucx method can't run: %s.", ucx->problem);
    else if (ucx->presence == LIBRARY_PRESENT && ucx->problem[0] && is_own_problem)
        findings_add(findings, SEVERITY_INFO, is_nvidia ? "ucx-without-cuda" : "ucx-without-rocm",
                     is_nvidia ? "Use a UCX that was configured --with-cuda."
                               : "Use a UCX that was configured --with-rocm, such as Debian 13's; "
                                 "`ucx_info -d` then "
                                 "lists rocm_copy and rocm_ipc. If it does not, "
                                 "UCX_MODULE_LOG_LEVEL=warn shows why.",
                     "The ucx method runs on host memory only: %s.", ucx->problem);
}

static void check_captured_environment(const struct evidence *evidence, struct findings *findings)
{
    const struct machine_files *files = evidence->machine->files;
    json_t *captured = files ? json_object_get(files->record, "environment") : NULL;
    struct cases differing = {0};
    const char *name;
    json_t *value;
    json_object_foreach (captured, name, value) {
        const char *now = evidence->variable(name);
        if (json_is_string(value) && (!now || strcmp(now, json_string_value(value)) != 0))
            cases_add(&differing, "%.60s=%.120s", name, json_string_value(value));
    }
    findings_add_cases(findings, SEVERITY_INFO, "captured-environment", &differing,
                       "The capture was taken with variables that are not set so now",
                       "Set them to see the machine as its user did; capture.json lists them all.");
}

void check_software(const struct evidence *evidence, struct findings *findings)
{
    if (evidence->machine->vendor != VENDOR_NVIDIA) {
        check_settings(evidence, findings);
        check_hip(evidence, findings);
        check_sharing(evidence, findings);
    }
    check_ucx(evidence, findings);
    check_captured_environment(evidence, findings);
}
