// With LD_PRELOAD, keeps all that a process receives over TLS: one file for each connection, in the
// folder that RECEIVED names. Tests look there for what a role must not see.

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

// NOLINTNEXTLINE(readability-identifier-naming): it stands in for OpenSSL's
extern "C" __attribute__((visibility("default"))) int SSL_read_ex(void* connection, void* bytes,
                                                                  std::size_t room,
                                                                  std::size_t* size) {
  static const auto stock = reinterpret_cast<decltype(&SSL_read_ex)>(dlsym(RTLD_NEXT, __func__));
  const int status = stock(connection, bytes, room, size);
  if (status != 1) return status;
  char* path = nullptr;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets a variable
  if (asprintf(&path, "%s/%p", std::getenv("RECEIVED"), connection) < 0) std::abort();
  std::FILE* file = std::fopen(path, "ab");
  if (file == nullptr || std::fwrite(bytes, 1, *size, file) != *size || std::fclose(file) != 0)
    std::abort();
  std::free(path);
  return status;
}
