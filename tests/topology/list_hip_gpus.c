/* Prints the PCI address of each GPU that the real HIP offers, in its order. */
#include <stdio.h>

/* Not every HIP package has headers. Both return 0 for success. */
int hipGetDeviceCount(int *count);
int hipDeviceGetPCIBusId(char *text, int text_bytes, int device);

int main(void)
{
    int count = 0;
    if (hipGetDeviceCount(&count) != 0)
        return 0;
    for (int device = 0; device < count; device++) {
        char address[32];
        if (hipDeviceGetPCIBusId(address, sizeof address, device) != 0)
            return 1;
        printf("%s ", address);
    }
    return 0;
}
