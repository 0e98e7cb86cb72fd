/* Takes turns with other cases, one pass each, until the runner ends this process.
 * ../turns.py describes the protocol. */
#include <signal.h>

static void take_turns(float *input)
{
    int has_layers = 1;
    while (getenv("EDGEBENCH_TURNS")) {
        double total_ms;
        fflush(stdout);
        kill(0, SIGSTOP); /* this also stops OpenMP's threads, which spin after a pass */
#ifdef GPU /* waiting for the device after each layer slows a pass, so the layers get their own */
        total_ms = time_pass(input);
        if (has_layers) has_layers = report_layer_times("turn_layers", time_layer_pass(input));
#else
        total_ms = time_layer_pass(input);
        if (has_layers) has_layers = report_layer_times("turn_layers", total_ms);
#endif
        printf(REPORT "turn %.6f\n", total_ms);
    }
}
