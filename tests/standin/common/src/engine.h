#pragma once

#define LAYERS 4
enum { CONVOLUTIONAL, MAXPOOL, YOLO, REGION, COST };

extern int gpu_index;
extern const double planted_ms[LAYERS];

int fault(const char *name);
void read_size(const char *cfg, int *w, int *h, int outputs[LAYERS]);
void take_input(const float *input);
void begin_pass(void);
void do_layer(int index);
void compute(int index, float *output, int count);
void enqueue(double ms);
void drain_device(void);
double clock_ms(void);
