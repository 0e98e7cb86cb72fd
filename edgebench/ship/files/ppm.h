/* Replaces images.h for a tree whose image routines are not the usual ones. It reads only a PPM
 * file of the network's size. */
static ProbeImage fork_decode(char *path)
{
    ProbeImage image = fork_input_shape();
    int kind, w, h, byte = 0, i, pixels = image.w * image.h;
    FILE *file = fopen(path, "rb");
    int fits = file && fscanf(file, "P%d %d %d 255%*c", &kind, &w, &h) == 3 && w == image.w &&
               h == image.h && kind == (image.c == 3 ? 6 : 5);
    image.data = (float *)zeroed((size_t)pixels * image.c, sizeof *image.data);
    for (i = 0; fits && i < pixels * image.c && (byte = fgetc(file)) != EOF; ++i)
        image.data[i % image.c * pixels + i / image.c] = byte / 255.0f;
    if (!fits || byte == EOF) {
        fprintf(stderr, "%s is not a PPM file of %dx%d pixels.\n", path, image.w, image.h);
        exit(1);
    }
    fclose(file);
    return image;
}

static ProbeImage fork_fit(ProbeImage image, int letterbox) { return image; }
