/* Every kind of benchmark, by the "task" of its recipes. */
CBL_BENCH_TASK(upscale)
CBL_BENCH_TASK(classify)
