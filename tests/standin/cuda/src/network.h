#pragma once
#include <stddef.h>

#include "engine.h"

typedef struct { int index; } network_state;
typedef struct layer {
    int type, outputs;
    float *output, *output_gpu;
#ifdef CUDNN /* a probe compiled with other defines than the build would misread what follows */
    char descriptors[40];
#endif
    void (*forward)(struct layer, network_state);
    void (*forward_gpu)(struct layer, network_state);
} layer;
typedef struct { int n, w, h, c, benchmark_layers; layer *layers; } network;

float *network_predict(network net, float *input);

#ifdef CALLS_CUDNN
#include "convolution.h"
#else
#define CUDNN_VERSION 7603
size_t cudnnGetVersion(void);
#endif

typedef enum { cudaSuccess } cudaError_t;
#define CUDART_VERSION 10000
enum { cudaMemcpyHostToDevice };
typedef int cudaStream_t;
typedef void (*cudaStreamCallback_t)(cudaStream_t, cudaError_t, void *);
cudaError_t cudaStreamAddCallback(cudaStream_t, cudaStreamCallback_t, void *data, int flags);
cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, int kind);
struct cudaDeviceProp { const char *name; int major, minor; };
void cuda_set_device(int index);
void cuda_pull_array(float *on_device, float *values, size_t count);
cudaError_t cudaDeviceSynchronize(void);
cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *device, int index);
const char *cudaGetErrorString(cudaError_t status);
