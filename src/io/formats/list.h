/* The formats, in the order in which they are tried. ENVI data has no signature, so it comes last. */
CBL_FORMAT(npy)
CBL_FORMAT(mat)
CBL_FORMAT(geotiff)
CBL_FORMAT(png)
CBL_FORMAT(png_folder)
CBL_FORMAT(envi)
