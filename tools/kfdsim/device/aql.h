/* Compute queues, whose packets are those of the HSA Platform System Architecture 1.2. */
#ifndef KFDSIM_DEVICE_AQL_H
#define KFDSIM_DEVICE_AQL_H

#include "device/queue.h"

extern const struct queue_kind aql_queue_kind;

#endif
