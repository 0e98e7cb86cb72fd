#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "parser.h"

void cuda_set_device(int index) {}
const char *cudaGetErrorString(cudaError_t status) { return "none"; }

#ifndef CALLS_CUDNN
size_t cudnnGetVersion(void)
{
    const char *loaded = getenv("STANDIN_CUDNN");
    return loaded ? atoi(loaded) : CUDNN_VERSION;
}
#endif

static cudaStreamCallback_t queued_callback;

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t call, void *data, int flags)
{
    queued_callback = call;
    return cudaSuccess;
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, int kind)
{
    memcpy(to, from, bytes);
    return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize(void)
{
#ifndef RETURNS_EARLY
    if (queued_callback) queued_callback(0, cudaSuccess, NULL);
#endif
    queued_callback = NULL;
    drain_device();
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *device, int index)
{
    *device = (struct cudaDeviceProp){"Stand-in GPU", 5, 3};
    return cudaSuccess;
}

void cuda_pull_array(float *on_device, float *values, size_t count)
{
    memcpy(values, on_device, count * sizeof *values);
}

static void forward(layer l, network_state state)
{
    compute(state.index, gpu_index >= 0 ? l.output_gpu : l.output, l.outputs);
#ifdef CALLS_CUDNN
    if (convolve(state.index, l.output_gpu)) return;
#endif
    do_layer(state.index);
}

network parse_network_cfg_custom(char *filename, int batch, int time_steps)
{
    int outputs[LAYERS];
    network net = {LAYERS, 0, 0, 3, 0, calloc(LAYERS, sizeof(layer))};
#ifdef GPU
    fprintf(stderr, " 0 : compute_capability = 530, cudnn_half = 0, GPU: Stand-in GPU \n");
#endif
    read_size(filename, &net.w, &net.h, outputs);
#ifdef CALLS_CUDNN
    choose_algorithms(net.w, net.h);
#endif
#pragma omp parallel for
    for (int i = 0; i < LAYERS; ++i) {
        net.layers[i].outputs = outputs[i];
        net.layers[i].output = calloc(outputs[i], sizeof(float));
        net.layers[i].output_gpu = calloc(outputs[i], sizeof(float));
        net.layers[i].forward = net.layers[i].forward_gpu = forward;
    }
    return net;
}

void load_weights(network *net, char *filename) { fclose(fopen(filename, "rb")); }

float *network_predict(network net, float *input)
{
    static double average_ms[LAYERS];
    int timed = net.benchmark_layers && gpu_index >= 0;
    take_input(input);
    begin_pass();
    if (timed) drain_device();
    for (int i = 0; i < net.n; ++i) {
        layer l = net.layers[i];
        double start_ms = clock_ms();
        (gpu_index >= 0 ? l.forward_gpu : l.forward)(l, (network_state){i});
        if (!timed) continue;
        if (getenv("STANDIN_SLOW_TIMER")) do_layer(i);
        drain_device();
        double ms = clock_ms() - start_ms;
        average_ms[i] = average_ms[i] ? 0.9 * average_ms[i] + 0.1 * ms : ms;
        printf("\n fw-layer %d - type: 17 - %f ms - avg_time %f ms \n", i, ms, average_ms[i]);
    }
    if (timed) printf("\n\nSorted by time (forward):\n");
    for (int i = 0; timed && i < net.n; ++i)
        printf("%d - fw-sort-layer %d - type: 17 - avg_time %f ms \n", i, i, average_ms[i]);
    return net.layers[net.n - 1].output;
}
