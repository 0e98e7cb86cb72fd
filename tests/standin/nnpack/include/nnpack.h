#pragma once
#include <stddef.h>

enum nnp_status { nnp_status_success, nnp_status_unsupported_hardware = 51 };
typedef size_t *pthreadpool_t;

enum nnp_status nnp_initialize(void);
pthreadpool_t pthreadpool_create(size_t threads);
size_t pthreadpool_get_threads_count(pthreadpool_t pool);
