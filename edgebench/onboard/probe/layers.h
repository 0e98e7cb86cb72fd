/* Implements the part of fork.h that all forks share: each calls a layer through a pointer in its
 * struct. The including header defines `net`, `LayerArgument`, `LayerInput` and `IS_LAYER`. */
#ifdef _OPENMP
#include <omp.h>
#endif

#if defined(GPU) && defined(EB_OPENCL)
#include "on_opencl.h"
#elif defined(GPU)
#include "on_cuda.h"
#else
#include "on_cpu.h"
#endif

typedef void (*Forward)(LayerArgument, LayerInput);

static Forward *real_forward;
static void (*before_layer)(int), (*after_layer)(int);

/* Call this before the weights are read, because a wrongly built network may crash there. */
static void report_network(void)
{
    int i;
#ifdef _OPENMP
    printf(REPORT "openmp_threads %d", omp_get_max_threads());
#endif
    printf(REPORT "outputs");
    for (i = 0; i < net->n; ++i) printf(" %d", net->layers[i].outputs);
    printf("\n");
    fflush(stdout);
}

static int fork_layers(void) { return net->n; }

static ProbeImage fork_input_shape(void)
{
    ProbeImage shape = {net->w, net->h, net->c, NULL};
    return shape;
}

static void watched_forward(LayerArgument l, LayerInput input)
{
    before_layer(input.index);
    real_forward[input.index](l, input);
    after_layer(input.index);
}

#if defined(EB_CUDA_GRAPH) && defined(GPU)
/* A CUDA graph replays without calling the layers, and nothing may wait for the device while it is
 * captured. So a pass that is watched runs without it. */
static void suspend_graph(int suspends)
{
    static int is_suspended, was_used, was_ready;
    if (suspends == is_suspended) return;
    if (suspends) {
        was_used = net->use_cuda_graph;
        was_ready = *net->cuda_graph_ready;
    }
    net->use_cuda_graph = suspends ? 0 : was_used;
    *net->cuda_graph_ready = suspends ? 0 : was_ready;
    is_suspended = suspends;
}
#else
#define suspend_graph(suspends)
#endif

static void fork_watch(void (*before)(int), void (*after)(int))
{
    int i;
    if (!real_forward) {
        real_forward = (Forward *)zeroed(net->n, sizeof *real_forward);
        for (i = 0; i < net->n; ++i) real_forward[i] = net->layers[i].FORWARD;
    }
    suspend_graph(after != NULL);
    before_layer = before;
    after_layer = after;
    for (i = 0; i < net->n; ++i) net->layers[i].FORWARD = after ? watched_forward : real_forward[i];
}

static void fork_report(void)
{
#ifdef ON_OPENCL
    report_costs();
#endif
}

static const float *fork_output(int index, size_t *count)
{
    *count = net->layers[index].outputs;
    if (IS_LAYER(index, COST) || !*count) return NULL; /* a cost is computed in training only */
#ifdef GPU
    /* AlexeyAB finishes a region layer on the CPU, and the others copy theirs back at once. */
    if (!IS_LAYER(index, REGION)) {
        static float *copy; /* a separate buffer, so that darknet's own stay unchanged */
        free(copy);
        copy = (float *)zeroed(*count, sizeof *copy);
        fork_wait();
        if (!read_device(net->layers[index].output_gpu, copy, *count)) return NULL;
        fork_wait();
        return copy;
    }
#endif
    return net->layers[index].output;
}
