/* The one result model: every command's measurements are rows of it. */
#ifndef SDMABENCH_RESULT_RESULT_H
#define SDMABENCH_RESULT_RESULT_H

#include <string.h>

#include "method/methods.h"
#include "method/settings.h"
#include "result/sample.h"
#include "result/statistics.h"

enum status {
    STATUS_OK,
    STATUS_SLOW,
    STATUS_CORRUPT,
    STATUS_HUNG,
    STATUS_FAILED,
    STATUS_BUSY,
    STATUS_UNAVAILABLE,
    STATUS_COUNT,
};

extern const char *const STATUS_NAMES[STATUS_COUNT + 1];

/* The `link` of a route between two nodes. */
#define NETWORK_LINK_NAME "network"

/* The parts of a small copy's time. */
enum phase {
    PHASE_BUILD,
    PHASE_START, /* from the doorbell until the host sees the first timestamp */
    PHASE_COPY,  /* between the timestamps */
    PHASE_COMPLETION,
    PHASE_COUNT,
};

enum status status_for_error(enum error_kind kind);

/* What a trial is for, in the commands that have trials of several kinds. */
enum role {
    ROLE_NONE,
    /* overlap first probes, to size its loads and its copy kernel. */
    ROLE_COPY_PROBE,
    ROLE_KERNEL_PROBE, /* the copy kernel with a given number of workgroups */
    ROLE_LOAD_PROBE,
    ROLE_COPY_ALONE,
    ROLE_BESIDE_LOAD,
    ROLE_LOAD_ALONE,
    /* tune */
    ROLE_SEARCH, /* its rows are kept only if they went wrong */
    ROLE_DEFAULT,
    ROLE_CANDIDATE,
};

/* One end of a route, physically: gpuN is another GPU in each job. */
struct route_end {
    char pci[PCI_TEXT_BYTES]; /* empty at a host end */
    int numa_node;            /* at a host end; else, or if unknown, -1 */
    char host[72];            /* of net, like the next */
    char nic[64];
};

/* A value that only some rows have, and for which 0 means something. */
struct optional {
    bool is_set;
    double value;
};

static inline struct optional some(double value)
{
    return (struct optional){true, value};
}

/* One route, copied in one way at one size. fields.c says how each member is saved. */
struct result {
    /* What was copied. */
    char route[32];
    enum method_id method; /* METHOD_COUNT for one that was saved by a later release */
    char method_name[32];
    uint64_t bytes; /* of one block */
    uint64_t batch;
    uint64_t row_bytes;
    uint64_t pitch_bytes;
    uint64_t source_shift_bytes;
    uint64_t destination_shift_bytes;
    struct route_end source;
    struct route_end destination;
    char link[16];
    double link_gbps;           /* raw, as the topology states it; 0 is unknown */
    uint64_t link_sharer_count; /* of net: the routes on this one's busier NIC */
    char pattern[16];
    bool is_pull;
    enum memory_kind memory;
    uint64_t set; /* rows of one set, wave and trial were copied at the same time */
    uint64_t wave;
    uint64_t wave_count;
    uint64_t route_count; /* in a total */
    enum role role;
    bool is_prelaunched;

    /* How. */
    char rule[16];
    char rule_reason[200];
    struct copy_settings settings;
    char path[PATH_TEXT_BYTES];
    char operation[8];        /* of ucx */
    char library_version[32]; /* so that advice suits it; empty if it is not known */

    bool fits_in_cache;

    /* What came of it. Rates and times are 0 unless the status is ok or slow. */
    enum status status;
    char reason[ERROR_MESSAGE_BYTES];
    char warning[512];
    struct summary gbps;
    struct summary device_gbps;
    uint64_t round_count;
    struct optional round_spread; /* as a summary's spread, of the rounds' medians */
    struct optional device_round_spread;
    struct ratio
        ratio;         /* round by round, to the fastest method; in `engines`, to the best engine */
    double link_share; /* of ucx: gbps over link_gbps */
    double p50_us;
    double p99_us;
    double prepare_us;
    double post_us;
    double transfer_us;
    uint64_t copy_count;
    uint64_t checked_count;
    uint64_t wrong_count;

    /* What a list of transfers adds. */
    uint64_t line;
    uint64_t transfer; /* in the line, from 1; its destinations have a row each */
    uint64_t destination_count;
    char executor[16];
    char source_memory[16];
    char destination_memory[16];
    bool is_rerun;

    /* Where several workers on one node copy together. */
    bool is_process_per_gpu;
    char sharing[8];                 /* how its worker mapped the peer's buffer */
    struct optional start_spread_us; /* the median, from the first worker's start to the last's */

    /* What `engines` adds. */
    struct optional is_choice;
    struct optional is_best;
    char beside[32];      /* the route that was copied at the same time */
    struct optional loss; /* against the best engine, or against the route alone */

    /* What `latency` adds. */
    double packets_per_second;
    double device_packets_per_second;
    uint32_t histogram[HISTOGRAM_BIN_COUNT]; /* of the times by the host's clock */
    struct optional phases_us[PHASE_COUNT];
    struct optional start_seen; /* the share of copies whose start was seen before their end */
    double device_p50_us;
    double device_p99_us;

    /* What `overlap` adds. */
    char load[16];
    double alone_gbps;
    struct optional copy_loss;
    double load_alone_us;
    double load_us;
    struct optional load_loss;

    /* What `check` adds. A rate is 0 where there is nothing to compare the route with. */
    struct optional read_by_kernel;
    char link_kind[120];
    double floor_gbps;
    double sibling_gbps;
    double baseline_gbps;
    uint64_t first_wrong_pass;
    struct optional first_wrong_offset_bytes;
    struct optional first_wrong_bits;
    struct optional failure_rate_low;
    struct optional failure_rate_high;
    double lowest_gbps;
    double highest_gbps;
    struct optional drift;

    /* For the command that ran it; not saved. */
    struct resolved_route resolved;
    uint32_t trial;   /* its number in the stage */
    bool was_skipped; /* by the plan, so its being unavailable is no failure */
    bool was_read_by_kernel;
    uint64_t miscopied_count; /* the part of wrong_count that the route's own copies gave */
    uint32_t incident_streak; /* since its last copy that was checked */
    struct culprit culprit;
    struct sample *samples;
    size_t sample_count;
    size_t sample_capacity;
};

struct result_list {
    struct result *items;
    size_t count;
    size_t capacity;
};

#define FOR_EACH_ROW(row, list) \
    for (struct result * (row) = (list)->items; (row) != (list)->items + (list)->count; (row)++)

struct results {
    struct result_list rows;
    /* For routes copied together. The route is "all", by the host's clock, or "gpuN", for those
     * that one GPU executes, which has a device rate too. */
    struct result_list totals;
    /* Wrong data in the copies that only prepare a row: fills, read-backs and a new queue's test.
     * Each has the host route and the engine that it took. */
    struct result_list incidents;
};

static inline bool result_has_rate(const struct result *result)
{
    return result->status == STATUS_OK || result->status == STATUS_SLOW;
}

/* The copy went wrong, as opposed to being slow, or impossible for now. */
static inline bool status_is_broken(enum status status)
{
    return status == STATUS_CORRUPT || status == STATUS_HUNG || status == STATUS_FAILED;
}

/* Something is wrong with the machine, and not just missing from it or in use. */
static inline bool result_is_fault(const struct result *result)
{
    return result->status == STATUS_SLOW || status_is_broken(result->status);
}

static inline bool result_is_gpu_total(const struct result *result)
{
    return result->route_count > 0 && strcmp(result->route, "all") != 0;
}

/* What an engine or link is judged by: the device's clock, where the method has one. */
static inline struct summary result_judged_gbps(const struct result *result)
{
    return result->device_gbps.median > 0 ? result->device_gbps : result->gbps;
}

static inline bool result_has_only_host_rate(const struct result *result)
{
    return result_has_rate(result) && result->device_gbps.median == 0;
}

/* For rates that are shown or compared together. Zero if the row has none by that clock. */
static inline struct summary result_gbps_by(const struct result *result, bool by_host)
{
    return by_host ? result->gbps : result->device_gbps;
}

/* The two halves of the route's name. */
struct route_ends {
    char source[24];
    char destination[24];
};

struct route_ends result_route_ends(const struct result *result);

typedef double sample_value(const struct sample *sample);

struct summary result_summarise(const struct result *result, sample_value *value);

/* Keeps the first failure, unless this one is graver. */
void result_fail(struct result *result, const struct error *error);

/* Records the NUMA node that the host buffer was found on, with a warning if it is the wrong one.
 */
void result_note_host_node(struct result *result, int found_node);

void result_warn(struct result *result, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Works out rates and times from the samples. */
void result_finish(struct result *result);

/* For rows of sdma: a GPU's clock that was wrong in one of them is believed in none. */
void result_list_drop_wrong_clocks(struct result_list *list);

/* For rows that were copied together. */
void results_note_start_spread(struct result *rows, size_t count);

/* Adds the totals of rows that were copied together. */
void results_add_totals(struct results *results, const struct result *rows, size_t count);

/* Adds an incident to the list, or its counts to one of the same route, method and engine. */
void results_add_incident(struct result_list *incidents, struct result *incident);

/* Takes over the row's samples. */
void result_list_add(struct result_list *list, struct result *result);
void result_list_free(struct result_list *list);
void results_free(struct results *results);

#endif
