/* Published figures hold only for the protocol of the recipe file that states them: its data, its cases and
 * its methods' settings. This file takes them out of a benchmark that departs from that protocol. */
#pragma once

#include "benchmark/bench.h"

/* Removes from bench->recipe each figure that this benchmark cannot be compared with, so that no output shows
 * it, and adds a note that says why. The note and the caution that are named "published" count as figures.
 * Call it once the scenes are found, and the cases and methods are chosen. */
void cbl_keep_comparable_figures(cbl_bench *bench, bool quick);
