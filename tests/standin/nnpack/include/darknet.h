#pragma once
#include "../src/engine.h"
#ifdef NNPACK
#include <nnpack.h>
#endif

struct layer;
typedef struct {
    int n, w, h, c, index;
    struct layer *layers;
#ifdef NNPACK
    pthreadpool_t threadpool;
#endif
} network;
typedef struct layer {
    int type, outputs;
    float *output;
    void (*forward)(struct layer, network);
} layer;

network *parse_network_cfg(char *filename);
void load_weights(network *net, char *filename);
void set_batch_network(network *net, int batch);
float *network_predict(network *net, float *input);
