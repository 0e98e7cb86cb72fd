/* What the probe needs of a fork. The controller adds the EB_ defines, from what it finds in the
 * tree. A process has one network.
 */
#include "common.h"

typedef struct {
    int w, h, c;
    float *data; /* one plane for each channel, red first, from 0 to 1 */
} Picture;

typedef struct {
    int label;
    float score, x, y, w, h; /* the centre and the size, as shares of the frame */
} Found;

/* Opens the device, and prepares the network as the fork's `detector test` does. */
static void fork_load(char *cfg, char *weights);
static int fork_layers(void);
static Picture fork_input_shape(void);
/* Returns once the device is idle. */
static void fork_predict(float *input);
static void fork_wait(void);
/* From now on each pass calls these around every layer. Null for both ends that. */
static void fork_watch(void (*before)(int index), void (*after)(int index));
/* From `after`, or once a pass has ended. The values hold until the next call. Null for a layer
 * with no output to read. */
static const float *fork_output(int index, size_t *count);
/* Ends a launch's timed work: reports whatever else the fork can tell. */
static void fork_report(float *input, int passes);

#ifdef EB_FRAMES /* darknet's own image routines, for frames.c alone */
/* The caller frees the data of each picture. */
static Picture fork_decode(char *path);
static Picture fork_fit(Picture frame, int letterbox);
/* The boxes of the last pass, after NMS. Returns how many of `most` it has filled. */
static int fork_detect(Picture frame, int letterbox, float threshold, float overlap, Found *found,
                       int most);
#endif

#ifdef EB_HANK_AI
#include "hank_ai.h"
#else
#include "classic.h"
#ifdef EB_FRAMES
#include "classic_frames.h"
#endif
#endif
