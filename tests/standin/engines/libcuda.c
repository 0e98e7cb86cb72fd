/* The four calls with which the engines' driver asks NVIDIA's driver about a Nano's GPU. */
#include <string.h>

int cuInit(unsigned flags) { return 0; }
int cuDeviceGet(int *device, int number) { return *device = 0; }
int cuDeviceGetName(char *name, int size, int device) { return !strncpy(name, "Tegra X1", size); }

int cuDeviceComputeCapability(int *major, int *minor, int device)
{
    *major = 5;
    *minor = 3;
    return 0;
}
