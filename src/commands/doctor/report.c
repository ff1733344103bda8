#include "commands/doctor/findings.h"

#include <inttypes.h>

#include "base/text.h"
#include "commands/topo/report.h"
#include "output/table.h"
#include "result/document.h"

static json_t *new_document(const struct evidence *evidence)
{
    json_t *document = document_new("doctor", evidence->machine);

    document_set_version(document, evidence->machine->vendor == VENDOR_NVIDIA ? "cuda" : "hip",
                         evidence->runtime.version);

    document_set_version(document, "ucx", evidence->ucx.version);
    return document;
}

static void write_versions(FILE *out, const struct evidence *evidence)
{
    json_t *document = new_document(evidence);
    char text[600] = "";
    const char *component;
    json_t *version;
    json_object_foreach (json_object_get(json_object_get(document, "system"), "versions"),
                         component, version)
        TEXT_APPEND(text, "%s%s %s", text[0] ? ", " : "", component, json_string_value(version));
    print_wrapped(out, "Versions:", LABEL_COLUMNS, text);
    json_decref(document);
}

static void write_first_gpu(FILE *out, const struct evidence *evidence)
{
    const struct node *gpu = evidence->machine->gpus[0];
    const struct gpu_state *state = &evidence->host->gpus[0];
    char text[300];
    TEXT_FORMAT(text, "%s", gpu->pci);
    if (evidence->machine->vendor == VENDOR_AMD)
        TEXT_APPEND(text,
                    ", %" PRIu32 " host-facing and %" PRIu32 " xGMI engines, MEC firmware %" PRIu32
                    ", SDMA firmware %" PRIu32,
                    gpu->host_engine_count, gpu->xgmi_engine_count, gpu->firmware_version,
                    gpu->sdma_firmware_version);
    if (state->compute_partition[0])
        TEXT_APPEND(text, ", %s %s", state->compute_partition, state->memory_partition);
    if (state->pcie.lanes > 0 && state->pcie.speed_gts > 0)
        TEXT_APPEND(text, ", %g GT/s x%" PRIu32, state->pcie.speed_gts, state->pcie.lanes);
    print_wrapped(out, "gpu0:", LABEL_COLUMNS, text);
}

void findings_write_table(FILE *out, const struct evidence *evidence,
                          const struct findings *findings)
{
    topo_write_heading(out, evidence->machine);
    if (!evidence->machine->files)
        print_wrapped(out, "Host:", LABEL_COLUMNS, host_name());
    write_versions(out, evidence);
    if (evidence->machine->gpu_count > 0)
        write_first_gpu(out, evidence);
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        fprintf(out, "\n%s: %s\n", severity_name(finding->severity), finding->id);
        print_wrapped(out, "", 2, finding->message);
        print_wrapped(out, "  Fix:", 7, finding->fix);
    }
    size_t error_count = findings_count(findings, SEVERITY_ERROR);
    size_t warning_count = findings_count(findings, SEVERITY_WARNING);
    fprintf(out, "\nCopies %s: %zu error%s, %zu warning%s.\n",
            error_count ? "can't run" : "can run", error_count, plural(error_count), warning_count,
            plural(warning_count));
    if (error_count + warning_count == 0 && evidence->machine->vendor == VENDOR_AMD)
        fputs("This did not test the hardware. `sdmabench check` tests its links and engines.\n",
              out);
}

void findings_write_json(FILE *out, const struct evidence *evidence,
                         const struct findings *findings)
{
    json_t *document = new_document(evidence);
    json_t *list = json_array();
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        json_array_append_new(list, json_pack("{ss ss ss ss}", "id", finding->id, "severity",
                                              severity_name(finding->severity), "message",
                                              finding->message, "fix", finding->fix));
    }
    json_object_set_new(document, "can_run",
                        json_boolean(findings_count(findings, SEVERITY_ERROR) == 0));
    json_object_set_new(document, "findings", list);
    document_print(document, out);
    json_decref(document);
}
