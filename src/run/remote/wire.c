#include "run/remote/wire.h"

#include <math.h>

#include "base/text.h"

#define CLEAN_TEXT(array) ((array)[sizeof(array) - 1] = '\0', text_make_printable(array))

struct verdict verdict_of(uint64_t kind, uint64_t code, const char *message)
{
    struct verdict verdict = {.kind = kind, .code = code};
    TEXT_FORMAT(verdict.message, "%s", message);
    return verdict;
}

static enum error_kind error_kind_of(uint64_t code)
{
    return code <= ERROR_FAULT ? (enum error_kind)code : ERROR_FAULT;
}

struct error verdict_error(struct verdict verdict)
{
    struct error error;
    CLEAN_TEXT(verdict.message);
    error_set(&error, verdict.code ? error_kind_of(verdict.code) : ERROR_FAULT, "%s",
              verdict.message);
    return error;
}

static bool is_amount(double value)
{
    return isfinite(value) && value >= 0;
}

void hello_clean(struct hello *hello)
{
    struct rank_placement *placement = &hello->placement;
    CLEAN_TEXT(hello->greeting.build);
    CLEAN_TEXT(placement->host);
    CLEAN_TEXT(placement->boot_id);
    CLEAN_TEXT(placement->gpu);
    CLEAN_TEXT(placement->gpu_pci);
    CLEAN_TEXT(placement->nic);
    CLEAN_TEXT(placement->net_devices);
    CLEAN_TEXT(placement->no_gpu_reason);
    CLEAN_TEXT(placement->ucx_version);
    placement->line_gbps = is_amount(placement->line_gbps) ? placement->line_gbps : 0;
    hello->net_plan[sizeof hello->net_plan - 1] = '\0';
}

void report_clean(struct transfer_report *report)
{
    struct transfer_report clean = {.error.kind = error_kind_of((uint64_t)report->error.kind),
                                    .culprit = {.step = STEP_COPY, .gpu = NO_GPU},
                                    .copy_count = report->copy_count,
                                    .checked_count = report->checked_count,
                                    .wrong_count = report->wrong_count,
                                    .host_numa_node = -1};
    CLEAN_TEXT(report->error.message);
    CLEAN_TEXT(report->path);
    TEXT_FORMAT(clean.error.message, "%s", report->error.message);
    TEXT_FORMAT(clean.path, "%s", report->path);
    if ((unsigned)report->culprit.step <= STEP_KERNEL_READ)
        clean.culprit.step = report->culprit.step;
    *report = clean;
}

bool sample_is_sound(const struct sample *sample)
{
    return is_amount(sample->built_ns) && is_amount(sample->posted_ns) &&
           is_amount(sample->done_ns) && (sample->done_ns == 0 || sample->done_ns >= 1);
}
