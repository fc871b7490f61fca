/* The formats, in the order in which they are tried. ENVI data has no signature, so it comes last. */
CBL_FORMAT(npy)
CBL_FORMAT(png)
CBL_FORMAT(png_folder)
