#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "darknet.h"

int *gpusg, ngpusg, *opencl_queues, opencl_device_id_t;

void opencl_init(int *gpus, int ngpus) { opencl_queues = calloc(ngpus, sizeof(int)); }
void load_weights(network *net, char *filename) {}
void set_batch_network(network *net, int batch) {}

cl_int clFinish(int queue)
{
    drain_device();
    return CL_SUCCESS;
}

cl_int clGetCommandQueueInfo(int queue, int what, size_t size, void *value, size_t *used)
{
    *(cl_device_id *)value = 0;
    return CL_SUCCESS;
}

cl_int clGetDeviceInfo(int device, int what, size_t size, void *value, size_t *used)
{
    snprintf(value, size, "Stand-in Mali");
    return CL_SUCCESS;
}

cl_int clEnqueueReadBuffer(int queue, float *buffer, int blocking, size_t offset, size_t size,
                           void *values, int waits, const void *events, void *event)
{
    drain_device();
    memcpy(values, buffer, size);
    return CL_SUCCESS;
}

static void forward(layer l, network net)
{
    compute(net.index, gpu_index >= 0 ? l.output_gpu.mem : l.output, l.outputs);
    do_layer(net.index);
}

network *parse_network_cfg(char *filename)
{
    static layer layers[LAYERS];
    static network net = {LAYERS, 0, 0, 3, 0, layers};
    int outputs[LAYERS];
    read_size(filename, &net.w, &net.h, outputs);
    for (int i = 0; i < LAYERS; ++i) {
        float *on_host = calloc(outputs[i], sizeof(float));
        cl_mem_ext on_device = {calloc(outputs[i], sizeof(float))};
        layers[i] = (layer){0, outputs[i], on_host, on_device, forward, forward};
    }
    return &net;
}

float *network_predict(network *net, float *input)
{
    begin_pass();
    for (net->index = 0; net->index < net->n; ++net->index) {
        layer l = net->layers[net->index];
        (gpu_index >= 0 ? l.forward_gpu : l.forward)(l, *net);
    }
    return NULL;
}
