/* The image routines of fork.h, for the forks that are written in C. */
#ifdef EB_NETWORK_BY_VALUE
#include "../src/image.h"
#endif

static Picture from_image(image made)
{
    Picture picture = {made.w, made.h, made.c, made.data};
    return picture;
}

static Picture fork_decode(char *path) { return from_image(load_image(path, 0, 0, net->c)); }

static Picture fork_fit(Picture frame, int letterbox)
{
    image given;
    given.w = frame.w;
    given.h = frame.h;
    given.c = frame.c;
    given.data = frame.data;
    return from_image((letterbox ? letterbox_image : resize_image)(given, net->w, net->h));
}

static int fork_detect(Picture frame, int letterbox, float threshold, float overlap, Found *found,
                       int most)
{
    int i, label, count = 0, kept = 0, classes = net->layers[net->n - 1].classes;
    /* Some forks undo a letterbox in any case. That does nothing to a frame of their own size. */
    int w = letterbox ? frame.w : net->w, h = letterbox ? frame.h : net->h;
#ifdef EB_NETWORK_BY_VALUE
    detection *boxes = get_network_boxes(net, w, h, threshold, .5f, 0, 1, &count, letterbox);
#else
    detection *boxes = get_network_boxes(net, w, h, threshold, .5f, 0, 1, &count);
#endif
    do_nms_sort(boxes, count, classes, overlap);
    for (i = 0; i < count; ++i)
        for (label = 0; label < classes && kept < most; ++label)
            if (boxes[i].prob[label] > threshold) {
                box b = boxes[i].bbox;
                Found one = {label, boxes[i].prob[label], b.x, b.y, b.w, b.h};
                found[kept++] = one;
            }
    free_detections(boxes, count);
    return kept;
}
