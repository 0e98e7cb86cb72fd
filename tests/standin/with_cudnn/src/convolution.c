/* Runs layers 0 and 2 through cuDNN, and chooses their algorithms as darknet does. */
#ifdef CUDNN
#include "convolution.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "engine.h"

#define PAGE 4096

static struct {
    struct cudnnTensorStruct input, output;
    struct cudnnFilterStruct filter;
    struct cudnnConvolutionStruct settings;
    cudnnConvolutionFwdAlgo_t algorithm;
    size_t bytes;
} layers[LAYERS];
static void *workspace;

#define DESCRIPTORS(i) NULL, &layers[i].input, &layers[i].filter, &layers[i].settings, &layers[i].output

/* The device has 1000 MB free, or as many as the file STANDIN_FREE_MB_FILE says. */
int cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes)
{
    const char *path = getenv("STANDIN_FREE_MB_FILE");
    FILE *file = path ? fopen(path, "r") : NULL;
    if (!file || fscanf(file, "%zu", free_bytes) != 1) *free_bytes = 1000;
    if (file) fclose(file);
    *free_bytes <<= 20;
    *total_bytes = (size_t)2000 << 20;
    return 0;
}

int cudaMalloc(void **memory, size_t bytes)
{
    size_t free_bytes, total_bytes;
    cudaMemGetInfo(&free_bytes, &total_bytes);
    if (bytes > free_bytes) return 2;
    *memory = mmap(NULL, bytes + PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return mprotect(*memory, bytes, PROT_READ | PROT_WRITE);
}

int cudaFree(void *memory) { return 0; }
int cudaGetDevice(int *device) { return *device = 0; }
int cudaGetLastError(void) { return 0; }

static void choose(int i)
{
#if CUDNN_MAJOR >= 8
    cudnnConvolutionFwdAlgoPerf_t list[8];
    size_t free_bytes, total_bytes;
    int count;
    cudnnGetConvolutionForwardAlgorithm_v7(DESCRIPTORS(i), 8, &count, list);
    cudaMemGetInfo(&free_bytes, &total_bytes);
    layers[i].algorithm = list[list[0].memory < free_bytes ? 0 : 1].algo;
#else
    cudnnGetConvolutionForwardAlgorithm(DESCRIPTORS(i), 1, 0, &layers[i].algorithm);
#endif
    cudnnGetConvolutionForwardWorkspaceSize(DESCRIPTORS(i), layers[i].algorithm, &layers[i].bytes);
}

/* STANDIN_MATH is the number of a cudnnMathType_t. With CUDNN_HALF, layer 2 runs in FP16. */
void choose_algorithms(int w, int h)
{
    const char *math = getenv("STANDIN_MATH");
    for (int i = 0; i < LAYERS; i += 2) {
        int size = i ? 1 : 3, step = i ? 2 : 1, channels = i ? 8 : 3, filters = i ? 6 : 8;
        cudnnDataType_t type = CUDNN_DATA_FLOAT;
#ifdef CUDNN_HALF
        if (i) type = CUDNN_DATA_HALF;
#endif
        layers[i].input = (struct cudnnTensorStruct){type, 1, channels, h / step, w / step};
        layers[i].output = (struct cudnnTensorStruct){type, 1, filters, h / step, w / step};
        layers[i].filter = (struct cudnnFilterStruct){type, filters, channels, size, size};
        layers[i].settings = (struct cudnnConvolutionStruct){math ? atoi(math) : 1, size / 2};
        choose(i);
    }
    if (cudaMalloc(&workspace, layers[layers[0].bytes > layers[2].bytes ? 0 : 2].bytes)) exit(1);
}

int convolve(int i, float *output)
{
    float one = 1, zero = 0;
    if (i % 2) return 0;
    if (cudnnConvolutionForward(NULL, &one, &layers[i].input, NULL, &layers[i].filter, NULL,
                                &layers[i].settings, layers[i].algorithm, workspace,
                                layers[i].bytes, &zero, &layers[i].output, output)) {
        fprintf(stderr, "cuDNN Error: CUDNN_STATUS_BAD_PARAM\n");
        exit(1);
    }
    return 1;
}
#endif
