#pragma once
#include <cudnn.h>

#ifdef __cplusplus
extern "C" {
#endif
void choose_algorithms(int w, int h);
/* Returns 0 if the layer is no convolution. */
int convolve(int index, float *output);

#ifndef CUDART_VERSION /* or else a real CUDA header has declared them */
int cudaMalloc(void **memory, size_t bytes);
int cudaFree(void *memory);
int cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes);
int cudaGetDevice(int *device);
int cudaGetLastError(void);
#endif
#ifdef __cplusplus
}
#endif
