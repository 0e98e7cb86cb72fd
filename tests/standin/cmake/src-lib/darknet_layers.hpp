#pragma once

namespace Darknet {
enum class ELayerType { CONVOLUTIONAL, REGION, COST };
struct NetworkState { int index; };
struct Layer {
    ELayerType type;
    int outputs;
    float *output, *output_gpu;
    void (*forward)(Layer &, NetworkState);
    void (*forward_gpu)(Layer &, NetworkState);
};
}
