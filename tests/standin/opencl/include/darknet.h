#pragma once
#include <stddef.h>

#include "../src/engine.h"

struct layer;
typedef struct { float *mem; } cl_mem_ext;
typedef struct { int n, w, h, c, index; struct layer *layers; } network;
typedef struct layer {
    int type, outputs;
    float *output;
    cl_mem_ext output_gpu;
    void (*forward)(struct layer, network);
    void (*forward_gpu)(struct layer, network);
} layer;

network *parse_network_cfg(char *filename);
void load_weights(network *net, char *filename);
void set_batch_network(network *net, int batch);
float *network_predict(network *net, float *input);

typedef int cl_int, cl_device_id;
enum { CL_SUCCESS, CL_TRUE, CL_QUEUE_DEVICE, CL_DEVICE_NAME };
extern int *gpusg, ngpusg, *opencl_queues, opencl_device_id_t;
void opencl_init(int *gpus, int ngpus);
cl_int clFinish(int queue);
cl_int clGetCommandQueueInfo(int queue, int what, size_t size, void *value, size_t *used);
cl_int clGetDeviceInfo(int device, int what, size_t size, void *value, size_t *used);
cl_int clEnqueueReadBuffer(int queue, float *buffer, int blocking, size_t offset, size_t size,
                           void *values, int waits, const void *events, void *event);
