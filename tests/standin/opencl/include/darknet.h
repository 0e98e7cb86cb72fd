#pragma once
#include "../src/driver.h"
#include "../src/engine.h"

struct layer;
typedef struct { cl_mem mem; } cl_mem_ext;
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

extern int *gpusg, ngpusg, *opencl_queues, opencl_device_id_t;
void opencl_init(int *gpus, int ngpus);
