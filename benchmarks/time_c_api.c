/* The C library's side of interfaces.py: time_c_api FILE PROCESSOR
 *
 * Each line of input is a count, and then `code` for our own interface or `triton` for the calls that Triton makes.
 * It compiles the file that many times, and prints the least CPU time in seconds.
 */
#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "wavelift.h"

struct TritonOptions {
  uint32_t abi_version;
  const char *triple, *processor, *features, *llvm_settings[3];
  uint8_t switches[5];
};
int triton_amdgpu_compile(const char *, size_t, const struct TritonOptions *, char **, size_t *, char **);
int triton_amdgpu_assemble(const char *, size_t, const char *, const char *, const char *, char **, size_t *, char **);
void triton_amdgpu_free(void *);

static char source[1 << 24];
static size_t size;

static void compile(const char *processor) {
  WaveliftResult *result = wavelift_compile(source, size, processor, WAVELIFT_EMIT_HSACO);
  assert(!result->error);
  wavelift_free(result);
}

static void compile_as_triton(const char *processor) {
  struct TritonOptions options = {.abi_version = 1, .processor = processor};
  char *text, *object, *error;
  size_t text_size, object_size;
  int failed = triton_amdgpu_compile(source, size, &options, &text, &text_size, &error) ||
               triton_amdgpu_assemble(text, text_size, "", processor, "", &object, &object_size, &error);
  assert(!failed);
  triton_amdgpu_free(text);
  triton_amdgpu_free(object);
}

static double cpu_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

int main(int argc, char **argv) {
  FILE *file = argc == 3 ? fopen(argv[1], "rb") : NULL;
  assert(file);
  size = fread(source, 1, sizeof source, file);
  char route[16];
  for (int count; scanf("%d %15s", &count, route) == 2; fflush(stdout)) {
    void (*work)(const char *) = strcmp(route, "triton") == 0 ? compile_as_triton : compile;
    double least = 1e9;
    while (count-- > 0) {
      double start = cpu_seconds();
      work(argv[2]);
      double taken = cpu_seconds() - start;
      least = taken < least ? taken : least;
    }
    printf("%.9f\n", least);
  }
}
