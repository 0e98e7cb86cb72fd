/* An imitation of the calls that a darknet and the probe make. The names and the numbers of the
 * enums are cuDNN's. tests/support/cudnn.py writes cudnn_version.h. */
#pragma once
#include <stddef.h>

#include "cudnn_version.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    CUDNN_STATUS_SUCCESS, CUDNN_STATUS_BAD_PARAM = 3, CUDNN_STATUS_NOT_SUPPORTED = 9
} cudnnStatus_t;
typedef enum { CUDNN_DATA_FLOAT, CUDNN_DATA_DOUBLE, CUDNN_DATA_HALF } cudnnDataType_t;
typedef enum {
    CUDNN_DEFAULT_MATH, CUDNN_TENSOR_OP_MATH, CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION
} cudnnMathType_t;
typedef enum { CUDNN_TENSOR_NCHW } cudnnTensorFormat_t;
typedef enum { CUDNN_CONVOLUTION, CUDNN_CROSS_CORRELATION } cudnnConvolutionMode_t;
typedef enum {
    CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM,
    CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM,
    CUDNN_CONVOLUTION_FWD_ALGO_GEMM,
    CUDNN_CONVOLUTION_FWD_ALGO_DIRECT,
    CUDNN_CONVOLUTION_FWD_ALGO_FFT,
    CUDNN_CONVOLUTION_FWD_ALGO_FFT_TILING,
    CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD,
    CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED,
    CUDNN_CONVOLUTION_FWD_ALGO_COUNT
} cudnnConvolutionFwdAlgo_t;

/* The real descriptors are opaque. These are open, so that a stand-in needs no calls to set them. */
typedef struct cudnnContext *cudnnHandle_t;
typedef struct cudnnTensorStruct { cudnnDataType_t type; int n, c, h, w; } *cudnnTensorDescriptor_t;
typedef struct cudnnFilterStruct { cudnnDataType_t type; int k, c, h, w; } *cudnnFilterDescriptor_t;
typedef struct cudnnConvolutionStruct { cudnnMathType_t math; int pad; } *cudnnConvolutionDescriptor_t;
typedef struct {
    cudnnConvolutionFwdAlgo_t algo;
    cudnnStatus_t status;
    size_t memory;
} cudnnConvolutionFwdAlgoPerf_t;

size_t cudnnGetVersion(void);
cudnnStatus_t cudnnGetTensor4dDescriptor(cudnnTensorDescriptor_t, cudnnDataType_t *, int *n, int *c,
                                         int *h, int *w, int *, int *, int *, int *);
cudnnStatus_t cudnnGetFilter4dDescriptor(cudnnFilterDescriptor_t, cudnnDataType_t *,
                                         cudnnTensorFormat_t *, int *k, int *c, int *h, int *w);
cudnnStatus_t cudnnGetConvolution2dDescriptor(cudnnConvolutionDescriptor_t, int *, int *, int *,
                                              int *, int *, int *, cudnnConvolutionMode_t *,
                                              cudnnDataType_t *);
cudnnStatus_t cudnnGetConvolutionMathType(cudnnConvolutionDescriptor_t, cudnnMathType_t *);

#define CUDNN_DESCRIPTORS                                                                          \
    cudnnHandle_t handle, cudnnTensorDescriptor_t input, cudnnFilterDescriptor_t filter,           \
        cudnnConvolutionDescriptor_t convolution, cudnnTensorDescriptor_t output
#if CUDNN_MAJOR < 8
cudnnStatus_t cudnnGetConvolutionForwardAlgorithm(CUDNN_DESCRIPTORS, int preference, size_t limit,
                                                  cudnnConvolutionFwdAlgo_t *);
#endif
cudnnStatus_t cudnnGetConvolutionForwardAlgorithm_v7(CUDNN_DESCRIPTORS, int wanted, int *count,
                                                     cudnnConvolutionFwdAlgoPerf_t *);
cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(CUDNN_DESCRIPTORS, cudnnConvolutionFwdAlgo_t,
                                                      size_t *);
cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t, const void *alpha, cudnnTensorDescriptor_t,
                                      const void *x, cudnnFilterDescriptor_t, const void *w,
                                      cudnnConvolutionDescriptor_t, cudnnConvolutionFwdAlgo_t,
                                      void *workspace, size_t bytes, const void *beta,
                                      cudnnTensorDescriptor_t, void *y);

#ifdef __cplusplus
}
#endif
