#include "result/document.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"
#include "topology/files.h"
#include "topology/pci.h"

/* The variables that change which GPUs are used, or how a runtime or UCX copies. */
static const char *const RECORDED_PREFIXES[] = {
    "HSA_",    "HIP_",           "ROCR_",       "ROC_",          "GPU_",         "UCX_",
    "HSAKMT_", "AMD_SERIALIZE_", "AMD_DIRECT_", "CUDA_VISIBLE_", "CUDA_DEVICE_", "CUDA_LAUNCH_",
};
static const char *const JOB_ID_VARIABLES[] = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID",
                                               "FLUX_JOB_ID"};

const char *host_name(void)
{
    static char name[HOST_NAME_MAX + 1];
    if (gethostname(name, sizeof name - 1) != 0 || !name[0])
        TEXT_FORMAT(name, "unknown");
    text_make_printable(name);
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '?';
    return name;
}

json_t *json_printable(const char *text)
{
    char *copy = copy_text(text);
    text_make_printable(copy);
    json_t *string = json_string(copy);
    free(copy);
    return string;
}

static json_t *environment_json(void)
{
    json_t *variables = json_object();
    for (char **entry = environ; *entry; entry++) {
        const char *equals = strchr(*entry, '=');
        for (size_t i = 0; equals && i < COUNT_OF(RECORDED_PREFIXES); i++) {
            if (strncmp(*entry, RECORDED_PREFIXES[i], strlen(RECORDED_PREFIXES[i])) != 0)
                continue;
            char name[128];
            TEXT_FORMAT(name, "%.*s", (int)(equals - *entry), *entry);
            text_make_printable(name);
            json_object_set_new(variables, name, json_printable(equals + 1));
        }
    }
    return variables;
}

static json_t *job_id_json(void)
{
    for (size_t i = 0; i < COUNT_OF(JOB_ID_VARIABLES); i++) {
        const char *id = getenv(JOB_ID_VARIABLES[i]);
        if (id)
            return json_printable(id);
    }
    return json_null();
}

void document_identify_gpu(json_t *object, const char *prefix, const struct machine *machine,
                           const struct node *gpu)
{
    static const char *const KEYS[] = {"uuid", "serial", "slot"};
    const struct text values[] = {gpu_uuid(gpu),
                                  files_line(machine->files, pci_file(gpu, "serial_number").text),
                                  text_of("%s", pci_slot_of(machine, gpu).name)};
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        if (values[i].text[0])
            json_object_set_new(object, text_of("%s%s", prefix, KEYS[i]).text,
                                json_printable(values[i].text));
}

static json_t *firmware_json(const struct machine *machine)
{
    json_t *firmware = json_array();
    for (size_t i = 0; i < machine->gpu_count; i++) {
        const struct node *gpu = machine->gpus[i];
        json_t *entry = json_pack("{ss so so so}", "name", text_of("gpu%zu", i).text, "pci",
                                  json_printable(gpu->pci), "product", json_printable(gpu->product),
                                  "gfx", json_printable(gpu->gfx));
        if (machine->vendor == VENDOR_AMD) {
            json_object_set_new(entry, "compute", json_integer(gpu->firmware_version));
            json_object_set_new(entry, "sdma", json_integer(gpu->sdma_firmware_version));
        }
        document_identify_gpu(entry, "", machine, gpu);
        json_array_append_new(firmware, entry);
    }
    return firmware;
}

void document_set_version(json_t *document, const char *component, const char *version)
{
    json_t *versions = json_object_get(json_object_get(document, "system"), "versions");
    if (version[0])
        json_object_set_new(versions, component, json_printable(version));
}

json_t *document_new(const char *command, const struct machine *machine)
{
    char text[128] = "";
    struct tm now;
    if (gmtime_r(&(time_t){time(NULL)}, &now))
        strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &now);
    json_t *document =
        json_pack("{si ss sb s{ss ss so s{} so so}}", "schema", DOCUMENT_SCHEMA, "command", command,
                  "simulated", machine->simulated, "system", "host", host_name(), "time", text,
                  "job_id", job_id_json(), "versions", "firmware", firmware_json(machine),
                  "environment", environment_json());

    document_set_version(document, "sdmabench", SDMABENCH_VERSION);
    document_set_version(document, "linux", files_line(machine->files, KERNEL_RELEASE_PATH).text);
    document_set_version(document, "amdgpu", files_line(machine->files, AMDGPU_VERSION_PATH).text);
    if (machine->kfd_major != 0)
        document_set_version(document, "kfd",
                             text_of("%u.%u", machine->kfd_major, machine->kfd_minor).text);
    return document;
}

void document_print(const json_t *document, FILE *out)
{
    json_dumpf(document, out, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    fputc('\n', out);
}
