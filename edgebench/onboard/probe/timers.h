/* Times a pass, with or without a timer on each layer. */
#include "algorithms.h"

static double *layer_ms;
static double layer_start_ms;
static int layers_timed;

/* Returns an input of values between 0 and 1, the same on every machine. */
static inline float *make_noise(void)
{
    ProbeImage shape = fork_input_shape();
    size_t i, count = (size_t)shape.w * shape.h * shape.c;
    float *input = (float *)zeroed(count, sizeof *input);
    unsigned int state = 1;
    for (i = 0; i < count; ++i) {
        state = state * 1664525u + 1013904223u;
        input[i] = (state >> 24) / 256.0f;
    }
    return input;
}

static inline double time_pass(float *input)
{
    double start_ms = layer_start_ms = now_ms();
    fork_predict(input);
    return now_ms() - start_ms;
}

static inline void report_pass(double total_ms)
{
    printf(REPORT "clock_ms %.3f", now_ms()); /* matches the pass with telemetry samples */
    printf(REPORT "pass %.6f\n", total_ms);
    fflush(stdout);
}

/* A layer's time starts where the one before it ended, so it includes the buffer that darknet's
 * loop clears for it. On a GPU, the upload of the input is not part of the first layer. */
static inline void start_layer(int index)
{
#ifdef GPU
    if (index == 0) {
        fork_wait();
        layer_start_ms = now_ms();
    }
#endif
}

static inline void end_layer(int index)
{
    double end_ms;
    fork_wait();
    end_ms = now_ms();
    layer_ms[index] = end_ms - layer_start_ms;
    layer_start_ms = end_ms;
    ++layers_timed;
}

static inline double time_layer_pass(float *input)
{
    double total_ms;
    if (!layer_ms) layer_ms = (double *)zeroed(fork_layers(), sizeof *layer_ms);
    layers_timed = 0;
    fork_watch(start_layer, end_layer);
    total_ms = time_pass(input);
    fork_watch(NULL, NULL);
    return total_ms;
}

/* Returns 0 where the layers were not timed: a CUDA graph replays without calling them. */
static inline int report_layer_times(const char *key, double total_ms)
{
    int i, layers = fork_layers();
    if (layers_timed != layers) return 0;
    printf(REPORT "%s %.6f", key, total_ms);
    for (i = 0; i < layers; ++i) printf(" %.6f", layer_ms[i]);
    printf("\n");
    fflush(stdout);
    return 1;
}

static inline int report_layer_pass(float *input)
{
    return report_layer_times("layers", time_layer_pass(input));
}

static inline void finish_launch(float *input, int layer_passes)
{
    while (layer_passes-- > 0 && report_layer_pass(input)) continue;
    report_peak_memory();
    fork_report();
    report_convolutions(input);
}
