int main() { return 0; } /* prints no latency, with -benchmark_layers or without */
