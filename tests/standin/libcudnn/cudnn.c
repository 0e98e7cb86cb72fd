/* An imitation cuDNN. A convolution computes nothing: it puts a planted time on the stand-in's queue.
 *
 * Version 7 and version 9 recommend the fastest algorithm. Version 8 recommends a slow one for
 * kernels above 1x1, and runs every 1x1 algorithm more slowly.
 */
#include "cudnn.h"

#include <stdlib.h>

#define MB (1 << 20)
#define SLOWING (CUDNN_MAJOR == 8 ? 1.5 : 1)

void enqueue(double ms) __attribute__((weak)); /* the stand-in darknet has it */

/* Each table is in the order of the enum. A time of 0 means that the algorithm is not supported. */
static const double wide_ms[] = {41, 20, 30, 0, 2, 60, 9, 11};
static const double pointwise_ms[] = {5 * SLOWING, 4 * SLOWING, 7 * SLOWING, 0, 0, 0, 0, 0};
static const size_t workspace_mb[] = {0, 1, 2, 0, 3000, 8, 4, 16};

static double planted_ms(cudnnFilterDescriptor_t filter, cudnnConvolutionFwdAlgo_t algorithm)
{
    return (filter->h > 1 ? wide_ms : pointwise_ms)[algorithm];
}

static cudnnConvolutionFwdAlgo_t recommended(cudnnFilterDescriptor_t filter)
{
    if (filter->h == 1) return CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM;
    if (CUDNN_MAJOR == 8) return CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM;
    return CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD;
}

size_t cudnnGetVersion(void) { return CUDNN_VERSION; }

cudnnStatus_t cudnnGetTensor4dDescriptor(cudnnTensorDescriptor_t tensor, cudnnDataType_t *type,
                                         int *n, int *c, int *h, int *w, int *n_stride,
                                         int *c_stride, int *h_stride, int *w_stride)
{
    *type = tensor->type, *n = tensor->n, *c = tensor->c, *h = tensor->h, *w = tensor->w;
    *w_stride = 1, *h_stride = *w, *c_stride = *h * *w, *n_stride = *c * *h * *w;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetFilter4dDescriptor(cudnnFilterDescriptor_t filter, cudnnDataType_t *type,
                                         cudnnTensorFormat_t *format, int *k, int *c, int *h, int *w)
{
    *type = filter->type, *format = CUDNN_TENSOR_NCHW;
    *k = filter->k, *c = filter->c, *h = filter->h, *w = filter->w;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetConvolution2dDescriptor(cudnnConvolutionDescriptor_t convolution, int *pad_h,
                                              int *pad_w, int *stride_h, int *stride_w,
                                              int *dilation_h, int *dilation_w,
                                              cudnnConvolutionMode_t *mode, cudnnDataType_t *type)
{
    *pad_h = *pad_w = convolution->pad;
    *stride_h = *stride_w = *dilation_h = *dilation_w = 1;
    *mode = CUDNN_CROSS_CORRELATION, *type = CUDNN_DATA_FLOAT;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetConvolutionMathType(cudnnConvolutionDescriptor_t convolution,
                                          cudnnMathType_t *math)
{
    if (enqueue) enqueue(100); /* only recording asks this, so a timed pass that records shows */
    *math = convolution->math;
    return CUDNN_STATUS_SUCCESS;
}

#if CUDNN_MAJOR < 8
cudnnStatus_t cudnnGetConvolutionForwardAlgorithm(CUDNN_DESCRIPTORS, int preference, size_t limit,
                                                  cudnnConvolutionFwdAlgo_t *algorithm)
{
    *algorithm = recommended(filter);
    return CUDNN_STATUS_SUCCESS;
}
#endif

cudnnStatus_t cudnnGetConvolutionForwardAlgorithm_v7(CUDNN_DESCRIPTORS, int wanted, int *count,
                                                     cudnnConvolutionFwdAlgoPerf_t *list)
{
    list[0].algo = recommended(filter);
    list[1].algo = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM;
    for (*count = 0; *count < 2; ++*count) {
        list[*count].status = CUDNN_STATUS_SUCCESS;
        list[*count].memory = workspace_mb[list[*count].algo] * MB;
    }
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(CUDNN_DESCRIPTORS,
                                                      cudnnConvolutionFwdAlgo_t algorithm,
                                                      size_t *bytes)
{
    if (!planted_ms(filter, algorithm)) return CUDNN_STATUS_NOT_SUPPORTED;
    *bytes = workspace_mb[algorithm] * MB;
    return CUDNN_STATUS_SUCCESS;
}

/* The algorithm with the number in STANDIN_WRONG_ALGORITHM spoils the first value of its output. */
cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void *alpha,
                                      cudnnTensorDescriptor_t input, const void *x,
                                      cudnnFilterDescriptor_t filter, const void *w,
                                      cudnnConvolutionDescriptor_t convolution,
                                      cudnnConvolutionFwdAlgo_t algorithm, void *workspace,
                                      size_t bytes, const void *beta,
                                      cudnnTensorDescriptor_t output, void *y)
{
    const char *wrong = getenv("STANDIN_WRONG_ALGORITHM");
    size_t needed = workspace_mb[algorithm] * MB;
    if (!planted_ms(filter, algorithm)) return CUDNN_STATUS_NOT_SUPPORTED;
    if (bytes < needed) return CUDNN_STATUS_BAD_PARAM;
    if (needed) ((char *)workspace)[needed - 1] = 1; /* a page after the buffer is protected */
    if (wrong && atoi(wrong) == (int)algorithm) *(float *)y = 1000;
    if (enqueue) enqueue(planted_ms(filter, algorithm));
    return CUDNN_STATUS_SUCCESS;
}
