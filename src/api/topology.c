#include <stdlib.h>

#include "api/handles.h"
#include "base/descriptors.h"
#include "route/address.h"

static bool load(const char *capture_dir, sdmabench_topology **topology, struct error *error)
{
    *topology = NULL;
    descriptors_reserve_standard();
    sdmabench_topology *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY(error);
    if (!machine_load(capture_dir, &made->machine, error)) {
        free(made);
        return false;
    }
    *topology = topology_retain(made);
    return true;
}

sdmabench_status sdmabench_topology_load(const char *capture_dir, sdmabench_topology **topology)
{
    return api_status(API_REQUIRE(topology) && load(capture_dir, topology, api_error()));
}

sdmabench_topology *topology_retain(const sdmabench_topology *topology)
{
    sdmabench_topology *retained = (sdmabench_topology *)topology;
    retained->reference_count++;
    return retained;
}

void sdmabench_topology_free(sdmabench_topology *topology)
{
    if (!topology || --topology->reference_count > 0)
        return;
    machine_free(&topology->machine);
    free(topology);
}

int sdmabench_topology_gpu_count(const sdmabench_topology *topology)
{
    return topology ? (int)topology->machine.gpu_count : 0;
}

const char *sdmabench_topology_gpu_pci(const sdmabench_topology *topology, int gpu)
{
    bool exists = gpu >= 0 && gpu < sdmabench_topology_gpu_count(topology);
    return exists ? topology->machine.gpus[gpu]->pci : NULL;
}

static bool find_gpu(const struct machine *machine, const char *pci, int *gpu, struct error *error)
{
    const struct node *found;
    if (!address_find(machine, pci, &found, error))
        return false;
    if (!found)
        return address_refuse(pci, error);
    if (found->visible_index < 0)
        return FAIL(error, ERROR_INPUT, "the GPU at %s is hidden: %s", found->pci,
                    found->hidden_reason);
    *gpu = found->visible_index;
    return true;
}

sdmabench_status sdmabench_topology_find_gpu(const sdmabench_topology *topology, const char *pci,
                                             int *gpu)
{
    return api_status(API_REQUIRE(topology && pci && gpu) &&
                      find_gpu(&topology->machine, pci, gpu, api_error()));
}

bool place_from_number(int number, struct place *place, struct error *error)
{
    if (number < SDMABENCH_HOST)
        return FAIL(error, ERROR_INPUT, "%d is neither a GPU's number nor SDMABENCH_HOST", number);
    *place = number == SDMABENCH_HOST ? (struct place){.kind = PLACE_NEAR_HOST}
                                      : (struct place){PLACE_GPU, (uint32_t)number};
    return true;
}

bool place_from_address(const char *pci, struct place *place, struct error *error)
{
    *place = (struct place){.kind = PLACE_NEAR_HOST};
    const char *rest = pci ? address_parse(pci, place) : "";
    return (rest && !*rest) || address_refuse(pci, error);
}
