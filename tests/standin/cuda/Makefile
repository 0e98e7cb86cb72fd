GPU=1
CUDNN=1
CUDNN_HALF=0
OPENMP=0
AVX=0
BROKEN=0
ARCH= -gencode arch=compute_30,code=sm_30
OPTS=-O0
EXEC=darknet
OBJDIR=./obj/
CC=gcc
CFLAGS=-Wall

ifeq ($(GPU), 1)
COMMON+= -DGPU
endif
ifeq ($(CUDNN), 1)
COMMON+= -DCUDNN
endif
ifeq ($(CUDNN_HALF), 1)
COMMON+= -DCUDNN_HALF
ARCH+= -gencode arch=compute_70,code=sm_70
endif
ifeq ($(OPENMP), 1)
CFLAGS+= -fopenmp
endif
ifeq ($(BROKEN), 1)
CFLAGS+= -include cudnn_absent.h
endif
CFLAGS+=$(OPTS)

OBJS=$(addprefix $(OBJDIR),darknet.o network.o engine.o)
ifeq ($(CUDNN)$(wildcard src/convolution.c), 1src/convolution.c)
COMMON+= -DCALLS_CUDNN
CFLAGS+= -I/usr/local/cudnn/include
LDFLAGS+= -L/usr/local/cudnn/lib64 -lcudnn
OBJS+= $(OBJDIR)convolution.o
endif

$(EXEC): $(OBJS)
	$(CC) $(COMMON) $(CFLAGS) $^ -o $@ $(LDFLAGS)
	@echo "architectures: $(ARCH)"

$(OBJDIR)%.o: src/%.c
	$(CC) $(COMMON) $(CFLAGS) -c $< -o $@
