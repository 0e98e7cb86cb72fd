#include "engine.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define UPLOAD_MS 0.5
#define COLD_FACTOR 10

int gpu_index = -1;
const double planted_ms[LAYERS] = {12, 1, 6, 0.5};
static double now_ms = 1000, queued_ms, factor;
static float offset;
static int passes;

int clock_gettime(clockid_t id, struct timespec *time)
{
    if (getenv("STANDIN_REAL_TIME")) return syscall(SYS_clock_gettime, id, time);
    if (id == CLOCK_MONOTONIC_RAW) now_ms += 0.01; /* a planted delay spins on this clock */
    long long ns = (long long)(now_ms * 1e6 + 0.5);
    time->tv_sec = ns / 1000000000;
    time->tv_nsec = ns % 1000000000;
    return 0;
}

double clock_ms(void) { return now_ms; }

void enqueue(double ms) { queued_ms += ms; }

void drain_device(void)
{
    if (getenv("STANDIN_REAL_TIME")) usleep(queued_ms * 1000);
    now_ms += queued_ms;
    queued_ms = 0;
}

/* Whether this process is the probe's untimed check of the output, or a bundle's. */
static int is_check(void)
{
    static int answer = -1;
    if (answer >= 0) return answer;
    char words[1024] = "";
    FILE *file = fopen("/proc/self/cmdline", "r");
    size_t length = fread(words, 1, sizeof words - 1, file);
    fclose(file);
    answer = 0;
    for (char *word = words; word < words + length; word += strlen(word) + 1)
        answer |= strcmp(word, "check") == 0 || strstr(word, "/check.ppm");
    return answer;
}

/* Faults, gates and commands are for timed processes. The check has STANDIN_CHECK_FAULT. */
int fault(const char *name)
{
    const char *wanted = getenv(is_check() ? "STANDIN_CHECK_FAULT" : "STANDIN_FAULT");
    return wanted && strcmp(wanted, name) == 0;
}

/* A process whose STANDIN_GATE is a folder leaves its id there, and waits for a file `open`. */
static void wait_at_gate(void)
{
    char path[4096];
    const char *gate = getenv("STANDIN_GATE");
    if (!gate || !*gate) return;
    snprintf(path, sizeof path, "%s/%d.pid", gate, (int)getpid());
    fclose(fopen(path, "w"));
    snprintf(path, sizeof path, "%s/open", gate);
    for (int tries = 0; access(path, F_OK) != 0 && tries < 6000; ++tries) usleep(20000);
}

void read_size(const char *cfg, int *w, int *h, int outputs[LAYERS])
{
    char line[256];
    int batch = 0;
    FILE *file = fopen(cfg, "r");
    while (fgets(line, sizeof line, file)) {
        sscanf(line, "width=%d", w);
        sscanf(line, "height=%d", h);
        sscanf(line, "batch=%d", &batch);
    }
    fclose(file);
    printf("batch = %d, time_steps = 1\n", batch); /* real forks talk on this stream too */
    if (batch != 1) raise(SIGKILL); /* as a small board does with a training batch */
    int depths[LAYERS] = {8, 8, 6, 6};
    if (fault("shape")) depths[1] = 16;
    for (int i = 0; i < LAYERS; ++i) {
        int step = i ? 2 : 1;
        outputs[i] = (*w / step) * (*h / step) * depths[i];
        fprintf(stderr, "%4d layer -> %4d x%4d x%4d\n", i, *w / step, *h / step, depths[i]);
    }
    if (is_check()) return;
    wait_at_gate();
    if (getenv("STANDIN_RUN") && system(getenv("STANDIN_RUN"))) exit(1);
}

void take_input(const float *input) { offset = input && !fault("deaf") ? input[0] : 0; }

void begin_pass(void)
{
    const char *scale = getenv("STANDIN_SCALE"); /* multiplies every delay */
    factor = (scale ? atof(scale) : 1) * (passes++ ? 1 : COLD_FACTOR);
#ifdef SLOW
    factor *= 2;
#endif
#if defined(GPU) && !defined(OPENCL) /* the OpenCL tree makes copies of its own */
    queued_ms += UPLOAD_MS * factor;
#endif
    if (passes < 2) return;
    if (fault("crash")) raise(SIGSEGV);
    if (fault("kill")) raise(SIGKILL);
    if (fault("hang")) sleep(600);
    if (fault("quit") || (fault("tire") && passes > 1000)) exit(0);
    if (fault("home")) printf("kernel cache in %s/.cache\n", getenv("HOME"));
    if (fault("push")) printf("could not push array to device. error: CL_INVALID_OPERATION\n");
    for (int i = 0; i < 100 && fault("chatter"); ++i) printf("%4000s\n", "chatter");
    while (fault("flood")) printf("%4000s\n", "flood");
}

/* STANDIN_SLOW_AFTER_S triples the delays from then on: those of STANDIN_SLOW_LAYER, or all. */
static double slowing(int index)
{
    const char *after = getenv("STANDIN_SLOW_AFTER_S"), *layer = getenv("STANDIN_SLOW_LAYER");
    return after && now_ms > 1000 * atof(after) && (!layer || atoi(layer) == index) ? 3 : 1;
}

void do_layer(int index)
{
    queued_ms += planted_ms[index] * factor * slowing(index);
    if (gpu_index < 0) drain_device();
}

/* Values that vary by layer, place and input. From that layer on, STANDIN_WRONG_LAYER multiplies
 * them by STANDIN_GAIN, which may be nan, or by 2. */
void compute(int index, float *output, int count)
{
    const char *wrong = getenv("STANDIN_WRONG_LAYER"), *by = getenv("STANDIN_GAIN");
    if (!is_check()) return;
    float gain = wrong && *wrong && index >= atoi(wrong) ? (by ? atof(by) : 2) : 1;
    for (int i = 0; i < count; ++i) output[i] = gain * ((i * 7 + index * 3) % 11 - 4 + offset) / 8;
}
