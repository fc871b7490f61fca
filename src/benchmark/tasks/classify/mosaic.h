/* Joins the tiles of a data set into one scene, one below the other, with rows of no data between them. */
#pragma once

#include "benchmark/bench.h"

/* Gives the scene its cube and labels, as mosaics/SCENE.npy and SCENE-labels.npy. A scene that has them
 * already is left as it is. */
cbl_status cbl_bench_join_tiles(cbl_bench *bench, cbl_bench_scene *scene, cbl_error *err);
