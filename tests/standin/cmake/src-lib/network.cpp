#include <string.h>

#include "darknet_internal.hpp"
extern "C" {
#include "../src/engine.h"
}

using namespace Darknet;

CfgAndState &CfgAndState::get()
{
    static CfgAndState state;
    return state;
}

void init_cpu() {}

cudaError_t cudaDeviceSynchronize()
{
    drain_device();
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *device, int)
{
    *device = {"Stand-in Orin", 8, 7};
    return cudaSuccess;
}

void cuda_pull_array(float *on_device, float *values, size_t count)
{
    memcpy(values, on_device, count * sizeof *values);
}

static void forward(Layer &l, NetworkState state)
{
    compute(state.index, gpu_index >= 0 ? l.output_gpu : l.output, l.outputs);
#ifdef CALLS_CUDNN
    if (convolve(state.index, l.output_gpu)) return;
#endif
    do_layer(state.index);
}

Network parse_network_cfg_custom(const char *filename, int, int)
{
    int outputs[LAYERS];
    Network net = {LAYERS, 0, 0, 3, 0, new Layer[LAYERS]};
    gpu_index = CfgAndState::get().gpu_index;
#ifdef CUDNN_HALF
    net.cudnn_half = 1;
#endif
    read_size(filename, &net.w, &net.h, outputs);
#ifdef CALLS_CUDNN
    choose_algorithms(net.w, net.h);
#endif
#pragma omp parallel for
    for (int i = 0; i < LAYERS; ++i) {
        float *on_host = new float[outputs[i]](), *on_device = new float[outputs[i]]();
        net.layers[i] = {ELayerType::CONVOLUTIONAL, outputs[i], on_host, on_device, forward, forward};
    }
    return net;
}

float *network_predict(Network &net, float *input)
{
    take_input(input);
    begin_pass();
    for (int i = 0; i < net.n; ++i) {
        Layer &l = net.layers[i];
        (gpu_index >= 0 ? l.forward_gpu : l.forward)(l, {i});
    }
    return nullptr;
}
