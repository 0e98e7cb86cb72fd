/* What every part of the probe shares. Some trees compile C as C++, so all of it is both. */
#ifndef EB_COMMON_H
#define EB_COMMON_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Each result is a line of standard output. The newline ends whatever line darknet left open. */
#define REPORT "\nedgebench-probe "

static inline double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static inline void *zeroed(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (!memory) {
        fprintf(stderr, "calloc failed\n");
        exit(1);
    }
    return memory;
}

#endif
