/* How much memory the system allows this process, in bytes. */
#pragma once

/* The machine's memory, or less where a container or a batch scheduler limits it. */
double cbl_physical_memory(void);
/* What `ulimit -v` and `ulimit -d` still allow, or infinity. They count address space, of which the loaded
 * libraries have already taken much. */
double cbl_free_address_space(void);
