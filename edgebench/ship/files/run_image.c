/* Runs the network on one image: edgebench-run_image IMAGE [OUTPUT]
 *
 * fork.h loads the network as this fork's `detector test` does. OUTPUT gets the values of the last
 * layers, as 32-bit floats.
 */
#include "bundle.h"
#include "fork.h"

#include <unistd.h>

#define PASSES 5

#ifndef EB_FRAMES
#include "ppm.h"
static void print_boxes(ProbeImage image) {}
#else
#include "images.h"
static void print_boxes(ProbeImage image)
{
    static ProbeBox boxes[MAX_BOXES];
    int i, count = fork_detect(image, LETTERBOX, boxes);
    printf("%d objects\n", count);
    for (i = 0; i < count; ++i)
        printf("class %d, score %.3f, centre %.0f %.0f, size %.0f %.0f\n", boxes[i].label,
               boxes[i].score, boxes[i].x * image.w, boxes[i].y * image.h, boxes[i].w * image.w,
               boxes[i].h * image.h);
}
#endif

static void print_class(int layer)
{
    size_t i, count, best = 0;
    const float *scores = fork_output(layer, &count);
    for (i = 0; scores && i < count; ++i)
        if (scores[i] > scores[best]) best = i;
    if (scores) printf("class %lu, score %.3f\n", (unsigned long)best, scores[best]);
}

static int save_layer(int layer, FILE *file)
{
    size_t i, count;
    double squares = 0;
    const float *values = fork_output(layer, &count);
    if (!values) return 0;
    for (i = 0; i < count; ++i) squares += (double)values[i] * values[i];
    printf("layer %d: %lu values, sum of squares %.6g\n", layer, (unsigned long)count, squares);
    return fwrite(values, sizeof *values, count, file) == count;
}

/* This is the program's main(). common.h calls it. */
int __wrap_main(int argc, char **argv)
{
    const int layers[] = {CHECKED_LAYERS}, layer_count = sizeof layers / sizeof *layers;
    int i, saved, own_stdout = dup(1);
    double started_ms;
    ProbeImage image, input;
    FILE *file;
    if (argc < 2) return fputs("usage: edgebench-run_image IMAGE [OUTPUT]\n", stderr), 2;

    dup2(2, 1); /* What darknet prints as it starts goes to stderr. */
    fork_load((char *)"model.cfg", (char *)"model.weights");
    image = fork_decode(argv[1]);
    input = fork_fit(image, LETTERBOX);
    fork_predict(input.data); /* The first pass is slower. */
    fflush(stdout);
    dup2(own_stdout, 1);

    started_ms = now_ms();
    for (i = 0; i < PASSES; ++i) fork_predict(input.data);
    printf("%.4g ms a pass\n", (now_ms() - started_ms) / PASSES);

    if (argc > 2) {
        file = fopen(argv[2], "wb");
        for (i = 0, saved = file != NULL; saved && i < layer_count; ++i)
            saved = save_layer(layers[i], file);
        if (!saved || fclose(file)) return perror(argv[2]), 1;
    }
    if (IS_DETECTOR) print_boxes(image);
    else print_class(layers[0]);
    return 0;
}
