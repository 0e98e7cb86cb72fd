/* Times darknet's forward pass, whole and layer by layer, without changing darknet.
 *
 *     edgebench-probe CFG WEIGHTS PASSES LAYER_PASSES
 *     edgebench-probe CFG WEIGHTS soak SECONDS WINDOW_SECONDS
 *     edgebench-probe CFG WEIGHTS check INPUT
 *     edgebench-probe CFG WEIGHTS time algorithms
 *
 * For a self-test, `--plant KIND LAYER AMOUNT` comes before these arguments.
 * It uses the same defines, objects and link flags as the build that it measures.
 */
#include "fork.h"
#include "timers.h"
#include "digest.h"
#include "algorithm_times.h"
#include "soak.h"
#include "plant.h"
#include "turns.h"

int __wrap_main(int argc, char **argv)
{
    char *program = argv[0], **plant = NULL;
    int pass, soaks;
    if (argc > 4 && strcmp(argv[1], "--plant") == 0) {
        plant = argv + 2;
        argv += 4;
        argc -= 4;
    }
    soaks = argc > 3 && strcmp(argv[3], "soak") == 0;
    if (argc != 5 + soaks) {
        fprintf(stderr, "%s: wrong number of arguments\n", program);
        return 2;
    }
    if (plant) load_planted(argv[1], argv[2], plant[0], atoi(plant[1]), atof(plant[2]));
    else fork_load(argv[1], argv[2]);
    if (soaks) {
        soak(make_noise(), 1e3 * atof(argv[4]), 1e3 * atof(argv[5]));
        report_peak_memory();
        report_convolutions(make_noise());
    } else if (strcmp(argv[3], "check") == 0) {
        report_digests(argv[4]);
    } else if (strcmp(argv[4], "algorithms") == 0) {
        report_algorithm_times(make_noise());
    } else {
        float *input = make_noise();
        for (pass = atoi(argv[3]); pass > 0; --pass) report_pass(time_pass(input));
        finish_launch(input, atoi(argv[4]));
        take_turns(input);
    }
    return 0;
}
