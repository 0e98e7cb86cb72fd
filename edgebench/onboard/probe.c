/* Times darknet's forward pass, whole and layer by layer, without changing darknet.
 *
 *     edgebench-probe CFG WEIGHTS PASSES LAYER_PASSES
 *
 * It is compiled with the defines, and linked with the objects and flags, of the build that it
 * measures. The controller adds the EB_ defines, from what it finds in the tree. Some trees
 * compile C as C++, so this file is both.
 *
 * Each result is a line of standard output that starts with "edgebench-probe".
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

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

/* The leading newline ends whatever line darknet left open. */
#define REPORT "\nedgebench-probe "

typedef void (*forward_function)(layer, layer_input);

static forward_function *real_forward;
static double *layer_ms;
static double layer_start_ms;
static int layers_timed;

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

/* A device that has failed returns at once. That must not pass for a fast one. */
static void wait_for_device(void)
{
#if defined(ON_CUDA)
    cudaError_t status = cudaDeviceSynchronize();
    if (status != cudaSuccess) {
        fprintf(stderr, "CUDA Error: %s\n", cudaGetErrorString(status));
        exit(1);
    }
#elif defined(ON_OPENCL)
    cl_int status = clFinish(opencl_queues[opencl_device_id_t]);
    if (status != CL_SUCCESS) {
        fprintf(stderr, "OpenCL error %d from clFinish\n", (int)status);
        exit(1);
    }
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
static void report_outputs(const network *net)
{
    int i;
    printf(REPORT "outputs");
    for (i = 0; i < net->n; ++i) printf(" %d", net->layers[i].outputs);
    printf("\n");
    fflush(stdout);
}

/* What the fork's `detector test` does before its first pass. */
static network *prepare_network(char *cfg, char *weights)
{
#ifdef EB_NETWORK_BY_VALUE
    static network by_value;
    network *net = &by_value;
#if EB_PARSE_ARGUMENTS == 3
    by_value = parse_network_cfg_custom(cfg, 1, 1);
#else
    by_value = parse_network_cfg_custom(cfg, 1);
#endif
    report_outputs(net);
    load_weights(net, weights);
#ifdef EB_FUSE_BATCHNORM
    fuse_conv_batchnorm(*net);
#endif
#ifdef EB_BINARY_WEIGHTS
    calculate_binary_weights(*net);
#endif
#else
    network *net = parse_network_cfg(cfg);
    report_outputs(net);
    load_weights(net, weights);
    set_batch_network(net, 1);
#endif
    return net;
}

/* The same noise between 0 and 1 on every machine. */
static float *make_input(const network *net)
{
    size_t i, count = (size_t)net->w * net->h * net->c;
    float *input = (float *)malloc(count * sizeof *input);
    unsigned int state = 1;
    if (!input) {
        fprintf(stderr, "malloc failed\n");
        exit(1);
    }
    for (i = 0; i < count; ++i) {
        state = state * 1664525u + 1013904223u;
        input[i] = (state >> 24) / 256.0f;
    }
    return input;
}

static double time_pass(network *net, float *input)
{
    double start_ms = layer_start_ms = now_ms();
#if defined(EB_NETWORK_BY_VALUE)
    network_predict(*net, input);
#elif defined(EB_YOLO4)
    if (net->layers[net->n - 1].type == YOLO4) network_predict_y4(net, input);
    else network_predict(net, input);
#else
    network_predict(net, input);
#endif
    wait_for_device();
    return now_ms() - start_ms;
}

/* Stands in for every layer's forward function. A layer's time starts where the one before it
 * ended, so it includes the buffer that darknet's loop clears for it. */
static void timed_forward(layer l, layer_input input)
{
    double end_ms;
#ifdef GPU
    if (input.index == 0) { /* the upload of the input is no part of the first layer */
        wait_for_device();
        layer_start_ms = now_ms();
    }
#endif
    real_forward[input.index](l, input);
    wait_for_device();
    end_ms = now_ms();
    layer_ms[input.index] = end_ms - layer_start_ms;
    layer_start_ms = end_ms;
    ++layers_timed;
}

static void time_layers(network *net, float *input, int passes)
{
    int i, pass;
    real_forward = (forward_function *)calloc(net->n, sizeof *real_forward);
    layer_ms = (double *)calloc(net->n, sizeof *layer_ms);
    for (i = 0; i < net->n; ++i) {
        real_forward[i] = net->layers[i].FORWARD;
        net->layers[i].FORWARD = timed_forward;
    }
    for (pass = 0; pass < passes; ++pass) {
        double total_ms;
        layers_timed = 0;
        total_ms = time_pass(net, input);
        if (layers_timed != net->n) return; /* a CUDA graph replays without calling the layers */
        printf(REPORT "layers %.6f", total_ms);
        for (i = 0; i < net->n; ++i) printf(" %.6f", layer_ms[i]);
        printf("\n");
        fflush(stdout);
    }
}

static void report_mean_output(const network *net)
{
    int i, last = net->n - 1;
    double sum = 0;
    while (last > 0 && net->layers[last].type == COST) --last;
    for (i = 0; i < net->layers[last].outputs; ++i) {
        double value = net->layers[last].output[i];
        sum += value < 0 ? -value : value;
    }
    printf(REPORT "mean_output %.9g\n", sum / net->layers[last].outputs);
}

/* The figure that wait() gives the runner also counts the runner's own memory before exec. */
static void report_peak_memory(void)
{
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    if (!status) return;
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0) printf(REPORT "peak_memory_kb %ld\n", atol(line + 6));
    fclose(status);
}

int main(int argc, char **argv)
{
    network *net;
    float *input;
    int pass;
    if (argc != 5) {
        fprintf(stderr, "usage: %s CFG WEIGHTS PASSES LAYER_PASSES\n", argv[0]);
        return 2;
    }
    open_device();
    net = prepare_network(argv[1], argv[2]);
    input = make_input(net);
    wait_for_device();
    for (pass = 0; pass < atoi(argv[3]); ++pass) {
        double total_ms = time_pass(net, input);
        printf(REPORT "clock_ms %.3f", now_ms()); /* places the pass among the telemetry */
        printf(REPORT "pass %.6f\n", total_ms);
        fflush(stdout);
    }
    time_layers(net, input, atoi(argv[4]));
    report_mean_output(net);
    report_peak_memory();
    return 0;
}
