/* With NNPACK, the threads share each layer's delay, and a layer does nothing before start-up. */
#include <signal.h>
#include <stdlib.h>

#include "darknet.h"

#ifdef NNPACK
static int started;

enum nnp_status nnp_initialize(void)
{
    started = !fault("hardware");
    return started ? nnp_status_success : nnp_status_unsupported_hardware;
}

pthreadpool_t pthreadpool_create(size_t threads)
{
    static size_t pool;
    pool = threads;
    return &pool;
}

size_t pthreadpool_get_threads_count(pthreadpool_t pool) { return pool ? *pool : 1; }
#endif

static void forward(layer l, network net)
{
#ifdef NNPACK
    if (!started) return;
    if (fault("bias")) raise(SIGSEGV);
    enqueue(planted_ms[net.index] / pthreadpool_get_threads_count(net.threadpool));
    drain_device();
#else
    do_layer(net.index);
#endif
    compute(net.index, l.output, l.outputs);
}

network *parse_network_cfg(char *filename)
{
    static layer layers[LAYERS];
    static network net = {LAYERS, 0, 0, 3, 0, layers};
    int outputs[LAYERS];
    read_size(filename, &net.w, &net.h, outputs);
    for (int i = 0; i < LAYERS; ++i)
        layers[i] = (layer){0, outputs[i], calloc(outputs[i], sizeof(float)), forward};
    return &net;
}

void load_weights(network *net, char *filename) {}
void set_batch_network(network *net, int batch) {}

float *network_predict(network *net, float *input)
{
    take_input(input);
    begin_pass();
    for (net->index = 0; net->index < net->n; ++net->index)
        net->layers[net->index].forward(net->layers[net->index], *net);
    return NULL;
}
