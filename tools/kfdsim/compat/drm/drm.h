/* linux/kfd_ioctl.h includes this, and Debian's kernel headers leave it out. libdrm has it. */
#include <libdrm/drm.h>
