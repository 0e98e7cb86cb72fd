#include "darknet.h"

int main(void) /* only the probe times this tree */
{
#ifdef NNPACK
    pthreadpool_create(4);
#endif
    return 1;
}
