/* Opens a queue from gpu0 to the host after the step that its argument names, and says what came.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/kfd_ioctl.h>
#include <sdmabench/sdmabench.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* As a copy of libhsakmt with a libdrm of its own would. */
static int bind_address_space(const char *gpu_id, const char *render_node)
{
    struct kfd_ioctl_acquire_vm_args arguments = {.drm_fd = (__u32)open(render_node, O_RDWR),
                                                  .gpu_id = (__u32)strtoul(gpu_id, NULL, 10)};
    return ioctl(open("/dev/kfd", O_RDWR), AMDKFD_IOC_ACQUIRE_VM, &arguments);
}

static int is_placeholder(int descriptor)
{
    char path[32], target[32] = "";
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    return readlink(path, target, sizeof target - 1) > 0 &&
           (!strcmp(target, "/dev/null") || !strcmp(target, "/dev/full"));
}

static int add_at(const sdmabench_topology *topology, sdmabench_queue *queue, int place)
{
    sdmabench_buffer *counter = NULL;
    uint64_t fence;
    int failed = sdmabench_buffer_allocate(topology, place, 8, 0, &counter) ||
                 sdmabench_queue_add(queue, counter, 0, 1) ||
                 sdmabench_queue_fence(queue, &fence) || sdmabench_queue_wait(queue, fence, 0);
    printf("adding at %d %s\n", place, failed ? "failed" : "worked");
    return sdmabench_buffer_free(counter) || failed;
}

static void exit_behind_an_await(const sdmabench_topology *topology, sdmabench_queue *queue)
{
    sdmabench_buffer *flag;
    uint64_t fence;
    exit(sdmabench_buffer_allocate(topology, SDMABENCH_HOST, 8, 0, &flag) ||
         !memset(sdmabench_buffer_pointer(flag), 0, 8) ||
         sdmabench_queue_await(queue, flag, 0, 1) || sdmabench_queue_fill(queue, flag, 4, 4, 0) ||
         sdmabench_queue_await(queue, flag, 0, 2) || sdmabench_queue_fence(queue, &fence) ||
         sdmabench_queue_submit(queue));
}

int main(int count, char **arguments)
{
    const char *step = count > 1 ? arguments[1] : "";
    sdmabench_topology *topology;
    sdmabench_route *route = NULL;
    sdmabench_queue *queue = NULL;
    if ((count == 4 && bind_address_space(arguments[2], arguments[3]) != 0) ||
        (count == 3 && !dlopen(arguments[2], RTLD_LAZY | RTLD_LOCAL)))
        return 100;
    int failed =
        sdmabench_topology_load(NULL, &topology) ||
        sdmabench_route_choose(topology, 0, SDMABENCH_HOST, 0, &route) ||
        sdmabench_route_set(route, SDMABENCH_WITHOUT_HIP, !strcmp(step, "without-hip")) ||
        sdmabench_route_set(route, SDMABENCH_ALLOW_EXPERIMENTAL, !strcmp(step, "experimental")) ||
        sdmabench_queue_open(route, &queue);
    if (!failed && !strcmp(step, "exit"))
        exit_behind_an_await(topology, queue);
    for (int place = 1; !failed && !strcmp(step, "add") && place >= SDMABENCH_HOST; place--)
        failed = add_at(topology, queue, place);
    failed |= sdmabench_queue_close(queue) != SDMABENCH_OK;
    if (!strcmp(step, "closed"))
        failed = failed || !is_placeholder(0) || !is_placeholder(1) || !is_placeholder(2);
    else
        puts(sdmabench_error_message());
    sdmabench_route_free(route);
    sdmabench_topology_free(topology);
    return failed;
}
