/*
 * ROCr reads ROCR_VISIBLE_DEVICES (RvdFilter, amd_filter_device.cpp); HIP then reads one of its two
 * variables over what is left (Device::init, rocdevice.cpp). Their rules differ in most details.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "topology/machine.h"

struct gpu_list {
    struct node *gpus[MACHINE_MAX_NODES];
    size_t count;
};

struct visibility visibility_from_environment(void)
{
    return (struct visibility){.rocr = getenv("ROCR_VISIBLE_DEVICES"),
                               .hip = getenv("HIP_VISIBLE_DEVICES"),
                               .cuda = getenv("CUDA_VISIBLE_DEVICES")};
}

static struct text uuid_of(const struct node *gpu)
{
    return gpu->unique_id ? gpu_uuid(gpu) : (struct text){"GPU-XX"};
}

static bool holds(const struct gpu_list *list, const struct node *gpu)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->gpus[i] == gpu)
            return true;
    return false;
}

/* Like strsep(), but a trailing comma begins no entry. */
static char *next_entry(char **rest)
{
    return *rest && **rest ? strsep(rest, ",") : NULL;
}

static char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return text;
}

static enum list_stop find_for_rocr(const char *entry, const struct gpu_list *offered,
                                    size_t *index)
{
    if (!entry[0])
        return LIST_STOPPED_BY_BLANK;
    if (toupper((unsigned char)entry[0]) == 'G') {
        size_t length = strlen(entry);
        size_t match_count = 0;
        for (size_t i = 0; length > strlen("GPU-") && i < offered->count; i++) {
            if (offered->gpus[i]->unique_id != 0 &&
                strncasecmp(entry, uuid_of(offered->gpus[i]).text, length) == 0) {
                *index = i;
                match_count++;
            }
        }
        return match_count == 1 ? LIST_COMPLETE : LIST_STOPPED_BY_UUID;
    }
    char *end;
    *index = (uint32_t)strtol(entry, &end, 0); /* ROCr keeps the low 32 bits */
    return *end                      ? LIST_STOPPED_BY_JUNK
           : *index < offered->count ? LIST_COMPLETE
                                     : LIST_STOPPED_BY_RANGE;
}

static void stop_at(struct visibility_filter *filter, enum list_stop stop, const char *entry)
{
    filter->stop = stop;
    TEXT_FORMAT(filter->stop_entry, "%s", entry);
    text_make_printable(filter->stop_entry);
}

static void read_as_rocr(char *value, const struct gpu_list *offered, struct gpu_list *kept,
                         struct visibility_filter *filter)
{
    for (char *entry; (entry = next_entry(&value));) {
        size_t index = 0;
        entry = trim(entry);
        enum list_stop stop = find_for_rocr(entry, offered, &index);
        /* ROCr looks at no more entries than there are GPUs. */
        if (stop == LIST_STOPPED_BY_BLANK && kept->count == offered->count)
            return;
        if (stop == LIST_COMPLETE && holds(kept, offered->gpus[index]))
            stop = LIST_STOPPED_BY_REPEAT;
        if (stop == LIST_STOPPED_BY_BLANK)
            kept->count = 0;
        if (stop != LIST_COMPLETE) {
            stop_at(filter, stop, entry);
            return;
        }
        kept->gpus[kept->count++] = offered->gpus[index];
    }
}

static enum list_stop find_for_hip(const char *entry, const struct gpu_list *offered, size_t *index)
{
    if (strstr(entry, "GPU-")) {
        for (*index = 0; *index < offered->count; ++*index)
            if (strstr(uuid_of(offered->gpus[*index]).text, entry))
                return LIST_COMPLETE;
        return LIST_STOPPED_BY_UUID;
    }
    if (!entry[0] || entry[strspn(entry, "0123456789")] || (entry[0] == '0' && entry[1]))
        return LIST_STOPPED_BY_JUNK;
    *index = strtoul(entry, NULL, 10);
    return *index < offered->count ? LIST_COMPLETE : LIST_STOPPED_BY_RANGE;
}

static void read_as_hip(char *value, const struct gpu_list *offered, struct gpu_list *kept,
                        struct visibility_filter *filter)
{
    for (const char *entry; (entry = next_entry(&value));) {
        size_t index = 0;
        enum list_stop stop = find_for_hip(entry, offered, &index);
        if (stop != LIST_COMPLETE) {
            stop_at(filter, stop, entry);
            return;
        }
        if (!holds(kept, offered->gpus[index]))
            kept->gpus[kept->count++] = offered->gpus[index];
    }
}

/* The span inside double quotes that enclose the whole value, spaces aside; else all of it. */
static const char *unquote(const char *value, size_t *length)
{
    const char *first = value + strspn(value, " ");
    const char *last = strrchr(value, '"');
    bool is_quoted = *first == '"' && last && last > first && !last[1 + strspn(last + 1, " ")];
    *length = is_quoted ? (size_t)(last - first - 1) : strlen(value);
    return is_quoted ? first + 1 : value;
}

/* To HIP an empty value selects no GPU, but two quotes with nothing between them are unset. */
static bool hip_takes(const char *value)
{
    size_t length = 0;
    return value && (!value[0] || (unquote(value, &length) && length > 0));
}

static void record_filter(struct visibility_filter *filter, const char *variable, const char *value)
{
    filter->variable = variable;
    if (!TEXT_FORMAT(filter->value, "%s", value))
        memcpy(filter->value + sizeof filter->value - sizeof "...", "...", sizeof "...");
    text_make_printable(filter->value);
}

static bool apply_filter(struct machine *machine, size_t stage, const char *variable,
                         const char *value, struct gpu_list *list, struct error *error)
{
    struct visibility_filter *filter = &machine->filters[stage];
    *filter = (struct visibility_filter){.offered_count = list->count, .kept_count = list->count};
    for (size_t i = 0; i < list->count; i++)
        list->gpus[i]->offered_index[stage] = (int)i;
    if (!value)
        return true;

    record_filter(filter, variable, value);
    size_t length = strlen(value);
    const char *start = stage == FILTER_HIP ? unquote(value, &length) : value;
    char *entries = strndup(start, length);
    if (!entries)
        return FAIL_NO_MEMORY(error);
    struct gpu_list kept = {0};
    (stage == FILTER_HIP ? read_as_hip : read_as_rocr)(entries, list, &kept, filter);
    free(entries);

    for (size_t i = 0; i < list->count; i++) {
        struct node *gpu = list->gpus[i];
        if (holds(&kept, gpu))
            continue;
        gpu->hidden_by = stage == FILTER_HIP ? HIDDEN_BY_HIP_VARIABLE : HIDDEN_BY_ROCR_VARIABLE;
        TEXT_FORMAT(gpu->hidden_reason, "%s=%s hides it", variable, filter->value);
    }
    filter->kept_count = kept.count;
    *list = kept;
    return true;
}

bool visibility_apply(struct machine *machine, struct visibility visibility, struct error *error)
{
    struct gpu_list list = {0};
    for (size_t i = 0; i < machine->node_count && i < MACHINE_MAX_NODES; i++) {
        struct node *node = &machine->nodes[i];
        node->visible_index = node->offered_index[FILTER_ROCR] = node->offered_index[FILTER_HIP] =
            -1;
        if (node->hidden_by >= HIDDEN_BY_ROCR_VARIABLE) {
            node->hidden_by = HIDDEN_BY_NOTHING;
            node->hidden_reason[0] = '\0';
        }
        if (node->kind == NODE_GPU && node->hidden_by == HIDDEN_BY_NOTHING)
            list.gpus[list.count++] = node;
    }
    bool uses_hip = hip_takes(visibility.hip);
    const char *hip_value = uses_hip                     ? visibility.hip
                            : hip_takes(visibility.cuda) ? visibility.cuda
                                                         : NULL;
    if (!apply_filter(machine, FILTER_ROCR, "ROCR_VISIBLE_DEVICES", visibility.rocr, &list,
                      error) ||
        !apply_filter(machine, FILTER_HIP,
                      uses_hip ? "HIP_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES", hip_value, &list,
                      error))
        return false;

    free(machine->gpus);
    machine->gpu_count = 0;
    machine->gpus = calloc(list.count + 1, sizeof(struct node *));
    if (!machine->gpus)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < list.count; i++) {
        list.gpus[i]->visible_index = (int)i;
        machine->gpus[machine->gpu_count++] = list.gpus[i];
    }
    return true;
}
