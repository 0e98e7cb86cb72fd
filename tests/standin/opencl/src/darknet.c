int main(void) { return 1; } /* only the probe times this tree */
