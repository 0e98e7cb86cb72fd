/* The device, in an OpenCL build of sowson's fork. */
#define QUEUE opencl_queues[opencl_device_id_t]

#include "opencl_costs.h"

static void check_opencl(cl_int status, const char *call)
{
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "OpenCL error %d from %s\n", (int)status, call);
    exit(1);
}

/* A device that has failed returns at once. That must not pass for a fast one. */
static void fork_wait(void) { check_opencl(clFinish(QUEUE), "clFinish"); }

/* The queue is asked for its device, because the fork may open another than it was told to. */
static void open_device(void)
{
    static int first_device[1] = {0};
    char name[256] = "";
    cl_device_id device;
    cl_device_type type;
    gpusg = first_device;
    ngpusg = 1;
    opencl_init(first_device, 1);
    check_opencl(clGetCommandQueueInfo(QUEUE, CL_QUEUE_DEVICE, sizeof device, &device, NULL),
                 "clGetCommandQueueInfo");
    if (clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name - 1, name, NULL) == CL_SUCCESS)
        printf(REPORT "device %s\n", name);
    if (clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL) == CL_SUCCESS)
        printf(REPORT "device_is_gpu %d\n", (type & CL_DEVICE_TYPE_GPU) != 0);
    printf(REPORT "back_end OpenCL\n");
}

static int read_device(cl_mem_ext buffer, float *values, size_t count)
{
    if (!buffer.mem) return 0;
    check_opencl(__real_clEnqueueReadBuffer(QUEUE, buffer.mem, CL_TRUE, 0, count * sizeof *values,
                                            values, 0, NULL, NULL),
                 "clEnqueueReadBuffer");
    return 1;
}
