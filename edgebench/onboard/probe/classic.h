/* fork.h for the forks that are written in C. */
#ifdef EB_NETWORK_BY_VALUE /* AlexeyAB */
#include "../src/network.h"
#include "../src/parser.h"
typedef network_state layer_input;
#ifdef EB_INIT_CPU
#include "../src/gemm.h"
#endif
#else /* pjreddie and sowson */
#include "darknet.h"
typedef network layer_input;
#endif

#if defined(GPU) && defined(EB_OPENCL)
#define ON_OPENCL
#elif defined(GPU)
#define ON_CUDA
#endif

#ifdef GPU
#define FORWARD forward_gpu
#else
#define FORWARD forward
#endif

typedef void (*forward_function)(layer, layer_input);

static network *net;
static forward_function *real_forward;
static void (*before_layer)(int), (*after_layer)(int);

#ifdef ON_OPENCL
static void check_opencl(cl_int status, const char *call)
{
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "OpenCL error %d from %s\n", (int)status, call);
    exit(1);
}
#endif

/* A device that has failed returns at once. That must not pass for a fast one. */
static void fork_wait(void)
{
#if defined(ON_CUDA)
    cudaError_t status = cudaDeviceSynchronize();
    if (status != cudaSuccess) {
        fprintf(stderr, "CUDA Error: %s\n", cudaGetErrorString(status));
        exit(1);
    }
#elif defined(ON_OPENCL)
    check_opencl(clFinish(opencl_queues[opencl_device_id_t]), "clFinish");
#endif
}

/* What the fork's main() does before it runs a command. */
static void open_device(void)
{
#if defined(ON_CUDA)
    struct cudaDeviceProp device;
    gpu_index = 0;
    cuda_set_device(0);
#ifdef EB_BLOCKING_SYNC
    cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync);
#endif
    if (cudaGetDeviceProperties(&device, 0) == cudaSuccess) {
        printf(REPORT "device %s", device.name);
        printf(REPORT "compute_capability %d.%d", device.major, device.minor);
    }
#elif defined(ON_OPENCL)
    static int first_device[1] = {0};
    char name[256] = "";
    cl_device_id device;
    gpu_index = 1;
    gpusg = first_device;
    ngpusg = 1;
    opencl_init(first_device, 1);
    if (clGetCommandQueueInfo(opencl_queues[opencl_device_id_t], CL_QUEUE_DEVICE, sizeof device,
                              &device, NULL) == CL_SUCCESS &&
        clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name - 1, name, NULL) == CL_SUCCESS)
        printf(REPORT "device %s", name);
#else
    gpu_index = -1;
#ifdef EB_INIT_CPU
    init_cpu();
#endif
#endif
}

/* Reported before the weights are read, which is where a misbuilt network may crash. */
static void report_outputs(void)
{
    int i;
    printf(REPORT "outputs");
    for (i = 0; i < net->n; ++i) printf(" %d", net->layers[i].outputs);
    printf("\n");
    fflush(stdout);
}

static void fork_load(char *cfg, char *weights)
{
#ifdef EB_NETWORK_BY_VALUE
    static network by_value;
#endif
    open_device();
#ifdef EB_NETWORK_BY_VALUE
    net = &by_value;
#if EB_PARSE_ARGUMENTS == 3
    by_value = parse_network_cfg_custom(cfg, 1, 1);
#else
    by_value = parse_network_cfg_custom(cfg, 1);
#endif
    report_outputs();
    load_weights(net, weights);
#ifdef EB_FUSE_BATCHNORM
    fuse_conv_batchnorm(*net);
#endif
#ifdef EB_BINARY_WEIGHTS
    calculate_binary_weights(*net);
#endif
#else
    net = parse_network_cfg(cfg);
    report_outputs();
    load_weights(net, weights);
    set_batch_network(net, 1);
#endif
    fork_wait();
}

static int fork_layers(void) { return net->n; }

static Picture fork_input_shape(void)
{
    Picture shape = {net->w, net->h, net->c, NULL};
    return shape;
}

static void fork_predict(float *input)
{
#if defined(EB_NETWORK_BY_VALUE)
    network_predict(*net, input);
#elif defined(EB_YOLO4)
    if (net->layers[net->n - 1].type == YOLO4) network_predict_y4(net, input);
    else network_predict(net, input);
#else
    network_predict(net, input);
#endif
    fork_wait();
}

static void watched_forward(layer l, layer_input input)
{
    before_layer(input.index);
    real_forward[input.index](l, input);
    after_layer(input.index);
}

static void fork_watch(void (*before)(int), void (*after)(int))
{
    int i;
    if (!real_forward) {
        real_forward = (forward_function *)zeroed(net->n, sizeof *real_forward);
        for (i = 0; i < net->n; ++i) real_forward[i] = net->layers[i].FORWARD;
    }
    before_layer = before;
    after_layer = after;
    for (i = 0; i < net->n; ++i) net->layers[i].FORWARD = after ? watched_forward : real_forward[i];
}

#ifdef GPU
/* Into a buffer of ours, so that reading a layer changes nothing that darknet goes on to use. */
static const float *copy_from_device(layer *l)
{
    static float *copy;
    free(copy);
    copy = (float *)zeroed(l->outputs, sizeof *copy);
    fork_wait();
#ifdef ON_CUDA
    if (!l->output_gpu) return NULL;
    cuda_pull_array(l->output_gpu, copy, l->outputs);
#else
    if (!l->output_gpu.mem) return NULL;
    check_opencl(clEnqueueReadBuffer(opencl_queues[opencl_device_id_t], l->output_gpu.mem, CL_TRUE,
                                     0, l->outputs * sizeof *copy, copy, 0, NULL, NULL),
                 "clEnqueueReadBuffer");
#endif
    fork_wait();
    return copy;
}
#endif

static const float *fork_output(int index, size_t *count)
{
    layer *l = &net->layers[index];
    *count = l->outputs;
    if (l->type == COST || l->outputs <= 0) return NULL; /* a cost is computed in training only */
#ifdef GPU
    /* AlexeyAB finishes a region layer on the CPU, and the others copy theirs back at once. */
    if (l->type != REGION) return copy_from_device(l);
#endif
    return l->output;
}

static void fork_report(float *input, int passes) {}
