#include <unistd.h>

#include "commands/run.h"
#include "run/runner.h"
#include "topology/pci.h"

bool load_machine(const struct options *options, struct machine *machine, struct error *error)
{
    struct machine kfd = {0};
    bool has_kfd = machine_load(options->topology_dir, &kfd, error);
    bool is_settled = has_kfd ? kfd.simulated || kfd.gpu_count + machine_hidden_count(&kfd) > 0
                              : error->kind != ERROR_UNAVAILABLE;
    /* Some sandboxes give a GPU's device node but no PCI bus. */
    bool has_nvidia =
        !options->topology_dir && !is_settled &&
        (access("/dev/nvidiactl", F_OK) == 0 || pci_count_gpus(NULL).nvidia_count > 0);
    if (!has_nvidia) {
        *machine = kfd;
        return has_kfd;
    }
    machine_free(&kfd);
    return machine_load_nvidia(machine, error);
}
