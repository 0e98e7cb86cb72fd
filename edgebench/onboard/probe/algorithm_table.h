/* Replaces darknet's choice of a cuDNN algorithm with one from a table of measurements.
 *
 * edgebench's probe and the patch that `edgebench patch` writes both use this code.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EDGEBENCH_KEY_LENGTH 16
#define EDGEBENCH_DEVICES 16

typedef struct {
    /* cuDNN's version; the data type; the input's n, c, h, w; the filter's k, c, h, w; and the
     * padding, the stride and the dilation, each as h, w */
    int key[EDGEBENCH_KEY_LENGTH];
    int algorithm; /* a cudnnConvolutionFwdAlgo_t */
    int usable;    /* 0 until the first call asks cuDNN, then 1 or -1 */
    size_t workspace_bytes;
} EdgebenchRow;

typedef struct {
    cudnnHandle_t handle;
    cudnnTensorDescriptor_t input;
    cudnnFilterDescriptor_t filter;
    cudnnConvolutionDescriptor_t convolution;
    cudnnTensorDescriptor_t output;
    cudnnConvolutionFwdAlgo_t algorithm;
    void *workspace;
    size_t workspace_bytes;
} EdgebenchCall;

/* Returns 0 if cuDNN cannot describe the call. */
static inline int edgebench_read_key(const EdgebenchCall *call, int *key)
{
    cudnnDataType_t type, other_type;
    cudnnTensorFormat_t format;
    cudnnConvolutionMode_t mode;
    int strides[4];
    if (cudnnGetTensor4dDescriptor(call->input, &type, key + 2, key + 3, key + 4, key + 5, strides,
                                   strides + 1, strides + 2, strides + 3) ||
        cudnnGetFilter4dDescriptor(call->filter, &other_type, &format, key + 6, key + 7, key + 8,
                                   key + 9) ||
        cudnnGetConvolution2dDescriptor(call->convolution, key + 10, key + 11, key + 12, key + 13,
                                        key + 14, key + 15, &mode, &other_type))
        return 0;
    key[0] = (int)cudnnGetVersion();
    key[1] = (int)type;
    return 1;
}

/* Returns 0 if cuDNN cannot run the call with this algorithm. */
static inline int edgebench_ask_workspace(const EdgebenchCall *call, int algorithm, size_t *bytes)
{
    return !cudnnGetConvolutionForwardWorkspaceSize(call->handle, call->input, call->filter,
                                                    call->convolution, call->output,
                                                    (cudnnConvolutionFwdAlgo_t)algorithm, bytes);
}

/* Returns a workspace on the current device. It grows only during the first pass. */
static inline void *edgebench_workspace(size_t bytes)
{
    static void *buffers[EDGEBENCH_DEVICES];
    static size_t sizes[EDGEBENCH_DEVICES];
    int device = 0;
    cudaGetDevice(&device);
    if (device < EDGEBENCH_DEVICES && bytes <= sizes[device]) return buffers[device];
    if (device >= EDGEBENCH_DEVICES || cudaFree(buffers[device]) ||
        cudaMalloc(&buffers[device], bytes)) {
        fprintf(stderr, "CUDA Error: out of memory, for a cuDNN workspace of %lu bytes\n",
                (unsigned long)bytes);
        exit(1);
    }
    sizes[device] = bytes;
    return buffers[device];
}

/* Gives the call the algorithm of its row, and enough workspace for it. */
static inline void edgebench_choose(EdgebenchRow *rows, size_t count, EdgebenchCall *call)
{
    static int has_warned;
    EdgebenchRow *row = NULL;
    int key[EDGEBENCH_KEY_LENGTH], has_key = edgebench_read_key(call, key);
    size_t i;
    for (i = 0; has_key && !row && i < count; ++i)
        if (memcmp(rows[i].key, key, sizeof key) == 0) row = &rows[i];
    if (row && !row->usable)
        row->usable = edgebench_ask_workspace(call, row->algorithm, &row->workspace_bytes) ? 1 : -1;
    if (!row || row->usable < 0) {
        if (!has_warned)
            fprintf(stderr, "edgebench: a convolution was not measured with this cuDNN, GPU and "
                            "size, so darknet chooses its algorithm.\n");
        has_warned = 1;
        return;
    }
    call->algorithm = (cudnnConvolutionFwdAlgo_t)row->algorithm;
    if (row->workspace_bytes > call->workspace_bytes) {
        call->workspace = edgebench_workspace(row->workspace_bytes);
        call->workspace_bytes = row->workspace_bytes;
    }
}
