/*
 * Keeping files off descriptors 0 to 2. If one of those is closed, the next file opened takes its
 * number, and whatever is printed from then on is written into that file.
 */
#ifndef SDMABENCH_BASE_DESCRIPTORS_H
#define SDMABENCH_BASE_DESCRIPTORS_H

/*
 * Puts a placeholder on each of 0 to 2 that is closed. Using one fails with EBADF, as it did while
 * closed, and child processes inherit it. Every program that links `base` does this before main().
 */
void descriptors_reserve_standard(void);

/*
 * Moves a descriptor that is below `lowest` to that number or above, close-on-exec, and returns the
 * new one. Passes -1 through. On failure it closes the descriptor and returns -1.
 */
int descriptor_move_up(int descriptor, int lowest);

#endif
