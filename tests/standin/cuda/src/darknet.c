/* darknet detector test DATA CFG WEIGHTS [OPTION]... */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "parser.h"

int main(int argc, char **argv)
{
    char path[256];
#ifdef GPU
    gpu_index = 0;
#endif
    if (access(argv[3], R_OK) || access("data/labels/126_7.png", R_OK)) return 1;
    network net = parse_network_cfg_custom(argv[4], 1, 1);
    load_weights(&net, argv[5]);
    for (int i = 6; i < argc; ++i) net.benchmark_layers |= !strcmp(argv[i], "-benchmark_layers");
    while (printf("Enter Image Path: "), fgets(path, sizeof path, stdin)) {
        double start_ms = clock_ms();
        if (access(strtok(path, "\n"), R_OK)) return 1;
        network_predict(net, NULL);
        drain_device();
        printf("%s: Predicted in %f milli-seconds.\n", path, clock_ms() - start_ms);
    }
    return 0;
}
