/* Preloaded into a launch, it appends the seconds that the process lived to $STOPWATCH_FILE. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double began_s;

static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

__attribute__((constructor)) static void begin(void) { began_s = now_s(); }

__attribute__((destructor)) static void end(void)
{
    FILE *file = fopen(getenv("STOPWATCH_FILE"), "a");
    fprintf(file, "%.6f\n", now_s() - began_s);
    fclose(file);
}
