/* What Go's runtime uses of the NDK's header of this name. Debian has no NDK. */
#include <stdarg.h>

enum { ANDROID_LOG_FATAL = 7 };

int __android_log_vprint(int priority, const char *tag, const char *format, va_list arguments);
