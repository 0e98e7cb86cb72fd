/* fork.h for hank-ai's fork, from its version 3 on. It is compiled as C++. */
#include "darknet_internal.hpp"
#include "gemm.hpp"

typedef Darknet::NetworkState LayerInput;
typedef Darknet::Layer &LayerArgument;
#define IS_LAYER(index, kind) (net->layers[index].type == Darknet::ELayerType::kind)

static Darknet::Network *net;

#if defined(DARKNET_GPU) || defined(GPU)
#undef GPU
#define GPU
#define GPU_INDEX 0
#define EB_BLOCKING_SYNC
#include "on_cuda.h"
#else
#define GPU_INDEX -1
#define EB_INIT_CPU
#include "on_cpu.h"
#endif
#include "layers.h"

static void fork_load(char *cfg, char *weights)
{
    Darknet::CfgAndState &state = Darknet::CfgAndState::get();
    state.colour_is_enabled = false;
    state.gpu_index = GPU_INDEX;
    open_device();
    net = new Darknet::Network(parse_network_cfg_custom(cfg, 1, 1));
#ifdef GPU
    printf(REPORT "half_active %d\n", net->cudnn_half != 0);
#endif
    report_network();
    load_weights(net, weights);
    fuse_conv_batchnorm(*net);
    calculate_binary_weights(net);
    fork_wait();
}

static void fork_predict(float *input)
{
    network_predict(*net, input);
    fork_wait();
}

static void fork_report(float *, int) {}

#ifdef EB_FRAMES
static Picture from_image(Darknet::Image made) { return {made.w, made.h, made.c, made.data}; }

static Picture fork_decode(char *path) { return from_image(Darknet::load_image(path, 0, 0, net->c)); }

static Picture fork_fit(Picture frame, int letterbox)
{
    Darknet::Image given = {frame.w, frame.h, frame.c, frame.data};
    return from_image(letterbox ? Darknet::letterbox_image(given, net->w, net->h)
                                : Darknet::resize_image(given, net->w, net->h));
}

static int fork_detect(Picture frame, int letterbox, float threshold, float overlap, Found *found,
                       int most)
{
    int count = 0, kept = 0, classes = net->layers[net->n - 1].classes;
    auto *boxes = get_network_boxes(net, frame.w, frame.h, threshold, .5f, 0, 1, &count, letterbox);
    do_nms_sort(boxes, count, classes, overlap);
    for (int i = 0; i < count; ++i)
        for (int label = 0; label < classes && kept < most; ++label)
            if (boxes[i].prob[label] > threshold) {
                auto b = boxes[i].bbox;
                found[kept++] = {label, boxes[i].prob[label], b.x, b.y, b.w, b.h};
            }
    free_detections(boxes, count);
    return kept;
}
#endif
