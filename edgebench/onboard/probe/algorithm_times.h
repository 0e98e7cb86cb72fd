/* Times every algorithm on each convolution's own descriptors and buffers, in the middle of a pass.
 *
 * cudnnFindConvolutionForwardAlgorithm is not used: it also tries math types that the layer does
 * not have, and gives one time for each algorithm, which cannot tell a gain from noise.
 */
#ifdef SEES_ALGORITHMS
#define ALGORITHMS ((int)CUDNN_CONVOLUTION_FWD_ALGO_COUNT)
#define ROUNDS 5
#define WARM_UP_MS 500  /* lets unlocked clocks rise */
#define BATCH_MS 4      /* short calls are timed in batches, because waiting for the device takes time */
#define MOST_CALLS 100  /* in one batch, and passes in the warm-up */
#define HOPELESS 3      /* an algorithm that is this many times slower than the best is timed once */
#define WORTH_CHANGING 0.95

typedef struct {
    int supported, calls; /* `calls` is 0 if its workspace does not fit */
    size_t bytes;
    double ms[ROUNDS];    /* sorted in the end */
} Candidate;

typedef struct Measurement {
    int key[EDGEBENCH_KEY_LENGTH], own, fastest;
    Candidate candidates[ALGORITHMS];
    struct Measurement *earlier;
} Measurement;

static Measurement *last_measurement;

/* Returns the time of one call, or -1 if cuDNN refuses it. */
static double time_calls(Convolution c, int algorithm, int calls)
{
    double start_ms;
    int i;
    c.call.algorithm = (cudnnConvolutionFwdAlgo_t)algorithm;
    fork_wait();
    start_ms = now_ms();
    for (i = 0; i < calls; ++i)
        if (run_convolution(&c)) return -1;
    fork_wait();
    return (now_ms() - start_ms) / calls;
}

/* Gives the call the largest workspace that an algorithm needs, and returns it for freeing. It takes
 * at most half of the free memory, because a Jetson's GPU shares its memory with the system. */
static void *enlarge_workspace(EdgebenchCall *call, Candidate *candidates)
{
    size_t free_bytes = 0, total_bytes, most = 0;
    void *buffer = NULL;
    int a;
    cudaMemGetInfo(&free_bytes, &total_bytes);
    for (a = 0; a < ALGORITHMS; ++a) {
        Candidate *each = &candidates[a];
        each->supported = edgebench_ask_workspace(call, a, &each->bytes);
        if (each->supported && each->bytes <= free_bytes / 2 && each->bytes > most) most = each->bytes;
    }
    if (most <= call->workspace_bytes) return NULL;
    if (cudaMalloc(&buffer, most)) return NULL;
    call->workspace = buffer;
    call->workspace_bytes = most;
    return buffer;
}

static int by_time(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The algorithms take turns, so that a change of clocks affects them all. */
static void time_candidates(Convolution c, Measurement *m)
{
    void *buffer = enlarge_workspace(&c.call, m->candidates);
    double best_ms = 1e30;
    int a, round;
    for (a = 0; a < ALGORITHMS; ++a) {
        Candidate *each = &m->candidates[a];
        double ms;
        if (!each->supported || each->bytes > c.call.workspace_bytes) continue;
        /* The first call loads the kernel. */
        each->supported = time_calls(c, a, 1) >= 0 && (ms = time_calls(c, a, 1)) >= 0;
        if (!each->supported) continue;
        for (round = 0; round < ROUNDS; ++round) each->ms[round] = ms;
        each->calls = ms * MOST_CALLS > BATCH_MS ? (int)(BATCH_MS / ms) + 1 : MOST_CALLS;
        if (ms < best_ms) best_ms = ms;
    }
    for (round = 0; round < ROUNDS; ++round) {
        for (a = 0; a < ALGORITHMS; ++a) {
            Candidate *each = &m->candidates[a];
            int is_hopeless = a != m->own && each->ms[ROUNDS - 1] > HOPELESS * best_ms + BATCH_MS;
            if (!each->calls || is_hopeless) continue;
            each->ms[round] = time_calls(c, a, each->calls);
            if (each->ms[round] < 0) each->supported = each->calls = 0;
        }
    }
    for (a = 0; a < ALGORITHMS; ++a) qsort(m->candidates[a].ms, ROUNDS, sizeof(double), by_time);
    cudaFree(buffer);
    cudaGetLastError(); /* clears a refusal's error, which darknet would take for its own */
}

/* darknet's own algorithm stays, unless another is clearly faster in most rounds. */
static int fastest_of(const Measurement *m)
{
    const Candidate *own = &m->candidates[m->own];
    double best_ms = WORTH_CHANGING * own->ms[ROUNDS / 2];
    int a, fastest = m->own;
    for (a = 0; own->calls && a < ALGORITHMS; ++a) {
        const Candidate *each = &m->candidates[a];
        if (each->calls && each->ms[ROUNDS / 2] < best_ms && each->ms[ROUNDS - 2] < own->ms[1]) {
            best_ms = each->ms[ROUNDS / 2];
            fastest = a;
        }
    }
    return fastest;
}

/* Convolutions with the same key are measured once. */
static void measure_convolution(Convolution *c)
{
    static const float zero = 0;
    Measurement *m = last_measurement;
    int i, key[EDGEBENCH_KEY_LENGTH], own = (int)c->call.algorithm;
    if (!edgebench_read_key(&c->call, key) || own >= ALGORITHMS) return;
    while (m && (m->own != own || memcmp(m->key, key, sizeof key))) m = m->earlier;
    if (!m) {
        m = (Measurement *)zeroed(1, sizeof *m);
        memcpy(m->key, key, sizeof key);
        m->own = own;
        time_candidates(*c, m);
        m->fastest = fastest_of(m);
        m->earlier = last_measurement;
        last_measurement = m;
        c->beta = &zero; /* some forks add to the output, which the timed calls have filled */
    }
    printf(REPORT "algorithm_times %d %d %d ", current_layer, own, m->fastest);
    for (i = 0; i < EDGEBENCH_KEY_LENGTH; ++i) printf(i ? ",%d" : "%d", key[i]);
    for (i = 0; i < ALGORITHMS; ++i) {
        const Candidate *each = &m->candidates[i];
        if (each->supported)
            printf(" %d:%llu:%.6f", i, (unsigned long long)each->bytes,
                   each->calls ? each->ms[ROUNDS / 2] : -1);
    }
    printf("\n");
    fflush(stdout);
}
#endif

static inline void report_algorithm_times(float *input)
{
#ifdef SEES_ALGORITHMS
    double warm_ms = 0;
    int pass;
    time_pass(input);
    for (pass = 0; pass < MOST_CALLS && warm_ms < WARM_UP_MS; ++pass) warm_ms += time_pass(input);
    observe_pass(input, measure_convolution);
#else
    (void)input;
#endif
    printf(REPORT "algorithms_measured 1\n");
}
