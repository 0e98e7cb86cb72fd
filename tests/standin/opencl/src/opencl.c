#include <stdlib.h>

#include "darknet.h"

#define NO_EVENTS 0, NULL, NULL

int *gpusg, ngpusg, *opencl_queues, opencl_device_id_t;

static void compile(void) { clBuildProgram(0, 1, NULL, NULL, NULL, NULL); }

void opencl_init(int *gpus, int ngpus)
{
    opencl_queues = calloc(ngpus, sizeof(int));
    compile();
    compile();
}

void load_weights(network *net, char *filename) {}
void set_batch_network(network *net, int batch) {}

static void forward(layer l, network net)
{
    compute(net.index, gpu_index >= 0 ? l.output_gpu.mem : l.output, l.outputs);
    do_layer(net.index);
    if (gpu_index < 0 || net.index < net.n - 1) return;
    /* The last layer copies itself back in both of the fork's ways, with its kernel still queued. */
    cl_mem buffer = l.output_gpu.mem;
    size_t bytes = l.outputs * sizeof(float);
    clEnqueueReadBuffer(0, buffer, CL_TRUE, 0, bytes, l.output, NO_EVENTS);
    void *mapped = clEnqueueMapBuffer(0, buffer, CL_TRUE, CL_MAP_READ, 0, bytes, NO_EVENTS, NULL);
    clEnqueueUnmapMemObject(0, buffer, mapped, NO_EVENTS);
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
    static int passes;
    size_t input_bytes = sizeof(float) * net->w * net->h * net->c;
    take_input(input);
    begin_pass();
    if (gpu_index >= 0 && !passes++) compile();
    if (gpu_index >= 0) clEnqueueWriteBuffer(0, NULL, 0, 0, input_bytes, input, NO_EVENTS);
    for (net->index = 0; net->index < net->n; ++net->index) {
        layer l = net->layers[net->index];
        (gpu_index >= 0 ? l.forward_gpu : l.forward)(l, *net);
    }
    return NULL;
}
