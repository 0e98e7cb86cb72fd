"""For tests on the distribution's darknet: a small detector, and a patch with planted faults."""

import pytest

# One worker takes all of these tests, so that they share one board and its builds.
on_real_darknet = [pytest.mark.xdist_group("real-darknet"), pytest.mark.usefixtures("real_pi")]

DETECTOR = """\
[net]
width=32
height=32
channels=3
[convolutional]
batch_normalize=1
filters=8
size=3
pad=1
activation=leaky
[maxpool]
size=2
stride=2
[convolutional]
filters=8
size=3
stride=2
pad=1
activation=tanh
[upsample]
stride=2
[route]
layers=-1,1
[convolutional]
filters=7
size=1
activation=linear
[yolo]
mask=0
anchors=12,12
classes=2
num=1
"""
# tanh is wrong, or with SIGMOID that is. With RAMP, upsampling sleeps for longer every second;
# with LEAK, it leaks.
FAULTS = """\
--- a/src/activations.c
+++ b/src/activations.c
@@ -72,2 +72,2 @@
         case LOGISTIC:
-            return logistic_activate(x);
+            return (getenv("SIGMOID") ? 0.97 : 1) * logistic_activate(x);
@@ -84,2 +84,2 @@
         case TANH:
-            return tanh_activate(x);
+            return (getenv("SIGMOID") ? 1 : 1.01) * tanh_activate(x);
--- a/src/upsample_layer.c
+++ b/src/upsample_layer.c
@@ -1,1 +1,4 @@
+#include <stdlib.h>
+#include <unistd.h>
+double what_time_is_it_now();
 #include "upsample_layer.h"
@@ -68,2 +71,10 @@
 void forward_upsample_layer(const layer l, network net)
 {
+    static double start;
+    if (!start) start = what_time_is_it_now();
+    if (getenv("RAMP")) usleep(10000 + 8000 * (what_time_is_it_now() - start));
+    if (getenv("LEAK")) {
+        volatile char *lost = malloc(200000);
+        for (int i = 0; i < 200000; i += 1000) lost[i] = 1;
+        usleep(20000);
+    }
"""


def small_detector(lab):
    """The options that choose it, on the plain build."""
    return "--model", lab.write("small.cfg", DETECTOR), "--flag", "OPENMP=0"
