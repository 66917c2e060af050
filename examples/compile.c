/* Compiles LLVM IR from standard input to a code object on standard output: compile gfx942 < in.ll > out.hsaco */
#include <stdio.h>

#include "wavelift.h"

int main(int argc, char **argv) {
  static char source[1 << 24];
  size_t size = fread(source, 1, sizeof source, stdin);
  WaveliftResult *result = wavelift_compile(source, size, argc > 1 ? argv[1] : "gfx942", WAVELIFT_EMIT_HSACO);
  int failed = result->error != NULL;
  if (failed) {
    fprintf(stderr, "line %u: %s\n", result->error_line, result->error);
  } else {
    fwrite(result->output, 1, result->output_size, stdout);
    fprintf(stderr, "%s\n", result->kernels_json);
  }
  wavelift_free(result);
  return failed;
}
