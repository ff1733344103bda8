#ifndef SDMABENCH_CLI_SPARE_LIBRARIES_H
#define SDMABENCH_CLI_SPARE_LIBRARIES_H

/*
 * Where the loader can't find libdrm, libnuma or UCX, extends LD_LIBRARY_PATH so that the workers
 * get those beside ROCM_PATH's HIP, or else the spares of this installation. The node's own must
 * come first: a process has one library of each name, and ROCr shares whichever a worker has
 * loaded. Only a system UCX without ROCm modules gives way, to one that has them.
 */
void offer_spare_libraries(void);

#endif
