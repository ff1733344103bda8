/* The tuning file: a flat table from route, pattern, submitter, block size and count to how to
 * copy. */
#ifndef SDMABENCH_ROUTE_TUNING_H
#define SDMABENCH_ROUTE_TUNING_H

#include "route/survey.h"

enum {
    TUNING_VERSION = 2, /* adds entries for batches; a file with none is written as version 1 */
    TUNING_ENGINE_LIMIT = 16,
    TUNING_NAME_BYTES = 16,
};

/* What `topo` and `engines` take for one large copy. */
#define TUNING_LARGE_COPY_BYTES (UINT64_C(256) << 20)

/* What else is being copied at the same time. */
enum traffic {
    TRAFFIC_SINGLE,
    TRAFFIC_BIDIR,
    TRAFFIC_ONE_TO_ALL,
    TRAFFIC_ALL_TO_ONE,
    TRAFFIC_ALL_TO_ALL,
    TRAFFIC_RING,
    TRAFFIC_COUNT,
};

extern const char *const TRAFFIC_NAMES[TRAFFIC_COUNT + 1];

/* From a name above, or that of a pattern whose routes run one by one. False for any other. */
bool traffic_from_name(const char *name, enum traffic *traffic);

/* A zero, or an empty list, leaves that choice to the rules. */
struct tuned_settings {
    char method[TUNING_NAME_BYTES]; /* the fastest; the settings below hold whichever it is */
    uint32_t engine_count;
    uint8_t engines[TUNING_ENGINE_LIMIT]; /* a copy is striped over these */
    uint32_t queue_count;                 /* on each engine */
    uint64_t chunk_bytes;
    uint32_t kernel_group_count;
    uint32_t kernel_unroll;
    char kernel_access[TUNING_NAME_BYTES];
};

struct tuning;

/*
 * Reads a file and holds it against the machine, which must outlive it. Fails with ERROR_INPUT,
 * naming the difference, if it was made for another part, partition mode or topology.
 */
bool tuning_load(const char *path, const struct machine *machine, struct tuning **tuning,
                 struct error *error);

/* How the machine differs in ways that do not void the file, such as firmware; or NULL. */
const char *tuning_warning(const struct tuning *tuning);

/*
 * NULL if there is no entry, or no tuning. It looks among the entries whose count of blocks is
 * nearest by ratio, and those for one copy go by the bytes of all blocks together. Makes no
 * allocation or system call.
 */
const struct tuned_settings *tuning_find(const struct tuning *tuning,
                                         const struct resolved_route *route, enum traffic traffic,
                                         enum submitter submitter, uint64_t block_bytes,
                                         uint32_t block_count);

/* Gives each route the engine of its entry for one large copy, if it has one. */
bool tuning_apply_to_survey(const struct tuning *tuning, struct survey *survey,
                            struct error *error);

/* A table for this machine, with no entries. */
bool tuning_create(const struct machine *machine, struct tuning **tuning, struct error *error);

bool tuning_can_name_method(const char *name);

/* Whether entries for the route can be added: a loaded file may not list all of its GPUs. */
bool tuning_knows_route(const struct tuning *tuning, const struct resolved_route *route);

/*
 * Replaces the route's entries for one pattern, submitter and count of blocks with settings
 * measured at rising block sizes. Each holds for the sizes that are nearest to its own by ratio.
 */
bool tuning_set(struct tuning *tuning, const struct resolved_route *route, enum traffic traffic,
                enum submitter submitter, uint32_t block_count, const uint64_t *sizes_bytes,
                const struct tuned_settings *settings, size_t count, struct error *error);

/* The file's content, from malloc(); NULL if memory has run out. */
char *tuning_to_text(const struct tuning *tuning);

/* Safe on NULL. */
void tuning_free(struct tuning *tuning);

#endif
