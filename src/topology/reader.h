/* The steps of machine_load(), shared by the files of this folder only. */
#ifndef SDMABENCH_TOPOLOGY_READER_H
#define SDMABENCH_TOPOLOGY_READER_H

#include "topology/files.h"
#include "topology/machine.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* properties.c: kFD's properties files: lines of a key and an unsigned decimal number. */
enum property_state {
    PROPERTY_ABSENT,
    PROPERTY_PRESENT,
    PROPERTY_MALFORMED,   /* not a number, or too large; counts as absent */
    PROPERTY_CONTRADICTED /* given again with another value; the first stands */
};

struct property {
    const char *key;
    bool is_wide; /* 64 bits; otherwise 32 */
    enum property_state state;
    uint64_t value; /* 0 unless given */
};

/* Fills in the properties whose keys are asked for, and passes over all other lines. */
void properties_parse(const char *text, struct property *properties, size_t count);

static inline bool property_is_given(const struct property *property)
{
    return property->state == PROPERTY_PRESENT || property->state == PROPERTY_CONTRADICTED;
}

struct reader {
    struct machine *machine;
    size_t link_count; /* so far, on all nodes */
    size_t unlisted_warning_count;
};

void reader_warn(struct reader *reader, const char *name, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Turns an errno that only a damaged or hostile tree gives (a FIFO, a loop) into a refusal. */
bool reader_accept(const struct reader *reader, const char *name, int cause, struct error *error);

/* `cause` is 0 or the errno of a tolerable failure; ENODATA for an empty file. */
bool reader_properties(struct reader *reader, const char *name, struct property *properties,
                       size_t count, int *cause, struct error *error);

/* A missing folder is an empty one. */
bool reader_list(struct reader *reader, const char *name, size_t limit, struct folder_numbers *list,
                 struct error *error);

bool read_nodes(struct reader *reader, struct error *error);

/* `declared` is the node's own io_links_count and p2p_links_count. */
bool read_links(struct reader *reader, struct node *node, const struct property declared[2],
                struct error *error);
/* Needs the links as they were read, and the GPUs hidden by nothing but access. Sets link_overflow.
 */
void check_link_limits(struct reader *reader);
/* Once every node's kind is known: sorts its links, and drops repeated and stray ones. */
void settle_links(struct reader *reader, struct node *node);

/* Fills in what follows from the nodes and links together: NUMA nodes and packages. */
void relate_nodes(struct reader *reader);

/* Sets kfd_major, kfd_minor and kfd_errno. */
bool read_kfd_version(struct machine *machine, struct error *error);

#endif
