"""Make a darknet whose passes take PLANTED_PCT percent more processor time, if that is set.

All cases then share one program, so the linker's placement cannot add a difference of its own.
"""

from benchmarks.support.laptop import debian_darknet, write_tree

VARIABLE = "PLANTED_PCT"
_START = "void forward_network(network *netp)\n"
_WRAPPER = f"""static void plain_forward(network *netp);

static double thread_s(void)
{{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}}

{_START}{{
    const char *percent = getenv("{VARIABLE}");
    double start_s = thread_s(), until_s;
    plain_forward(netp);
    until_s = start_s + (thread_s() - start_s) * (1 + (percent ? atof(percent) : 0) / 100);
    while (thread_s() < until_s) continue;
}}

static void plain_forward(network *netp)
"""


def write(folder):
    files = debian_darknet()
    before, after = files["src/network.c"].decode().split(_START)
    return write_tree(files | {"src/network.c": (before + _WRAPPER + after).encode()}, folder)
