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
static int passes;

int clock_gettime(clockid_t id, struct timespec *time)
{
    if (getenv("STANDIN_REAL_TIME")) return syscall(SYS_clock_gettime, id, time);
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

static int fault(const char *name)
{
    const char *wanted = getenv("STANDIN_FAULT");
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
    if (batch != 1) raise(SIGKILL); /* as a small board does with a training batch */
    int depths[LAYERS] = {8, 8, 6, 6};
    if (fault("shape")) depths[1] = 16;
    for (int i = 0; i < LAYERS; ++i) {
        int step = i ? 2 : 1;
        outputs[i] = (*w / step) * (*h / step) * depths[i];
        fprintf(stderr, "%4d layer -> %4d x%4d x%4d\n", i, *w / step, *h / step, depths[i]);
    }
    wait_at_gate();
    if (getenv("STANDIN_RUN") && system(getenv("STANDIN_RUN"))) exit(1);
}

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
    if (fault("quit")) exit(0);
    if (fault("home")) printf("kernel cache in %s/.cache\n", getenv("HOME"));
    if (fault("push")) printf("could not push array to device. error: CL_INVALID_OPERATION\n");
    for (int i = 0; i < 100 && fault("chatter"); ++i) printf("%4000s\n", "chatter");
    while (fault("flood")) printf("%4000s\n", "flood");
}

void do_layer(int index)
{
    queued_ms += planted_ms[index] * factor;
    if (gpu_index < 0) drain_device();
}

/* Values that vary by layer and by place. STANDIN_WRONG_LAYER doubles them from that layer on. */
void compute(int index, float *output, int count)
{
    const char *wrong = getenv("STANDIN_WRONG_LAYER");
    float gain = wrong && *wrong && index >= atoi(wrong) ? 2 : 1;
    for (int i = 0; i < count; ++i) output[i] = gain * ((i * 7 + index * 3) % 11 - 4) / 8;
}
