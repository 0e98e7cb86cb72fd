/* A build without a GPU. */

static void fork_wait(void) {}

static void open_device(void)
{
#ifdef EB_INIT_CPU
    init_cpu();
#endif
}
