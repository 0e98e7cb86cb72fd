NNPACK=1
NNPACK_FAST=1
OPENMP=0
EXEC=darknet
OBJDIR=./obj/
CC=gcc
COMMON=-Iinclude

ifeq ($(NNPACK), 1)
COMMON+= -DNNPACK
endif

OBJS=$(addprefix $(OBJDIR),network.o engine.o)

$(EXEC): $(OBJDIR)detector.o $(OBJS)
	$(CC) $^ -o $@

$(OBJDIR)%.o: src/%.c
	$(CC) $(COMMON) -c $< -o $@
