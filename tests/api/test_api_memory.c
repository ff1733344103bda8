/*
 * Memory that HIP registers, maps or imports. The machine has three GPUs, and this process sees the
 * first two. With the argument "export", it is instead the process that owns the third.
 */
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/api.h"
#include "api/hip/hip_runtime.h"
#include "base/data_pattern.h"
#include "base/numbers.h"

#define PIECE_BYTES (64 * KIB)

struct offer {
    hipIpcMemHandle_t handle;
    char pci[32];
};

static char *own_path;

static sdmabench_buffer *registered(void *pointer, uint64_t bytes)
{
    sdmabench_buffer *buffer;
    assert_ok(sdmabench_buffer_register(topology, 0, pointer, bytes, &buffer));
    return buffer;
}

static void assert_not_registered(void *pointer, uint64_t bytes, const char *cause)
{
    sdmabench_buffer *buffer;
    assert_refused(sdmabench_buffer_register(topology, 0, pointer, bytes, &buffer),
                   SDMABENCH_INVALID, cause);
}

/* Writes the buffer from gpu0's memory, and reads it back. Returns the queue's warning, or "". */
static const char *assert_holds_data(sdmabench_route *route, sdmabench_buffer *buffer,
                                     uint64_t bytes)
{
    sdmabench_buffer *host = allocate(SDMABENCH_HOST, 2 * bytes, 0);
    sdmabench_buffer *own = allocate(0, bytes, 0);
    uint8_t *data = memset(sdmabench_buffer_pointer(host), 0, 2 * bytes);
    sdmabench_queue *queue;
    uint64_t fence;
    content_fill(data, bytes, (struct content){.seed = bytes});
    assert_ok(sdmabench_queue_open(route, &queue));
    assert_ok(sdmabench_queue_copy(queue, buffer, 0, own, 0, bytes));
    const char *warning = sdmabench_queue_warning(queue);
    warning = format_text("%s", warning ? warning : "");
    assert_ok(sdmabench_queue_fence(queue, &fence) ||
              sdmabench_queue_copy(queue, buffer, 0, host, 0, bytes) ||
              sdmabench_queue_fence(queue, &fence) ||
              sdmabench_queue_copy(queue, host, bytes, buffer, 0, bytes) ||
              sdmabench_queue_close(queue));
    assert_memory_equal(data, data + bytes, bytes);
    assert_ok(sdmabench_buffer_free(host) || sdmabench_buffer_free(own));
    sdmabench_route_free(route);
    return warning;
}

static void registered_host_memory_holds_data_and_flags(void **state)
{
    (void)state;
    uint8_t *memory =
        mmap(NULL, 2 * PIECE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(hipInit(0), 0);
    assert_not_registered(memory, PIECE_BYTES, "not memory from");
    assert_int_equal(hipHostRegister(memory, PIECE_BYTES, 0), 0);
    assert_not_registered(memory, PIECE_BYTES + 1, "65537-byte range at");
    sdmabench_buffer *buffer = registered(memory + 100, 50000);
    assert_string_equal(assert_holds_data(choose(0, SDMABENCH_HOST, 0), buffer, 50000), "");

    /* The CPU's address of the flag need not be the GPU's. */
    sdmabench_queue *queue = open_small_queue(0, SDMABENCH_HOST, 0, PATIENT_NS);
    assert_ok(sdmabench_queue_await(queue, buffer, 4, 0x44332211));
    assert_int_equal(sdmabench_queue_close(queue), SDMABENCH_HUNG);
    assert_memory_equal(memory + 104, "\x11\x22\x33\x44", 4);
    assert_ok(sdmabench_buffer_free(buffer));
}

static void registered_host_memory_must_be_writable_throughout(void **state)
{
    (void)state;
    static const int PROTECTIONS[] = {PROT_READ, PROT_NONE};
    for (size_t i = 0; i < COUNT_OF(PROTECTIONS); i++) {
        uint8_t *memory =
            mmap(NULL, 3 * PIECE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        uint8_t *middle = memory + PIECE_BYTES;
        assert_int_equal(mprotect(middle, PIECE_BYTES, PROTECTIONS[i]), 0);
        assert_int_equal(hipHostRegister(memory, PIECE_BYTES, 0) ||
                             hipHostRegister(middle + PIECE_BYTES, PIECE_BYTES, 0),
                         0);
        /* Without SVM, each registration is an allocation of its own. */
        assert_not_registered(memory, 3 * PIECE_BYTES,
                              getenv("HSA_USE_SVM")
                                  ? "overrun HIP's allocation"
                                  : format_text("may not read and write %p", (void *)middle));
        assert_ok(sdmabench_buffer_free(registered(memory, PIECE_BYTES)));
    }
}

static void *map_piece_of_gpu1(uint8_t *at)
{
    const hipMemAllocationProp kind = {hipMemAllocationTypePinned,
                                       hipMemHandleTypePosixFileDescriptor,
                                       {hipMemLocationTypeDevice, 1},
                                       {NULL}};
    void *piece;
    assert_int_equal(hipMemCreate(&piece, PIECE_BYTES, &kind, 0), 0);
    assert_int_equal(hipMemMap(at, PIECE_BYTES, 0, piece, 0), 0);
    return piece;
}

static void let_gpu0_in(uint8_t *at)
{
    const hipMemAccessDesc access = {{hipMemLocationTypeDevice, 0}, hipMemAccessFlagsProtReadWrite};
    assert_int_equal(hipMemSetAccess(at, PIECE_BYTES, &access, 1), 0);
}

static void mapped_memory_must_have_access_and_no_gap(void **state)
{
    (void)state;
    uint8_t *range;
    assert_int_equal(hipMemAddressReserve((void **)&range, 4 * PIECE_BYTES, 0, NULL, 0), 0);
    for (uint8_t *at = range; at < range + 3 * PIECE_BYTES; at += 2 * PIECE_BYTES) {
        map_piece_of_gpu1(at);
        let_gpu0_in(at);
    }
    assert_not_registered(range, 3 * PIECE_BYTES, "hipMemMap has mapped nothing");
    assert_not_registered(range, PIECE_BYTES + 1, "hipMemMap has mapped nothing");
    map_piece_of_gpu1(range + PIECE_BYTES);
    assert_not_registered(range, 3 * PIECE_BYTES, "call hipMemSetAccess");
    let_gpu0_in(range + PIECE_BYTES);
    sdmabench_buffer *buffer = registered(range + 1, 3 * PIECE_BYTES - 1);
    assert_string_equal(assert_holds_data(choose(0, 1, 0), buffer, 3 * PIECE_BYTES - 1), "");

    /* The last piece goes. That is noticed, unless the caller has promised otherwise. */
    sdmabench_queue *queue = open_small_queue(0, 1, 0, PATIENT_NS);
    assert_ok(sdmabench_queue_copy(queue, buffer, 0, buffer, 8, 8) ||
              sdmabench_queue_submit(queue));
    assert_int_equal(hipMemUnmap(range + 2 * PIECE_BYTES, PIECE_BYTES), 0);
    assert_refused(sdmabench_queue_copy(queue, buffer, 0, buffer, 8, 8), SDMABENCH_INVALID,
                   "hipMemMap has mapped nothing");
    assert_ok(sdmabench_buffer_trust(buffer));
    assert_ok(sdmabench_queue_copy(queue, buffer, 0, buffer, 8, 8));
    assert_ok(sdmabench_queue_close(queue) || sdmabench_buffer_free(buffer));
}

static void an_imported_dma_buf_is_its_exporters_memory(void **state)
{
    (void)state;
    hipExternalMemoryHandleDesc source = {.type = hipExternalMemoryHandleTypeOpaqueFd,
                                          .size = PIECE_BYTES};
    const hipExternalMemoryBufferDesc whole = {.size = PIECE_BYTES};
    void *range, *memory, *imported;
    assert_int_equal(hipMemAddressReserve(&range, PIECE_BYTES, 0, NULL, 0), 0);
    assert_int_equal(hipMemExportToShareableHandle(&source.handle.fd, map_piece_of_gpu1(range),
                                                   hipMemHandleTypePosixFileDescriptor, 0),
                     0);
    assert_int_equal(hipImportExternalMemory(&memory, &source), 0);
    assert_int_equal(hipExternalMemoryGetMappedBuffer(&imported, memory, &whole), 0);
    sdmabench_buffer *buffer = registered(imported, PIECE_BYTES);
    assert_string_equal(assert_holds_data(choose(0, 1, 0), buffer, PIECE_BYTES), "");
    assert_contains(assert_holds_data(choose(0, 0, 0), buffer, 100), "another GPU's");
    assert_ok(sdmabench_buffer_free(buffer));
}

/* Keeps its memory until its standard input ends. */
static int export_memory(void)
{
    struct offer offer = {0};
    void *memory;
    if (hipMalloc(&memory, PIECE_BYTES) || hipIpcGetMemHandle(&offer.handle, memory) ||
        hipDeviceGetPCIBusId(offer.pci, sizeof offer.pci, 0))
        return 1;
    return write(STDOUT_FILENO, &offer, sizeof offer) != sizeof offer || getchar() != EOF;
}

static pid_t start_exporter(int channel)
{
    posix_spawn_file_actions_t actions;
    pid_t exporter = 0;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, channel, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, channel, STDOUT_FILENO);
    assert_int_equal(posix_spawn(&exporter, own_path, &actions, NULL,
                                 (char *[]){own_path, (char[]){"export"}, NULL}, environ),
                     0);
    posix_spawn_file_actions_destroy(&actions);
    close(channel);
    return exporter;
}

static void a_hidden_peers_memory_needs_a_route_by_address(void **state)
{
    (void)state;
    struct offer offer;
    int channel[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel), 0);
    pid_t exporter = start_exporter(channel[1]);
    assert_int_equal(read(channel[0], &offer, sizeof offer), sizeof offer);

    void *memory;
    sdmabench_route *route;
    assert_int_equal(hipIpcOpenMemHandle(&memory, offer.handle, hipIpcMemLazyEnablePeerAccess), 0);
    sdmabench_buffer *buffer = registered(memory, PIECE_BYTES);
    assert_ok(sdmabench_route_choose_pci(topology, sdmabench_topology_gpu_pci(topology, 0),
                                         offer.pci, 0, &route));
    assert_string_equal(assert_holds_data(route, buffer, PIECE_BYTES), "");
    const char *warning = assert_holds_data(choose(0, 0, 0), buffer, 100);
    assert_contains(warning, "a hidden GPU's, which is not on the route gpu0:gpu0");
    assert_contains(warning, "sdmabench_route_choose_pci");

    sdmabench_queue *queue = open_small_queue(0, 0, 0, PATIENT_NS);
    /* What a refused call learnt must not vouch for the next. */
    assert_refused(sdmabench_queue_fill(queue, buffer, 0, 3, 0), SDMABENCH_INVALID, "multiples");
    assert_int_equal(hipIpcCloseMemHandle(memory), 0);
    assert_refused(sdmabench_queue_fill(queue, buffer, 0, 4, 0), SDMABENCH_INVALID,
                   "HIP has freed");
    assert_ok(sdmabench_queue_close(queue) || sdmabench_buffer_free(buffer));
    int status = -1;
    close(channel[0]);
    waitpid(exporter, &status, 0);
    assert_int_equal(status, 0);
}

/* ROCr has one callback for both, which must outlast the first. */
static void hip_free_is_noticed_by_each_buffer_of_one_allocation(void **state)
{
    (void)state;
    void *memory;
    assert_int_equal(hipMalloc(&memory, 16), 0);
    sdmabench_buffer *first = registered(memory, 16);
    sdmabench_buffer *second = registered(memory, 16);
    sdmabench_queue *queue = open_small_queue(0, 0, 0, PATIENT_NS);
    uint64_t fence;
    assert_ok(sdmabench_buffer_free(first));
    assert_ok(sdmabench_queue_copy(queue, second, 0, second, 8, 8) ||
              sdmabench_queue_fence(queue, &fence) || sdmabench_queue_wait(queue, fence, 0));
    assert_int_equal(hipFree(memory), 0);
    assert_refused(sdmabench_queue_copy(queue, second, 0, second, 8, 8), SDMABENCH_INVALID,
                   "HIP has freed");
    assert_ok(sdmabench_queue_close(queue) || sdmabench_buffer_free(second));
}

static void a_freed_buffer_never_becomes_the_next_allocation(void **state)
{
    (void)state;
    void *memory, *next = NULL;
    assert_int_equal(hipMalloc(&memory, 16), 0);
    sdmabench_buffer *buffer = registered(memory, 16);
    sdmabench_queue *queue = open_small_queue(0, 0, 0, PATIENT_NS);
    assert_int_equal(hipFree(memory) || hipMalloc(&next, 16), 0);
    assert_ptr_equal(next, memory);
    assert_refused(sdmabench_queue_fill(queue, buffer, 0, 4, 0), SDMABENCH_INVALID,
                   "HIP has freed");
    assert_ok(sdmabench_buffer_trust(buffer));
    assert_refused(sdmabench_queue_fill(queue, buffer, 0, 4, 0), SDMABENCH_INVALID,
                   "HIP has freed");
    assert_ok(sdmabench_queue_close(queue) || sdmabench_buffer_free(buffer));
}

int main(int word_count, char **words)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(registered_host_memory_holds_data_and_flags),
        cmocka_unit_test(registered_host_memory_must_be_writable_throughout),
        cmocka_unit_test(mapped_memory_must_have_access_and_no_gap),
        cmocka_unit_test(an_imported_dma_buf_is_its_exporters_memory),
        cmocka_unit_test(a_hidden_peers_memory_needs_a_route_by_address),
        cmocka_unit_test(hip_free_is_noticed_by_each_buffer_of_one_allocation),
        cmocka_unit_test(a_freed_buffer_never_becomes_the_next_allocation),
    };
    setenv("ROCR_VISIBLE_DEVICES", word_count > 1 ? "2" : "0,1", true);
    /* At exit, ROCr's thread that hands out dma-bufs races with Runtime::Unload to free one map. */
    if (word_count > 1)
        _exit(export_memory());
    own_path = words[0];
    return cmocka_run_group_tests(tests, load_topology, free_topology);
}
