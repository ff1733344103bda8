/* Which warning each of UCX's paths gets. Most of these need hardware to occur. */
#include "base/text.h"
#include "commands/run_context.h"
#include "support/support.h"

#define RC "zero-copy 50% on rc_mlx5/mlx5_0:1 and 50% on rc_mlx5/mlx5_1:1"

static const struct {
    const char *link;
    unsigned gpu_count;
    const char *operation;
    const char *path;
    uint64_t bytes;
    double gbps; /* of a link's 50 */
    uint64_t sharer_count;
    const char *warning; /* a part of it; NULL for none */
} CASES[] = {
    {"xgmi", 2, "get", "zero-copy rocm_ipc/rocm_ipc", 64 * MIB, 45, 0, NULL},
    {"xgmi", 2, "put", "zero-copy cuda_ipc/cuda", 64 * MIB, 45, 0, NULL},
    {"xgmi", 2, "get", "zero-copy rocm_ipc/rocm_ipc", 64 * MIB, 19, 0,
     "under 40% of the link's 50"},
    {"xgmi", 2, "put", "software emulation sysv/memory", 64 * MIB, 45, 0, "IPC_MIN_ZCOPY=0"},
    {"xgmi", 2, "put", "software emulation sysv/memory", 64, 0.1, 0, NULL},
    {"xgmi", 2, "get", "software emulation tcp/eth0", 64, 0.1, 0, "TCP: set UCX_TLS=sm,self,rocm"},
    {"pcie", 2, "get", "software emulation sysv/memory", 64 * MIB, 45, 0, "ENABLE_GET_ZCOPY=on"},
    {"xgmi", 2, "get", "unknown", 64 * MIB, 45, 0, NULL},
    {"host", 1, "put", "software emulation sysv/memory", 64 * MIB, 45, 0, "use --operation get"},
    {"node", 1, "put", "software emulation sysv/memory", 64 * MIB, 45, 0, "UCX_RMA_PPLN_ENABLE=y"},
    {"node", 0, "put", RC, 4 * KIB, 1, 0, "went over a NIC"},
    {"node", 0, "put", "zero-copy cma/memory", 64 * MIB, 45, 0, NULL},
    {"network", 0, "put", RC, 64 * MIB, 42.5, 1, NULL},
    {"network", 2, "put", RC, 64 * MIB, 29, 1, NULL},
    {"network", 2, "put", RC, 4 * KIB, 1, 1, NULL},
    {"network", 2, "put", RC, 64 * MIB, 19.9, 1, "UCX_IB_GID_INDEX"},
    {"network", 2, "put", RC, 64 * MIB, 10, 4, NULL},
    {"network", 2, "put", RC, 64 * MIB, 4, 4, "its share of the link, 12.5 GB/s"},
    {"network", 2, "get", "software emulation tcp/eth0", 64 * MIB, 0.3, 1, "UCX_NET_DEVICES"},
    {"network", 2, "get", "software emulation rc_mlx5/mlx5_0:1", 64 * MIB, 2, 1, "DMABUF=try"},
    {"network", 2, "get", "unknown", 64 * MIB, 2, 1, "check UCX_NET_DEVICES"},
};

static struct result warned_row(size_t i, const char *version, bool simulated)
{
    struct result row = {.bytes = CASES[i].bytes,
                         .batch = 1,
                         .gbps.median = CASES[i].gbps,
                         .link_gbps = 50,
                         .link_sharer_count = CASES[i].sharer_count};
    TEXT_FORMAT(row.library_version, "%s", version);
    TEXT_FORMAT(row.link, "%s", CASES[i].link);
    TEXT_FORMAT(row.operation, "%s", CASES[i].operation);
    TEXT_FORMAT(row.path, "UCX %s: %s", CASES[i].operation, CASES[i].path);
    TEXT_FORMAT(row.source.host, "%s", CASES[i].link[0] == 'n' ? "alpha" : ""); /* net's links */
    TEXT_FORMAT(row.source.pci, "%s", CASES[i].gpu_count > 1 ? "0000:05:00.0" : "");
    TEXT_FORMAT(row.destination.pci, "%s", CASES[i].gpu_count > 0 ? "0000:15:00.0" : "");
    ucx_advise(&row, simulated);
    return row;
}

static void each_path_gets_its_warning(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct result row = warned_row(i, "1.22.0", false);
        if (CASES[i].warning)
            assert_contains(row.warning, CASES[i].warning);
        else
            assert_string_equal(row.warning, "");
        row = warned_row(i, "1.22.0", true);
        assert_lacks(row.warning, "40%");
    }
}

static void advice_names_only_variables_that_the_version_has(void **state)
{
    (void)state;
    static const char *const LAST_WITHOUT[][2] = {{"1.21.0", "UCX_RMA_PPLN_ENABLE"},
                                                  {"1.15.0", "UCX_ROCM_IPC_MIN_ZCOPY"},
                                                  {"1.14.1", "UCX_ROCM_COPY_DMABUF"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        for (size_t j = 0; j < COUNT_OF(LAST_WITHOUT); j++) {
            struct result row = warned_row(i, LAST_WITHOUT[j][0], false);
            assert_lacks(row.warning, LAST_WITHOUT[j][1]);
            assert_int_equal(row.warning[0] != '\0', CASES[i].warning != NULL);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_path_gets_its_warning),
        cmocka_unit_test(advice_names_only_variables_that_the_version_has)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
