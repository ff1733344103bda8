#ifndef SDMABENCH_CLI_SPARE_LIBRARIES_H
#define SDMABENCH_CLI_SPARE_LIBRARIES_H

/*
 * Where the loader can't find libdrm or libnuma, extends LD_LIBRARY_PATH so that the workers get
 * those beside ROCM_PATH's HIP, or else the spares of this installation. The node's own must come
 * first: a process has one library of each name, and ROCr shares whichever a worker has loaded.
 */
void offer_spare_libraries(void);

#endif
