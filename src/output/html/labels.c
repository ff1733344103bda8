#include <inttypes.h>

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "output/html/figure.h"
#include "output/table_parts.h"
#include "result/document.h"

struct text row_size(const struct result *row)
{
    struct text label = {""};
    if (row->batch > 1)
        TEXT_FORMAT(label.text, "%" PRIu64 " × ", row->batch);
    TEXT_APPEND(label.text, "%s", format_size(row->bytes).text);
    return label;
}

struct text row_tooltip(const struct result *row)
{
    struct text tip = text_of("%s, %s by %s", row->route, row_size(row).text, row->method_name);
    if (row->settings.engine_count > 0)
        TEXT_APPEND(tip.text, " on engine %s", format_engines(&row->settings).text);
    if (row->settings.engine_count > 0 && row->rule[0])
        TEXT_APPEND(tip.text, " (%s)", row->rule);
    if (row->gbps.median > 0)
        TEXT_APPEND(tip.text, "\n%s GB/s by the host's clock",
                    format_amount(row->gbps.median).text);
    if (row->device_gbps.median > 0)
        TEXT_APPEND(tip.text, "\n%s GB/s by the GPU's clock",
                    format_amount(row->device_gbps.median).text);
    if (row->reason[0])
        TEXT_APPEND(tip.text, "\n%s: %s", STATUS_NAMES[row->status], row->reason);
    if (row->warning[0])
        TEXT_APPEND(tip.text, "\n%s", row->warning);
    return tip;
}

bool share_package(const json_t *gpu, const json_t *other)
{
    const char *pci = saved_text(gpu, "pci");
    return pci[0] && strncmp(pci, saved_text(other, "pci"), strcspn(pci, ".") + 1) == 0;
}

static bool is_same_part(const json_t *gpu, const json_t *other)
{
    return saved_is(gpu, "product", saved_text(other, "product")) &&
           saved_is(gpu, "gfx", saved_text(other, "gfx"));
}

struct text describe_gpus(const struct saved_run *run)
{
    const json_t *gpus = saved_system(run, "firmware");
    size_t gpu_count = min_u64(json_array_size(gpus), MACHINE_MAX_NODES);
    bool is_told[MACHINE_MAX_NODES] = {0};
    struct text label = {""};
    for (size_t first = 0; first < gpu_count; first++) {
        const json_t *gpu = json_array_get(gpus, first);
        size_t count = 0;
        size_t package_count = 0;
        for (size_t i = first; i < gpu_count; i++) {
            if (is_told[i] || !is_same_part(gpu, json_array_get(gpus, i)))
                continue;
            size_t earlier = first;
            while (earlier < i &&
                   !share_package(json_array_get(gpus, earlier), json_array_get(gpus, i)))
                earlier++;
            is_told[i] = true;
            count++;
            package_count += earlier == i;
        }
        if (count == 0)
            continue;
        TEXT_APPEND(label.text, "%s", label.text[0] ? ", " : "");
        if (gpu_count > 1)
            TEXT_APPEND(label.text, "%zu × ", package_count);
        TEXT_APPEND(label.text, "%s",
                    saved_text(gpu, saved_text(gpu, "product")[0] ? "product" : "gfx"));
        if (package_count < count)
            TEXT_APPEND(label.text, " in %zu partitions", count);
    }
    return label.text[0] ? label : (struct text){"no GPU"};
}
