/* The files under the launcher's folder. Paths are those that the simulated host shows. */
#ifndef KFDSIM_SHARED_TREE_H
#define KFDSIM_SHARED_TREE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

/*
 * A file that is more than its content carries a mark in its mode and time, which follows the
 * descriptor through dup, fork and exec with no table to keep.
 */
enum mark_kind {
    MARK_NONE,
    MARK_KFD,
    MARK_RENDER,     /* value: the minor */
    MARK_OPEN_FAILS, /* value: the errno */
    MARK_READ_FAILS, /* value: the errno */
};

struct mark {
    enum mark_kind kind;
    unsigned value;
};

struct mark mark_from(mode_t mode, long long modified_seconds);

/* These make the folders on the way, and set errno on failure. */
bool tree_write(const char *content, const char *path, ...) __attribute__((format(printf, 2, 3)));
bool tree_write_number(unsigned long long number, const char *path, ...)
    __attribute__((format(printf, 2, 3)));
bool tree_make_folder(const char *path, ...) __attribute__((format(printf, 1, 2)));
bool tree_link(const char *target, const char *path);
bool tree_mark(struct mark mark, const char *path, ...) __attribute__((format(printf, 2, 3)));

/* Removes a file, or a folder with all that it holds. */
void tree_remove(const char *path, ...) __attribute__((format(printf, 1, 2)));

/* Removes all that an open folder holds, whatever its path is now. It becomes the current one. */
void tree_empty_folder(int folder);

#endif
