/* The commands of the build for boards, in place of list.h. The linker drops whatever only the others need.
 */
CBL_COMMAND(info)
CBL_COMMAND(convert)
CBL_COMMAND(upscale)
CBL_COMMAND(classify)
CBL_COMMAND(scan_classify)
CBL_COMMAND(scan_upscale)
CBL_COMMAND(methods)
