#pragma once
#include <stddef.h>

#include "darknet_layers.hpp"

namespace Darknet {
struct Network { int n, w, h, c, cudnn_half; Layer *layers; };
struct CfgAndState {
    static CfgAndState &get();
    bool colour_is_enabled;
    int gpu_index;
};
}

Darknet::Network parse_network_cfg_custom(const char *filename, int batch, int time_steps);
inline void load_weights(Darknet::Network *, const char *) {}
inline void fuse_conv_batchnorm(Darknet::Network &) {}
inline void calculate_binary_weights(void *) {}
float *network_predict(Darknet::Network &net, float *input);

#ifdef CALLS_CUDNN
#include "../src/convolution.h"
#else
#define CUDNN_VERSION 90300
inline size_t cudnnGetVersion() { return CUDNN_VERSION; }
#endif
enum cudaError_t { cudaSuccess, cudaDeviceScheduleBlockingSync };
struct cudaDeviceProp { const char *name; int major, minor; };
inline void cuda_set_device(int) {}
inline void cudaSetDeviceFlags(int) {}
inline const char *cudaGetErrorString(cudaError_t) { return "none"; }
cudaError_t cudaDeviceSynchronize();
cudaError_t cudaGetDeviceProperties(cudaDeviceProp *device, int index);
void cuda_pull_array(float *on_device, float *values, size_t count);
