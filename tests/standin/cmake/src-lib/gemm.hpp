void init_cpu();
