/* Built once for each method, so that a worker links only the libraries that its method needs. */
#include "measure/worker/worker.h"

int main(void)
{
    return worker_main(&WORKER_METHOD);
}
