/* Times darknet's forward pass, whole and layer by layer, without changing darknet.
 *
 *     edgebench-probe CFG WEIGHTS PASSES LAYER_PASSES
 *
 * It is compiled with the defines, and linked with the objects and flags, of the build that it
 * measures.
 */
#include "fork.h"
#include "timers.h"

static void report_mean_output(void)
{
    size_t i, count;
    const float *values = fork_output(fork_layers() - 1, &count);
    double sum = 0;
    for (i = 0; values && i < count; ++i) sum += values[i] < 0 ? -values[i] : values[i];
    printf(REPORT "mean_output %.9g\n", sum / count);
}

/* The figure that wait() gives the runner also counts the runner's own memory before exec. */
static void report_peak_memory(void)
{
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    if (!status) return;
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0) printf(REPORT "peak_memory_kb %ld\n", atol(line + 6));
    fclose(status);
}

int main(int argc, char **argv)
{
    float *input;
    int pass;
    if (argc != 5) {
        fprintf(stderr, "usage: %s CFG WEIGHTS PASSES LAYER_PASSES\n", argv[0]);
        return 2;
    }
    fork_load(argv[1], argv[2]);
    input = make_noise();
    for (pass = 0; pass < atoi(argv[3]); ++pass) report_pass(time_pass(input));
    for (pass = 0; pass < atoi(argv[4]) && report_layer_pass(input); ++pass) continue;
    report_mean_output();
    report_peak_memory();
    fork_report(input, atoi(argv[4]));
    return 0;
}
