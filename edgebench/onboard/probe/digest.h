/* Sums up each layer's output in a few numbers, which give the distance between two outputs.
 *
 * Each value is added to one of the sums, with a sign. A hash of its position picks both. The sums
 * of two outputs then differ by about as much as the outputs do. Stored runs rely on this hash.
 */
#include <stdint.h>

#define SUMS 16

typedef struct {
    size_t count, not_finite;
    double least, most, squares, sums[SUMS];
} Digest;

static Digest *digests;

static inline uint32_t scramble(uint32_t x)
{
    x = (x + 1) * 0x9e3779b1u;
    x = (x ^ (x >> 15)) * 0x85ebca6bu;
    return (x ^ (x >> 13)) * 0xc2b2ae35u;
}

static inline void take_digest(int index)
{
    Digest *digest = &digests[index];
    const float *values;
    size_t i, count;
    fork_wait();
    values = fork_output(index, &count);
    for (i = 0; values && i < count; ++i) {
        uint32_t bits, hash = scramble((uint32_t)i);
        double value;
        memcpy(&bits, &values[i], sizeof bits); /* -Ofast compiles isfinite() to true */
        if ((bits & 0x7f800000u) == 0x7f800000u) {
            ++digest->not_finite;
            continue;
        }
        value = values[i];
        if (i == digest->not_finite || value < digest->least) digest->least = value;
        if (i == digest->not_finite || value > digest->most) digest->most = value;
        digest->squares += value * value;
        digest->sums[hash >> 28] += hash >> 27 & 1 ? value : -value;
    }
    digest->count = values ? count : 0;
}

static inline void ignore_layer(int index) {}

static inline Digest *digest_pass(float *input)
{
    digests = (Digest *)zeroed(fork_layers(), sizeof *digests);
    fork_watch(ignore_layer, take_digest);
    fork_predict(input);
    fork_watch(NULL, NULL);
    return digests;
}

/* The file has a byte for each of the network's inputs, in the network's order. */
static inline float *read_input(const char *path)
{
    ProbeImage shape = fork_input_shape();
    size_t i, count = (size_t)shape.w * shape.h * shape.c;
    float *input = (float *)zeroed(count, sizeof *input);
    unsigned char *bytes = (unsigned char *)zeroed(count, 1);
    FILE *file = fopen(path, "rb");
    if (!file || fread(bytes, 1, count, file) != count) {
        fprintf(stderr, "Couldn't open file: %s\n", path);
        exit(1);
    }
    for (i = 0; i < count; ++i) input[i] = bytes[i] / 255.0f;
    fclose(file);
    free(bytes);
    return input;
}

/* Reports a second pass, because the timed passes are later ones too, and a buffer that is not
 * cleared does no harm in the first. The first pass gets noise, which shows whether a layer's
 * output depends on the input. */
static inline void report_digests(const char *path)
{
    float *noise = make_noise();
    Digest *first = digest_pass(noise), *second;
    int i, k;
    report_convolutions(noise);
    second = digest_pass(read_input(path));
    for (i = 0; i < fork_layers(); ++i) {
        Digest *d = &second[i];
        printf(REPORT "digest %lu %lu %d %.7g %.7g %.7g", (unsigned long)d->count,
               (unsigned long)d->not_finite, memcmp(d, &first[i], sizeof *d) != 0, d->least,
               d->most, d->squares);
        for (k = 0; k < SUMS; ++k) printf(" %.8g", d->sums[k]);
    }
    printf("\n");
}
