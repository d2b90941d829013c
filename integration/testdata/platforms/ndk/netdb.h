/* glibc's header, with the sizes of getnameinfo as Android declares them. */
#define getnameinfo glibc_getnameinfo
#include_next <netdb.h>
#undef getnameinfo

int getnameinfo(const struct sockaddr *address, socklen_t length, char *host, size_t host_size, char *service, size_t service_size, int flags);
