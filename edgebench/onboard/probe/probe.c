/* Times darknet's forward pass, whole and layer by layer, without changing darknet.
 *
 *     edgebench-probe CFG WEIGHTS PASSES LAYER_PASSES
 *     edgebench-probe CFG WEIGHTS soak SECONDS WINDOW_SECONDS
 *     edgebench-probe CFG WEIGHTS check INPUT
 *
 * It is compiled with the defines, and linked with the objects and flags, of the build that it
 * measures.
 */
#include "fork.h"
#include "timers.h"
#include "digest.h"
#include "soak.h"

static void launch(float *input, int passes, int layer_passes)
{
    int pass;
    for (pass = 0; pass < passes; ++pass) report_pass(time_pass(input));
    for (pass = 0; pass < layer_passes && report_layer_pass(input); ++pass) continue;
    report_peak_memory();
    fork_report(input, layer_passes);
}

int __wrap_main(int argc, char **argv)
{
    int soaks = argc > 3 && strcmp(argv[3], "soak") == 0;
    if (argc != 5 + soaks) {
        fprintf(stderr, "%s: wrong number of arguments\n", argv[0]);
        return 2;
    }
    fork_load(argv[1], argv[2]);
    if (soaks) {
        soak(make_noise(), 1e3 * atof(argv[4]), 1e3 * atof(argv[5]));
        report_peak_memory();
    } else if (strcmp(argv[3], "check") == 0) {
        report_digests(argv[4]);
    } else {
        launch(make_noise(), atoi(argv[3]), atoi(argv[4]));
    }
    return 0;
}
