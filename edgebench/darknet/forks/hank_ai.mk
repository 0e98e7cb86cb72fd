# Gives a hank-ai tree the variables and targets that the other forks' Makefiles have.
GPU = 0
CUDNN = 0
CUDNN_HALF = 0
OPENMP = 0
OPENBLAS = 0
OPENCV = 1
AVX = 0
DEBUG = 0
ARCH =
CC = gcc
CPP = g++
CFLAGS =
CMAKE = cmake
CMAKE_OPTIONS =

# -gencode arch=compute_53,code=sm_53 becomes 53.
EDGEBENCH_ARCH = $(shell echo '$(ARCH)' | grep -o '\(sm\|compute\)_[0-9]*' | tr -dc '0-9\n' | sort -u | paste -sd ';')
EDGEBENCH_OPTIONS = \
	-DCMAKE_BUILD_TYPE=$(if $(filter 1,$(DEBUG)),Debug,Release) \
	-DCMAKE_C_COMPILER=$(CC) -DCMAKE_CXX_COMPILER=$(CPP) '-DCMAKE_CXX_FLAGS=$(CFLAGS)' \
	-DDARKNET_TRY_CUDA=$(GPU) '-DDARKNET_CUDA_ARCHITECTURES=$(or $(EDGEBENCH_ARCH),native)' \
	$(if $(filter 0,$(CUDNN)),-Dcudnn=OFF) -DEDGEBENCH_HALF=$(CUDNN_HALF) \
	-DCMAKE_DISABLE_FIND_PACKAGE_OpenMP=$(if $(filter 1,$(OPENMP)),OFF,ON) \
	-DDARKNET_TRY_OPENBLAS=$(OPENBLAS) -DENABLE_SSE_AND_AVX=$(AVX) \
	-DDARKNET_TRY_ROCM=OFF -DDARKNET_TRY_ONNX=OFF -DCMAKE_DISABLE_FIND_PACKAGE_Doxygen=ON \
	'-DEDGEBENCH_WRAPS=$(EDGEBENCH_WRAPS)' \
	'-DEDGEBENCH_DEFINES=$(EDGEBENCH_DEFINES)' "-DCMAKE_PROJECT_INCLUDE=$$PWD/edgebench/hank_ai.cmake"

edgebench-probe edgebench-frames: build/Makefile
	$(MAKE) -C build $@
	cp build/$@ $@

edgebench-darknet: build/Makefile
	$(MAKE) -C build darknetcli
	cp build/src-cli/darknet $@

# The tree asks git for its version, and the board has only the files. A script answers instead.
build/Makefile:
	mkdir -p edgebench/bin && cp edgebench/git.sh edgebench/bin/git
	PATH="$$PWD/edgebench/bin:$$PATH" DARKNET_VERSION=$(EDGEBENCH_VERSION) $(CMAKE) -S . -B build \
		-G 'Unix Makefiles' --no-warn-unused-cli $(EDGEBENCH_OPTIONS) $(CMAKE_OPTIONS)
