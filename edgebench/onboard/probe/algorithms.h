/* Reports the algorithm of each call to cudnnConvolutionForward, which the linker's --wrap sends
 * here. It does so in a pass of its own. In a timed pass, the wrapper only passes the call on.
 *
 * With EDGEBENCH_ALGORITHMS in the environment, calls get their algorithms from that table.
 */
#if defined(EB_ALGORITHMS) && defined(GPU) && defined(CUDNN)
#ifdef __cplusplus
#define LINKED extern "C"
#else
#define LINKED
#endif
#define WRAPPER LINKED __attribute__((used)) cudnnStatus_t /* link-time optimisation must keep it */
#define DESCRIPTORS                                                                                \
    cudnnHandle_t handle, cudnnTensorDescriptor_t input, cudnnFilterDescriptor_t filter,           \
        cudnnConvolutionDescriptor_t convolution, cudnnTensorDescriptor_t output
#define FORWARD_ARGUMENTS                                                                          \
    cudnnHandle_t handle, const void *alpha, cudnnTensorDescriptor_t input, const void *x,         \
        cudnnFilterDescriptor_t filter, const void *w, cudnnConvolutionDescriptor_t convolution,   \
        cudnnConvolutionFwdAlgo_t algorithm, void *workspace, size_t bytes, const void *beta,      \
        cudnnTensorDescriptor_t output, void *y

/* darknet chooses with one of these two queries. Some versions of cuDNN lack one, so they are weak. */
LINKED __attribute__((weak)) cudnnStatus_t
__real_cudnnGetConvolutionForwardAlgorithm(DESCRIPTORS, int, size_t, void *);
LINKED __attribute__((weak)) cudnnStatus_t
__real_cudnnGetConvolutionForwardAlgorithm_v7(DESCRIPTORS, int, int *, void *);
LINKED cudnnStatus_t __real_cudnnConvolutionForward(FORWARD_ARGUMENTS);

typedef struct Query {
    cudnnConvolutionDescriptor_t convolution;
    size_t free_bytes;
    struct Query *earlier;
} Query;

static Query *last_query;

static cudnnStatus_t note_query(cudnnConvolutionDescriptor_t convolution, cudnnStatus_t status)
{
    size_t free_bytes, total_bytes;
    if (!cudaMemGetInfo(&free_bytes, &total_bytes)) {
        Query *query = (Query *)zeroed(1, sizeof *query);
        query->convolution = convolution;
        query->free_bytes = free_bytes;
        query->earlier = last_query;
        last_query = query;
    }
    return status;
}

WRAPPER __wrap_cudnnGetConvolutionForwardAlgorithm(DESCRIPTORS, int preference, size_t limit,
                                                   void *choice)
{
    return note_query(convolution, __real_cudnnGetConvolutionForwardAlgorithm(
        handle, input, filter, convolution, output, preference, limit, choice));
}

WRAPPER __wrap_cudnnGetConvolutionForwardAlgorithm_v7(DESCRIPTORS, int most, int *count, void *list)
{
    return note_query(convolution, __real_cudnnGetConvolutionForwardAlgorithm_v7(
        handle, input, filter, convolution, output, most, count, list));
}

#if CUDNN_MAJOR >= 7
#define SEES_ALGORITHMS
#else
WRAPPER __wrap_cudnnConvolutionForward(FORWARD_ARGUMENTS)
{
    return __real_cudnnConvolutionForward(handle, alpha, input, x, filter, w, convolution, algorithm,
                                          workspace, bytes, beta, output, y);
}
#endif
#endif

#ifdef SEES_ALGORITHMS
#include "algorithm_table.h"

typedef struct {
    EdgebenchCall call;
    const void *alpha, *x, *w, *beta;
    void *y;
} Convolution;

static EdgebenchRow *chosen_rows;
static size_t chosen_count;
static void (*observe_convolution)(Convolution *);
static int current_layer;

/* The table is a list of numbers: a key and its algorithm, then the next key, and so on. */
__attribute__((constructor)) static void read_algorithm_table(void)
{
    char *text = getenv("EDGEBENCH_ALGORITHMS"), *end;
    int column = 0;
    if (!text) return;
    chosen_rows = (EdgebenchRow *)zeroed(strlen(text) / EDGEBENCH_KEY_LENGTH + 1, sizeof *chosen_rows);
    for (;; text = end) {
        int number = (int)strtol(text, &end, 10);
        if (end == text) return;
        if (column < EDGEBENCH_KEY_LENGTH) {
            chosen_rows[chosen_count].key[column++] = number;
        } else {
            chosen_rows[chosen_count++].algorithm = number;
            column = 0;
        }
    }
}

static cudnnStatus_t run_convolution(const Convolution *c)
{
    const EdgebenchCall *call = &c->call;
    return __real_cudnnConvolutionForward(call->handle, c->alpha, call->input, c->x, call->filter,
                                          c->w, call->convolution, call->algorithm, call->workspace,
                                          call->workspace_bytes, c->beta, call->output, c->y);
}

WRAPPER __wrap_cudnnConvolutionForward(FORWARD_ARGUMENTS)
{
    Convolution c = {{handle, input, filter, convolution, output, algorithm, workspace, bytes},
                     alpha, x, w, beta, y};
    if (chosen_count) edgebench_choose(chosen_rows, chosen_count, &c.call);
    if (observe_convolution) observe_convolution(&c);
    return run_convolution(&c);
}

/* What cuDNN does not tell is reported as -1. */
static void report_convolution(Convolution *c)
{
    const Query *query = last_query;
    cudnnMathType_t math;
    size_t bytes;
    int key[EDGEBENCH_KEY_LENGTH], has_key = edgebench_read_key(&c->call, key);
    int has_math = !cudnnGetConvolutionMathType(c->call.convolution, &math);
    int has_bytes = edgebench_ask_workspace(&c->call, c->call.algorithm, &bytes);
    while (query && query->convolution != c->call.convolution) query = query->earlier;
    printf(REPORT "convolution %d %d %d %d %lld %lld\n", current_layer, (int)c->call.algorithm,
           has_key ? key[1] : -1, has_math ? (int)math : -1, has_bytes ? (long long)bytes : -1,
           query ? (long long)query->free_bytes : -1);
}

static void enter_layer(int index) { current_layer = index; }

static void observe_pass(float *input, void (*observe)(Convolution *))
{
    observe_convolution = observe;
    fork_watch(enter_layer, enter_layer);
    fork_predict(input);
    fork_watch(NULL, NULL);
    observe_convolution = NULL;
    fflush(stdout);
}

static inline void report_convolutions(float *input) { observe_pass(input, report_convolution); }
#else
static inline void report_convolutions(float *input) { (void)input; }
#endif
