# The lines above are the tree's own Makefile. These rules build run_image.c with its options.
DARKNET_OBJECTS = $(filter-out darknet.o %/darknet.o,$(OBJS))

edgebench-run_image: edgebench/run_image.o $(DARKNET_OBJECTS)
	$(LINKER) $(COMMON) $(CFLAGS) $^ -o $@ $(LDFLAGS) $(EDGEBENCH_WRAPS)

edgebench/run_image.o: edgebench/run_image.c
	$(CC) $(COMMON) $(CFLAGS) -Isrc $(EDGEBENCH_DEFINES) -c $< -o $@

edgebench-darknet: $(or $(EXEC),darknet)
	cp $< $@

$(OBJS) $(EXECOBJ): | object-folder

.PHONY: object-folder
object-folder:
	@mkdir -p $(or $(OBJDIR),obj)
